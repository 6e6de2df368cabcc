# One firmware for all the tests, since it is slow to build. Variables of the environment choose what it does.
external_components:
  - source: ${integration}
  - source: ${stand_ins}

esphome:
  name: firmware
  build_flags: [-O0, -g0]
  on_boot: # before the component's setup
    - lambda: |-
        api::global_api_server->set_port(atoi(getenv("PORT")));
        if (getenv("KEEP_ON")) id(wake).set_stop_after_detection(false);
        if (getenv("STEREO")) id(source).add_channel(1);
        if (getenv("EDGES")) id(wake).set_edges(true);
    - if:
        condition: {lambda: 'return getenv("SENSITIVITY");'}
        then:
          spikewake.set_sensitivity: !lambda return getenv("SENSITIVITY");
    - if:
        condition: {lambda: 'return getenv("OTHER_WORDS");'}
        then:
          - spikewake.disable_model: first
          - spikewake.enable_model: second
          - spikewake.enable_model: third
    - if:
        condition: {lambda: 'return getenv("WORD_ID");'}
        then:
          - micro_wake_word.disable_model: first
          - lambda: if (auto *word = id(wake).get_model_by_id(getenv("WORD_ID"))) word->enable();
    - if:
        condition: {lambda: 'return !getenv("ASSISTANT");'}
        then: spikewake.start

host:

logger:

mdns:
  disabled: true

api:
  actions:
    - action: start
      then:
        - spikewake.start:

microphone:
  - platform: recording
    id: player

ota:
  - platform: recording

safe_mode:
  disabled: true

spikewake:
  id: wake
  microphone: {id: source, microphone: player}
  models:
    - {model: alexa, id: first}
    - {model: computer, id: second, sensitivity: high}
    - {model: smart_mirror, id: third, threshold: 0.5, internal: true}
    - model: my words.model
  on_wake_word_detected:
    - lambda: printf("@heard %zu %s\n", id(player).played, wake_word.c_str());
    - lambda: |-
        const sw_detection &found = id(wake).get_detection();
        printf("@edges %d %d %d\n", (int) found.channel, (int) found.start, (int) found.end);
    - if:
        condition: {lambda: 'return getenv("RESTART");'}
        then: spikewake.start
    - if:
        condition: voice_assistant.connected
        then:
          voice_assistant.start:
            wake_word: !lambda return wake_word;

voice_assistant:
  micro_wake_word: wake
