# What an owner writes, as in the guide.
packages:
  stock: !include ${tests}/like_voice_pe.yaml
  spikewake:
    url: ${address}
    file: integrations/esphome/voice-pe.yaml

micro_wake_word:
  models:
    - text: alexa

# The rest is for the tests. Variables of the environment stand for Home Assistant.
esphome:
  build_flags: [-O0, -g0]
  on_boot:
    - then:
        lambda: api::global_api_server->set_port(atoi(getenv("PORT")));
    - priority: -100
      then:
        lambda: |-
          if (!getenv("OPTION")) return;
          id(wake_word_sensitivity).make_call().set_option(getenv("OPTION")).perform();
          if (getenv("TYPED")) id(mww).get_model_by_id("alexa")->enable();
          if (getenv("RINGING")) id(timer_ringing).turn_on();
          id(mww).start();

mdns:
  disabled: true

safe_mode:
  disabled: true
