// ESPHome's own ring buffer exists only on the ESP32, and this code also runs on its host platform.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace esphome::spikewake {

/// Samples, first in and first out. The caller holds a lock.
class RingBuffer {
 public:
  static constexpr size_t CAPACITY = 4096;  // 256 ms of one channel. It is even, so pairs stay whole

  size_t size() const { return this->size_; }

  /// Takes all of them, or none.
  bool push(const uint8_t *bytes, size_t samples) {
    if (samples > CAPACITY - this->size_)
      return false;
    for (size_t i = 0; i < samples; i++, bytes += sizeof(int16_t))
      std::memcpy(&this->samples_[(this->first_ + this->size_++) % CAPACITY], bytes, sizeof(int16_t));
    return true;
  }

  /// Copies up to `most` of the oldest, and returns how many.
  size_t peek(int16_t *out, size_t most) const {
    const size_t count = std::min({most, this->size_, CAPACITY - this->first_});
    std::copy_n(this->samples_ + this->first_, count, out);
    return count;
  }

  void drop(size_t count) {
    this->first_ = (this->first_ + count) % CAPACITY;
    this->size_ -= count;
  }

 protected:
  int16_t samples_[CAPACITY];
  size_t first_{0}, size_{0};
};

}  // namespace esphome::spikewake
