#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <vector>

#include "esphome/components/microphone/microphone_source.h"
#include "esphome/core/automation.h"
#include "esphome/core/component.h"
#include "esphome/core/defines.h"
#include "model.h"
#include "ring_buffer.h"

#ifdef USE_OTA_STATE_LISTENER
#include "esphome/components/ota/ota_backend.h"
#endif

namespace esphome::spikewake {

/// The microphone's task fills a ring buffer, our own task listens to it, and the main loop runs the automations.
/// Call the public methods from the main loop.
class Detector : public Component
#ifdef USE_OTA_STATE_LISTENER
    ,
                 public ota::OTAGlobalStateListener
#endif
{
 public:
  explicit Detector(microphone::MicrophoneSource *microphone) : microphone_(microphone) {}

  void setup() override;
  void loop() override;
  void dump_config() override;
  float get_setup_priority() const override { return setup_priority::AFTER_CONNECTION; }
#ifdef USE_OTA_STATE_LISTENER
  /// Pauses during an update, which runs in the main loop and so at a lower priority than the task.
  void on_ota_global_state(ota::OTAState state, float progress, uint8_t error, ota::OTAComponent *source) override;
#endif

  void add_model(Model *model, bool has_own_threshold);
  void set_stop_after_detection(bool stop) { this->stop_after_detection_ = stop; }
  /// Before the setup. It then holds the last 2.5 s of sound, to find where each word began and ended.
  void set_edges(bool edges) { this->edges_ = edges; }
  /// The latest word, for its automation. Times are in samples since the start; the edges need `set_edges`.
  const sw_detection &get_detection() const { return this->latest_; }
  Trigger<std::string> *get_wake_word_detected_trigger() { return &this->detected_; }

  void start() { this->running_ = !this->is_failed(); }
  /// Forgets all that it has heard.
  void stop();
  bool is_running() const { return this->running_; }
  /// For the models that have no sensitivity or threshold of their own.
  void set_sensitivity(const std::string &name);
  /// Those that Home Assistant may choose from.
  std::vector<WakeWord *> get_wake_words() const;
  /// The word that has this id, even an internal one, or null.
  WakeWord *get_model_by_id(const std::string &id) const;
  /// The chunks of sound that were lost since the boot, because the ring buffer was full.
  uint32_t get_overruns();
  /// The samples that it has received and not yet heard.
  size_t get_backlog();

 protected:
  struct Detection {
    sw_detection found;
    uint32_t stream;
  };

  bool start_runtime_();
  bool start_task_();
  void forget_();
  void receive_(const std::vector<uint8_t> &bytes);
  [[noreturn]] void listen_();
  void hear_(const int16_t *samples, size_t count, uint32_t stream);
  void report_overruns_();

  microphone::MicrophoneSource *microphone_;
  std::vector<Model *> models_, adjustable_;
  std::vector<WakeWord *> words_;  // as the runtime numbers them
  Trigger<std::string> detected_;
  bool stop_after_detection_{true}, edges_{false};
  sw_detection latest_{};
  int32_t channels_{1};
  std::atomic<bool> running_{false}, updating_{false};
  uint32_t reported_overruns_{0};
  size_t state_bytes_{0};
  sw_detector *runtime_{nullptr};  // after setup, only the task touches it

  std::mutex mutex_;  // guards the rest
  std::condition_variable changed_;
  RingBuffer buffer_;
  std::vector<Detection> detections_;
  uint32_t stream_{0};  // counts the stops and pauses, so that work from before one is known as stale
  uint32_t overruns_{0};
};

}  // namespace esphome::spikewake
