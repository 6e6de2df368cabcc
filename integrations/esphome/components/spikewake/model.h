#pragma once

#include <atomic>
#include <list>
#include <string>
#include <vector>

#include "esphome/core/preferences.h"
#include "spikewake_runtime/spikewake.h"

namespace esphome::spikewake {

/// One word of a model. voice_assistant calls these methods, by these names.
class WakeWord {
 public:
  WakeWord(const char *id, const char *word, const char *language, bool enabled, bool internal);

  const std::string &get_id() const { return this->id_; }
  const std::string &get_wake_word() const { return this->word_; }
  const std::vector<std::string> &get_trained_languages() const { return this->languages_; }
  bool is_internal() const { return this->internal_; }
  bool is_enabled() const { return this->enabled_; }
  void enable() { this->set_enabled_(true); }
  void disable() { this->set_enabled_(false); }

 protected:
  void set_enabled_(bool enabled);

  std::string id_, word_;
  std::vector<std::string> languages_;
  bool internal_;
  std::atomic<bool> enabled_;
  ESPPreferenceObject saved_;
};

/// A model file in flash, and its settings. The main loop changes them, and the task applies them.
class Model {
 public:
  Model(const uint32_t *data, size_t size, bool internal) : data_(data), size_(size), internal_(internal) {}

  void add_word(const char *id, const char *word, const char *language, bool enabled) {
    this->words_.emplace_back(id, word, language, enabled, this->internal_);
  }
  std::list<WakeWord> &get_words() { return this->words_; }

  void enable();
  void disable();
  bool is_enabled() const;
  /// "low", "medium" or "high", in either case.
  void set_sensitivity(const std::string &name);
  void set_threshold_q8(int32_t threshold_q8);

  /// Null, with the cause in the log, if the runtime refuses the file.
  const sw_model *load();
  /// The detector numbers the words of all its models, and this one's start at `first_word`.
  void apply_settings(sw_detector *detector, int32_t first_word);

 protected:
  static constexpr int32_t UNCHANGED = INT32_MIN;

  const uint32_t *data_;
  size_t size_;
  bool internal_;
  sw_model model_;
  std::list<WakeWord> words_;
  std::atomic<int32_t> new_sensitivity_{UNCHANGED}, new_threshold_q8_{UNCHANGED};
};

}  // namespace esphome::spikewake
