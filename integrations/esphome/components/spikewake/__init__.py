"""spikewake as an ESPHome component, with the conventions of micro_wake_word. See docs/reference/esphome.md."""

import math
import struct
from collections.abc import Callable
from typing import Any

import esphome.codegen as cg
import esphome.config_validation as cv
from esphome import automation, loader
from esphome.components import microphone, ota
from esphome.const import (
    CONF_ID,
    CONF_INTERNAL,
    CONF_MICROPHONE,
    CONF_MODEL,
    CONF_RAW_DATA_ID,
    CONF_SENSITIVITY,
    CONF_THRESHOLD,
    PLATFORM_ESP32,
    PLATFORM_HOST,
)
from esphome.core import CORE, HexInt

from .repository import check_clone, copy_runtime, find_model, read_model
from .typed import text_to_model

Config = dict[str, Any]

DEPENDENCIES = ["microphone"]
CONF_EDGES = "edges"
CONF_ENABLED = "enabled"
CONF_MODELS = "models"
CONF_ON_WAKE_WORD_DETECTED = "on_wake_word_detected"
CONF_STOP_AFTER_DETECTION = "stop_after_detection"
MAX_MODELS = 64  # SW_MAX_MODELS

_namespace = cg.esphome_ns.namespace("spikewake")
Detector = _namespace.class_("Detector", cg.Component)
Model = _namespace.class_("Model")


def _stands_in() -> bool:
    """Whether external_components also loaded our micro_wake_word."""
    return loader.get_component("micro_wake_word").module.MicroWakeWord is Detector


def AUTO_LOAD() -> list[str]:
    return ["micro_wake_word"] if _stands_in() else []


def _name(model: Config) -> str:
    """Home Assistant and the saved choice know a model by this, so it must not depend on its place in the list."""
    return model[CONF_ID].id if model[CONF_ID].is_manual else model[CONF_MODEL].stem


def _phrase(word: str) -> str:
    """As stock devices spell it, "Okay Nabu": Home Assistant drops a second wake-up only if the string is the same."""
    return " ".join(part[:1].title() + part[1:] for part in word.split(" "))


def _check_names(models: list[Config]) -> list[Config]:
    names = [_name(model) for model in models]
    for place, name in enumerate(names):
        if name in names[:place]:
            raise cv.Invalid(f"two models are named {name}: leave one out, or give it an id", [place])
    return models


_sensitivity = cv.one_of("low", "medium", "high", lower=True)
_score = cv.All(cv.percentage, cv.Range(min=0, max=1, min_included=False, max_included=False))
_not_comparable = cv.invalid("spikewake's scores are not micro_wake_word's: remove this, and set a sensitivity")


MODEL_SCHEMA = cv.Schema(
    {
        cv.GenerateID(): cv.declare_id(Model),
        cv.GenerateID(CONF_RAW_DATA_ID): cv.declare_id(cg.uint32),  # the runtime reads aligned words
        cv.Required(CONF_MODEL): find_model,
        cv.Exclusive(CONF_SENSITIVITY, "threshold"): _sensitivity,
        cv.Exclusive(CONF_THRESHOLD, "threshold"): _score,
        cv.Optional(CONF_ENABLED): cv.boolean,
        cv.Optional(CONF_INTERNAL, default=False): cv.boolean,
        cv.Optional("probability_cutoff"): _not_comparable,
        cv.Optional("sliding_window_size"): _not_comparable,
    }
)

_BLOCK_SCHEMA = cv.All(
    check_clone,
    cv.require_esphome_version(2026, 10, 0),
    cv.only_on([PLATFORM_ESP32, PLATFORM_HOST]),
    cv.Schema(
        {
            cv.GenerateID(): cv.declare_id(Detector),
            cv.Optional(CONF_MICROPHONE, default={}): microphone.microphone_source_schema(max_channels=2),
            cv.Required(CONF_MODELS): cv.All(
                cv.ensure_list(text_to_model, cv.maybe_simple_value(MODEL_SCHEMA, key=CONF_MODEL)),
                cv.Length(min=1, max=MAX_MODELS),
                _check_names,
            ),
            cv.Optional(CONF_EDGES, default=False): cv.boolean,
            cv.Optional(CONF_STOP_AFTER_DETECTION, default=True): cv.boolean,
            cv.Optional(CONF_ON_WAKE_WORD_DETECTED): automation.validate_automation(single=True),
            cv.Optional("vad"): cv.invalid("spikewake has no voice detector, and sleeps in steady sound: remove this"),
        }
    ).extend(cv.COMPONENT_SCHEMA),
)


def block_schema(other: str) -> Callable[[object], Config]:
    """The block may have our name or the stand-in's. ESPHome then loads the other one too, with no keys."""

    def validate(config: object) -> Config:
        if not (_stands_in() and CORE.raw_config.get(other)):
            return _BLOCK_SCHEMA(config)
        if config:
            raise cv.Invalid(
                "spikewake takes the place of micro_wake_word, so put all the keys under one of the two. "
                "To run both, load only `components: [spikewake]`"
            )
        return {}

    return validate


CONFIG_SCHEMA = block_schema(other="micro_wake_word")
FINAL_VALIDATE_SCHEMA = cv.Schema(
    {cv.Optional(CONF_MICROPHONE): microphone.final_validate_microphone_source_schema("spikewake", sample_rate=16000)},
    extra=cv.ALLOW_EXTRA,
)


def _model_to_code(config: Config, is_first: bool) -> cg.MockObj:
    file, name = read_model(config[CONF_MODEL]), _name(config)
    numbers = [HexInt(number) for (number,) in struct.iter_unpack("<I", file.data)]
    data = cg.static_const_array(config[CONF_RAW_DATA_ID], numbers)
    model = cg.new_Pvariable(config[CONF_ID], data, len(file.data), config[CONF_INTERNAL])
    for place, (word, language) in enumerate(zip(file.words, file.languages, strict=True)):
        word_id = f"{name}_{place}" if place else name
        cg.add(model.add_word(word_id, _phrase(word), language, config.get(CONF_ENABLED, is_first)))
    if CONF_SENSITIVITY in config:
        cg.add(model.set_sensitivity(config[CONF_SENSITIVITY]))
    if score := config.get(CONF_THRESHOLD):
        cg.add(model.set_threshold_q8(round(256 * math.log(score / (1 - score)))))
    return model


async def to_code(config: Config) -> None:
    if not config:  # the block has the other name
        return
    ota.request_ota_state_listeners()
    copy_runtime(CORE.relative_src_path("spikewake_runtime"))
    source = await microphone.microphone_source_to_code(config[CONF_MICROPHONE])
    detector = cg.new_Pvariable(config[CONF_ID], source)
    await cg.register_component(detector, config)
    cg.add(detector.set_edges(config[CONF_EDGES]))
    cg.add(detector.set_stop_after_detection(config[CONF_STOP_AFTER_DETECTION]))
    for place, model in enumerate(config[CONF_MODELS]):
        has_own_threshold = CONF_SENSITIVITY in model or CONF_THRESHOLD in model
        cg.add(detector.add_model(_model_to_code(model, is_first=place == 0), has_own_threshold))
    if _stands_in():
        cg.add_define("USE_MICRO_WAKE_WORD")
    if actions := config.get(CONF_ON_WAKE_WORD_DETECTED):
        trigger = detector.get_wake_word_detected_trigger()
        await automation.build_automation(trigger, [(cg.std_string, "wake_word")], actions)


_OF_DETECTOR = automation.maybe_simple_id({cv.GenerateID(): cv.use_id(Detector)})
_OF_MODEL = automation.maybe_simple_id({cv.Required(CONF_ID): cv.use_id(Model)})


def register_actions(name: str) -> None:
    automation.register_apply_action(f"{name}.start", _OF_DETECTOR, automation.ApplyCall("start()"))
    automation.register_apply_action(f"{name}.stop", _OF_DETECTOR, automation.ApplyCall("stop()"))
    automation.register_apply_condition(f"{name}.is_running", _OF_DETECTOR, "is_running()")
    automation.register_apply_action(f"{name}.enable_model", _OF_MODEL, automation.ApplyCall("enable()"))
    automation.register_apply_action(f"{name}.disable_model", _OF_MODEL, automation.ApplyCall("disable()"))
    automation.register_apply_condition(f"{name}.model_is_enabled", _OF_MODEL, "is_enabled()")
    automation.register_apply_action(
        f"{name}.set_sensitivity",
        cv.maybe_simple_value(
            {cv.GenerateID(): cv.use_id(Detector), cv.Required(CONF_SENSITIVITY): cv.templatable(_sensitivity)},
            key=CONF_SENSITIVITY,
        ),
        automation.ApplyField(CONF_SENSITIVITY, "set_sensitivity", cg.std_string),
    )


register_actions("spikewake")
