#include "detector.h"

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <memory>

#include "esphome/core/application.h"
#include "esphome/core/helpers.h"
#include "esphome/core/log.h"

#ifdef USE_ESP32
#include <freertos/FreeRTOS.h>
#include <freertos/task.h>
#else
#include <thread>
#endif

namespace esphome::spikewake {

static const char *const TAG = "spikewake";
static constexpr size_t CHUNK_SAMPLES = 256;
static constexpr uint32_t OVERRUN_REPORT_MS = 1000;

void Detector::add_model(Model *model, bool has_own_threshold) {
  this->models_.push_back(model);
  if (!has_own_threshold)
    this->adjustable_.push_back(model);
  for (WakeWord &word : model->get_words())
    this->words_.push_back(&word);
}

void Detector::setup() {
  if (!this->start_runtime_() || !this->start_task_()) {
    this->running_ = false;
    this->mark_failed(LOG_STR("A model was refused, or the memory ran out"));
    return;
  }
  this->microphone_->add_data_callback([this](const std::vector<uint8_t> &bytes) { this->receive_(bytes); });
  this->set_interval(OVERRUN_REPORT_MS, [this] { this->report_overruns_(); });
#ifdef USE_OTA_STATE_LISTENER
  ota::get_global_ota_callback()->add_global_state_listener(this);
#endif
}

#ifdef USE_OTA_STATE_LISTENER
void Detector::on_ota_global_state(ota::OTAState state, float, uint8_t, ota::OTAComponent *) {
  this->updating_ = state == ota::OTA_STARTED || state == ota::OTA_IN_PROGRESS;
  if (state == ota::OTA_STARTED)
    this->forget_();
}
#endif

bool Detector::start_runtime_() {
  std::vector<const sw_model *> loaded;
  for (Model *model : this->models_) {
    loaded.push_back(model->load());
    if (loaded.back() == nullptr)
      return false;
  }
  const auto count = static_cast<int32_t>(loaded.size());
  const int options = this->edges_ ? SW_WITH_EDGES : 0;
  this->channels_ = this->microphone_->get_audio_stream_info().get_channels();
  this->state_bytes_ = sw_detector_size(loaded.data(), count, this->channels_, options);
  size_t room = this->state_bytes_ + alignof(uint64_t);  // the ESP32's heap aligns only to 4 bytes
  void *memory = RAMAllocator<uint8_t>(RAMAllocator<uint8_t>::PREFER_INTERNAL).allocate(room);
  if (memory != nullptr && std::align(alignof(uint64_t), this->state_bytes_, memory, room) != nullptr)
    this->runtime_ = sw_detector_init(loaded.data(), count, this->channels_, options, memory, this->state_bytes_);
  return this->runtime_ != nullptr;
}

bool Detector::start_task_() {
  void (*const task)(void *) = [](void *self) { static_cast<Detector *>(self)->listen_(); };
#ifdef USE_ESP32
  constexpr uint32_t stack_bytes = 4096;
  constexpr UBaseType_t priority = 3;  // above the main loop, below the microphone and the network
  return xTaskCreate(task, TAG, stack_bytes, this, priority, nullptr) == pdPASS;
#else
  std::thread(task, this).detach();
  return true;
#endif
}

void Detector::dump_config() {
  ESP_LOGCONFIG(TAG, "spikewake:\n  State: %zu bytes", this->state_bytes_);
  for (const WakeWord *word : this->words_)
    ESP_LOGCONFIG(TAG, "  '%s': %s", word->get_wake_word().c_str(), ONOFF(word->is_enabled()));
}

void Detector::loop() {
  std::vector<Detection> detections;
  {
    std::lock_guard lock(this->mutex_);
    detections.swap(this->detections_);
  }
  // A pass after the detection, by when voice_assistant holds the microphone too, so its driver does not restart.
  if (this->running_) {
    this->microphone_->start();
  } else {
    this->microphone_->stop();
  }

  for (const Detection &detection : detections) {
    if (detection.stream != this->stream_)
      continue;
    const sw_detection &found = this->latest_ = detection.found;
    const std::string &word = this->words_[found.word]->get_wake_word();
    ESP_LOGD(TAG, "Detected '%s' after %.2f s with the score %.3f", word.c_str(),
             static_cast<double>(found.clock) / SW_SAMPLE_RATE, 1 / (1 + std::exp(found.score_q8 / -256.0)));
    if (this->stop_after_detection_)
      this->stop();  // first, so that the automation can start it again
    this->detected_.trigger(word);
  }
}

void Detector::stop() {
  if (this->running_.exchange(false))
    this->forget_();
}

void Detector::forget_() {
  std::lock_guard lock(this->mutex_);
  this->buffer_.drop(this->buffer_.size());
  this->stream_++;
  this->changed_.notify_one();
}

void Detector::set_sensitivity(const std::string &name) {
  for (Model *model : this->adjustable_)
    model->set_sensitivity(name);
}

std::vector<WakeWord *> Detector::get_wake_words() const {
  std::vector<WakeWord *> words = this->words_;
  std::erase_if(words, [](const WakeWord *word) { return word->is_internal(); });
  return words;
}

WakeWord *Detector::get_model_by_id(const std::string &id) const {
  const auto found = std::ranges::find(this->words_, id, &WakeWord::get_id);
  return found == this->words_.end() ? nullptr : *found;
}

uint32_t Detector::get_overruns() {
  std::lock_guard lock(this->mutex_);
  return this->overruns_;
}

size_t Detector::get_backlog() {
  std::lock_guard lock(this->mutex_);
  return this->buffer_.size();
}

void Detector::report_overruns_() {
  const uint32_t overruns = this->get_overruns();
  if (overruns != this->reported_overruns_)
    ESP_LOGW(TAG, "Overrun: %" PRIu32 " chunks of sound were lost, so a word may have been missed",
             overruns - this->reported_overruns_);
  this->reported_overruns_ = overruns;
}

void Detector::receive_(const std::vector<uint8_t> &bytes) {
  std::lock_guard lock(this->mutex_);
  if (!this->running_ || this->updating_)
    return;
  if (!this->buffer_.push(bytes.data(), bytes.size() / sizeof(int16_t)))
    this->overruns_++;
  this->changed_.notify_one();
}

void Detector::listen_() {
  alignas(4) int16_t samples[CHUNK_SAMPLES];
  uint32_t stream = 0;
  std::unique_lock lock(this->mutex_);
  while (true) {
    this->changed_.wait(lock, [&] { return this->buffer_.size() > 0 || stream != this->stream_; });
    if (stream != this->stream_) {
      // A reset takes a while, so it follows the stop and does not delay the next start.
      stream = this->stream_;
      lock.unlock();
      sw_detector_reset(this->runtime_);
      lock.lock();
      continue;
    }
    const size_t count = this->buffer_.peek(samples, CHUNK_SAMPLES);
    lock.unlock();
    this->hear_(samples, count / this->channels_, stream);
    lock.lock();
    if (stream == this->stream_)
      this->buffer_.drop(count);
  }
}

void Detector::hear_(const int16_t *samples, size_t count, uint32_t stream) {
  int32_t words = 0;
  for (Model *model : this->models_) {
    model->apply_settings(this->runtime_, words);
    words += static_cast<int32_t>(model->get_words().size());
  }
  for (sw_detection found; sw_detect(this->runtime_, &samples, &count, &found);) {
    sw_find_edges(this->runtime_, &found);
    std::lock_guard lock(this->mutex_);
    this->detections_.push_back({found, stream});
    App.wake_loop_threadsafe();
  }
}

}  // namespace esphome::spikewake
