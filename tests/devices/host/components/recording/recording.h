// Plays the raw samples on standard input, BITS wide and CHUNK at a time, as fast as the detector takes them.
// An update starts once UPDATE_FROM samples are played, and ends at UPDATE_TO in the state UPDATE_END.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

#include "esphome/components/microphone/microphone.h"
#include "esphome/components/ota/ota_backend.h"
#include "esphome/components/spikewake/detector.h"

namespace esphome::recording {

class Recording : public microphone::Microphone, public Component {
 public:
  size_t played = 0;

  void set_detector(spikewake::Detector *detector) { this->detector_ = detector; }
  void start() override { this->count_listeners_(1); }
  void stop() override { this->count_listeners_(-1); }

  void setup() override {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    this->audio_stream_info_ = audio::AudioStreamInfo(atoi(getenv("BITS")), getenv("STEREO") ? 2 : 1, 16000);
    this->fast_.start();
  }

  void loop() override {
    // It waits for one more pass once all is heard, so an automation runs before the next chunk is played.
    const bool was_heard = std::exchange(this->is_heard_, this->detector_->get_backlog() == 0);
    if (!this->is_heard_)
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    if (!was_heard || !this->is_heard_ || !this->is_running())
      return;
    const size_t width = this->audio_stream_info_.frames_to_bytes(1);
    std::vector<uint8_t> bytes(atoi(getenv("CHUNK")) * width);
    bytes.resize(fread(bytes.data(), 1, bytes.size(), stdin));
    if (bytes.empty())
      return this->end_("played");
    if (getenv("UPDATE_END"))
      this->update_();
    this->played += bytes.size() / width;
    this->data_callbacks_.call(bytes);
    this->is_heard_ = false;
  }

 protected:
  void update_() {
    const size_t from = atoi(getenv("UPDATE_FROM")), to = atoi(getenv("UPDATE_TO"));
    if (this->played < from || this->played > to)
      return;
    const auto end = static_cast<ota::OTAState>(atoi(getenv("UPDATE_END")));
    const auto state = this->played == from ? ota::OTA_STARTED : this->played == to ? end : ota::OTA_IN_PROGRESS;
    ota::get_global_ota_callback()->notify_ota_state(state, 0, 0, nullptr);
  }

  void count_listeners_(int change) {
    this->listeners_ += change;
    this->state_ = this->listeners_ ? microphone::STATE_RUNNING : microphone::STATE_STOPPED;
    if (!this->listeners_)
      this->end_("released");
  }

  void end_(const char *why) {
    printf("@%s %zu\n", why, this->played);
    this->disable_loop();
    this->fast_.stop();
  }

  spikewake::Detector *detector_;
  HighFrequencyLoopRequester fast_;
  int listeners_ = 0;
  bool is_heard_ = false;
};

}  // namespace esphome::recording
