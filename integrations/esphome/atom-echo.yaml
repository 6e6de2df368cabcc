# M5Stack's ATOM Echo as a voice satellite for Home Assistant. docs/guides/esphome.md is its guide.

external_components:
  - source: components # if you move this file, give the path of integrations/esphome/components in your clone

esphome:
  name: spikewake-echo

esp32:
  board: m5stack-atom
  cpu_frequency: 240MHz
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
  i2s_bclk_pin: GPIO19
  i2s_lrclk_pin: GPIO33

microphone:
  - platform: i2s_audio
    adc_type: external
    i2s_din_pin: GPIO23
    pdm: true
    bits_per_sample: 16bit
    sample_rate: 16000
    correct_dc_offset: true

speaker:
  - platform: i2s_audio
    id: loudspeaker
    dac_type: external
    i2s_dout_pin: GPIO22
    channel: stereo
    bits_per_sample: 16bit
    sample_rate: 16000
    buffer_duration: 60ms

media_player:
  - platform: speaker
    name: Speaker
    buffer_size: 6000 # the board has no PSRAM
    announcement_pipeline:
      speaker: loudspeaker
      format: WAV
    on_announcement:
      - spikewake.stop: # the microphone and the speaker take turns on one bus

light:
  - platform: esp32_rmt_led_strip
    id: led
    pin: GPIO27
    chipset: SK6812
    channel_colors: GRB
    num_leds: 1
    default_transition_length: 0s

spikewake:
  id: wake
  microphone:
    gain_factor: 4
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
    gain_factor: 4
  media_player:
  on_listening:
    - light.turn_on: {id: led, red: 0%, green: 0%, blue: 100%}

# One rule restarts it after a reply, an announcement, an error or a lost connection.
interval:
  - interval: 250ms
    then:
      if:
        all:
          - voice_assistant.connected:
          - not: voice_assistant.is_running
          - not: media_player.is_announcing
          - speaker.is_stopped:
        then:
          if:
            condition:
              not: spikewake.is_running
            then:
              - light.turn_off: led
              - spikewake.start:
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
