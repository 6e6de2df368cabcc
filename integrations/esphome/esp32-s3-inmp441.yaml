# A voice satellite for Home Assistant, with no speaker. docs/guides/esphome.md is its guide.
#
#   INMP441    VDD   GND   L/R   SCK     WS      SD
#   ESP32-S3   3V3   GND   GND   GPIO5   GPIO6   GPIO4

external_components:
  - source: components # if you move this file, give the path of integrations/esphome/components in your clone

esphome:
  name: spikewake-s3

esp32:
  variant: esp32s3
  framework:
    type: esp-idf

logger:

wifi:
  ssid: !secret wifi_ssid
  password: !secret wifi_password

api:
  encryption:
    key: !secret api_key

ota:
  - platform: esphome
    encryption:

i2s_audio:
  i2s_bclk_pin: GPIO5
  i2s_lrclk_pin: GPIO6

microphone:
  - platform: i2s_audio
    adc_type: external
    i2s_din_pin: GPIO4
    channel: left
    bits_per_sample: 32bit
    sample_rate: 16000
    correct_dc_offset: true

spikewake:
  id: wake
  microphone:
    gain_factor: 8 # or speech from across a room would use few of the 16 bits
  models: # the first is on until Home Assistant chooses another
    - okay-nabu
    - hey-jarvis
    - hey-mycroft
  on_wake_word_detected:
    - voice_assistant.start:
        wake_word: !lambda return wake_word;

voice_assistant:
  micro_wake_word: wake # lists the words in Home Assistant
  microphone:
    gain_factor: 8

# One rule restarts it after a command, an error or a lost connection.
interval:
  - interval: 250ms
    then:
      if:
        all:
          - voice_assistant.connected:
          - not: voice_assistant.is_running
        then: spikewake.start
        else: spikewake.stop

select:
  - platform: template
    name: Wake word sensitivity
    entity_category: config
    options: [Low, Medium, High]
    initial_option: Medium
    optimistic: true
    restore_value: true
    on_value:
      - spikewake.set_sensitivity: !lambda return x;

sensor:
  - platform: template
    name: Audio overruns
    entity_category: diagnostic
    accuracy_decimals: 0
    lambda: return id(wake).get_overruns();
