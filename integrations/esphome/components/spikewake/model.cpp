#include "model.h"

#include <algorithm>

#include "esphome/core/helpers.h"
#include "esphome/core/log.h"

namespace esphome::spikewake {

static const char *const TAG = "spikewake";

WakeWord::WakeWord(const char *id, const char *word, const char *language, bool enabled, bool internal)
    : id_(id), word_(word), languages_{language}, internal_(internal) {
  if (!internal) {
    // With the default in the key, a change to the YAML file wins over an older choice.
    const uint32_t key = fnv1_hash((enabled ? "spikewake on " : "spikewake off ") + this->id_);
    this->saved_ = global_preferences->make_preference<bool>(key);
    this->saved_.load(&enabled);
  }
  this->enabled_ = enabled;
}

void WakeWord::set_enabled_(bool enabled) {
  this->enabled_ = enabled;
  if (!this->internal_)
    this->saved_.save(&enabled);
}

void Model::enable() {
  for (WakeWord &word : this->words_)
    word.enable();
}

void Model::disable() {
  for (WakeWord &word : this->words_)
    word.disable();
}

bool Model::is_enabled() const { return std::ranges::any_of(this->words_, &WakeWord::is_enabled); }

void Model::set_sensitivity(const std::string &name) {
  static const char *const NAMES[] = {"low", "medium", "high"};
  for (sw_sensitivity sensitivity : {SW_SENSITIVITY_LOW, SW_SENSITIVITY_MEDIUM, SW_SENSITIVITY_HIGH}) {
    if (str_equals_case_insensitive(name, NAMES[sensitivity])) {
      this->new_threshold_q8_ = UNCHANGED;
      this->new_sensitivity_ = sensitivity;
      return;
    }
  }
  ESP_LOGE(TAG, "The sensitivity must be low, medium or high, not '%s'", name.c_str());
}

void Model::set_threshold_q8(int32_t threshold_q8) {
  this->new_sensitivity_ = UNCHANGED;
  this->new_threshold_q8_ = threshold_q8;
}

const sw_model *Model::load() {
  sw_status status = sw_model_load(&this->model_, this->data_, this->size_);
  if (status == SW_OK && static_cast<size_t>(this->model_.words) != this->words_.size())
    status = SW_INVALID;
  if (status == SW_OK)
    return &this->model_;
  ESP_LOGE(TAG, "The model for '%s' %s", this->words_.front().get_wake_word().c_str(), sw_status_text(status));
  return nullptr;
}

void Model::apply_settings(sw_detector *detector, int32_t first_word) {
  const int32_t sensitivity = this->new_sensitivity_.exchange(UNCHANGED);
  const int32_t threshold_q8 = this->new_threshold_q8_.exchange(UNCHANGED);
  for (int32_t channel = 0; sw_state *state = sw_detector_stream(detector, channel); channel++) {
    int32_t number = first_word;
    for (const WakeWord &word : this->words_) {
      sw_enable_word(state, number, word.is_enabled());
      if (sensitivity != UNCHANGED)
        sw_set_sensitivity(state, number, static_cast<sw_sensitivity>(sensitivity));
      if (threshold_q8 != UNCHANGED)
        sw_set_word_threshold(state, number, threshold_q8);
      number++;
    }
  }
}

}  // namespace esphome::spikewake
