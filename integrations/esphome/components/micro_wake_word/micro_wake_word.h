// voice_assistant includes this path, and calls get_wake_words() on this type.
#pragma once

#include "esphome/components/spikewake/detector.h"

namespace esphome::micro_wake_word {

using MicroWakeWord = spikewake::Detector;
using WakeWordModel = spikewake::WakeWord;

}  // namespace esphome::micro_wake_word
