# Puts spikewake in Home Assistant's Voice Preview Edition. List it under `packages`, after the stock configuration.
# docs/guides/esphome.md is its guide.

external_components:
  - source: ../../integrations/esphome/components # in full, or a `components` beside your own file would be taken

micro_wake_word: # the stock microphone and automation stay
  vad: !remove
  task_stack_in_psram: !remove
  models:
    - {id: !extend okay_nabu, model: okay-nabu}
    - {id: !extend hey_jarvis, model: hey-jarvis}
    - {id: !extend hey_mycroft, model: hey-mycroft}
    - {id: !extend stop, model: stop, sensitivity: medium} # as in the stock firmware, the select does not change it

select:
  - id: !extend wake_word_sensitivity
    initial_option: Moderately sensitive
    on_value:
      lambda: |-
        id(mww).set_sensitivity(x == "Slightly sensitive" ? "low" : x == "Very sensitive" ? "high" : "medium");
