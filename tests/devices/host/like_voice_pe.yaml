# The ids, keys and calls by which Voice PE's stock configuration uses micro_wake_word, on the host platform.
external_components:
  - source: ${tests}/components

esphome:
  name: like-voice-pe

host:

logger:

api:

ota:
  - platform: recording

microphone:
  - platform: recording
    id: player

micro_wake_word:
  id: mww
  microphone: {microphone: player, channels: 0}
  stop_after_detection: false
  vad:
  models:
    - {id: okay_nabu, model: "https://example.invalid/okay_nabu.json"}
    - {id: hey_jarvis, model: hey_jarvis}
    - {id: hey_mycroft, model: hey_mycroft}
    - {id: stop, model: "https://example.invalid/stop.json", internal: true}
  on_wake_word_detected:
    - lambda: printf("@heard %zu %s\n", id(player).played, wake_word.c_str());

voice_assistant:
  micro_wake_word: mww
  on_client_connected:
    - micro_wake_word.start:

switch:
  - platform: template
    id: timer_ringing
    optimistic: true
    on_turn_on:
      - micro_wake_word.enable_model: stop
    on_turn_off:
      - micro_wake_word.disable_model: stop

select:
  - platform: template
    id: wake_word_sensitivity
    optimistic: true
    initial_option: Slightly sensitive
    options: [Slightly sensitive, Moderately sensitive, Very sensitive]
    on_value:
      lambda: id(okay_nabu).set_probability_cutoff(200);
