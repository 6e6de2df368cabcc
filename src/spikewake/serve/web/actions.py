"""What the page can ask for. Each action takes a JSON object, and gives one or a file."""

import asyncio
import base64
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import Any, TypeVar

import numpy as np

from spikewake.audio.wav import wav_bytes
from spikewake.export.web import web_files
from spikewake.model import SENSITIVITIES
from spikewake.model.names import shipped_models, sized_words
from spikewake.model.takes import FEWEST_TAKES, MOST_TAKES
from spikewake.serve.catalogue import Offer
from spikewake.serve.choices import Choices
from spikewake.serve.phrases import pronunciations
from spikewake.serve.settings import SavedPhrase, parse_phrase
from spikewake.serve.wakes import MOST_DAYS, MOST_WAKES

Fields = dict[str, Any]
Action = Callable[[Choices, Fields], Awaitable[Fields | bytes]]
_Value = TypeVar("_Value")


class BadRequest(Exception):
    """Fields that the page would never send."""


def _field(fields: Fields, name: str, kind: type[_Value]) -> _Value:
    if not isinstance(value := fields.get(name), kind):
        raise BadRequest(f"{name} must be a {kind.__name__}")
    return value


def _phrase(fields: Fields) -> SavedPhrase:
    try:
        return parse_phrase(fields)
    except (TypeError, KeyError):
        raise BadRequest("text and say must be strings, and ignored a list of them") from None


async def state(choices: Choices, _fields: Fields) -> Fields:
    choices.catalogue.refresh()
    log, marks, rare = choices.wakes, choices.settings.marks, {*shipped_models()} - {*sized_words()}
    wakes = sorted(({x: mark.wake for x, mark in marks.items()} | log.wakes).values(), key=lambda wake: -wake.time)
    return {
        "words": [
            _word(choices, key, x) | {"rare": key.partition(":")[0] in rare} for key, x in choices.words().items()
        ],
        "wakes": [vars(x) | {"kept": x.id in log.kept or x.id in marks, "marked": x.id in marks} for x in wakes],
        "keeps": log.keeps,
        "alwaysKeeps": choices.always_keeps,
        "fault": log.fault if log.keeps else "",
        "limits": {"wakes": MOST_WAKES, "days": MOST_DAYS, "takes": [FEWEST_TAKES, MOST_TAKES]},
    }


def _word(choices: Choices, key: str, offer: Offer) -> Fields:
    chosen, tuned, phrase = choices.settings.of(key), choices.tuned(offer), choices.settings.typed.get(key)
    return {
        "key": key,
        "word": offer.words[0],
        "phrase": phrase and asdict(phrase),
        "said": pronunciations(tuned.model, offer.words[0]),
        "enabled": chosen.enabled,
        "sensitivity": tuned.threshold or "medium",
        "takes": len(chosen.takes),
        "lowered": tuned.model.trigger.threshold_q8 < offer.model.trigger.threshold_q8,
        "marks": len(chosen.marks),
    }


async def pronounce(choices: Choices, fields: Fields) -> Fields:
    offer, warnings = await asyncio.to_thread(choices.draft, _phrase(fields))
    [word], guessed = offer.words, offer.model.card.figures.get("guessed", [])
    return {"word": word, "said": pronunciations(offer.model, word), "guessed": guessed, "warnings": warnings}


async def detector(choices: Choices, fields: Fields) -> bytes:
    """The module of `export web`, for a word on offer or a phrase that is not yet saved."""
    if "key" in fields:
        offer = choices.tuned(choices.word(_field(fields, "key", str)))
    else:
        offer, _ = await asyncio.to_thread(choices.draft, _phrase(fields))
    return (await asyncio.to_thread(web_files, {"word": offer.model}, offer.threshold))["spikewake.js"]


async def download(choices: Choices, fields: Fields) -> bytes:
    return (await asyncio.to_thread(choices.for_a_chip, _field(fields, "key", str))).to_bytes()


async def clip(choices: Choices, fields: Fields) -> bytes:
    return wav_bytes((await choices.clip(_field(fields, "id", str)))[None])


async def save(choices: Choices, fields: Fields) -> Fields:
    return {"key": await choices.save_phrase(_phrase(fields))}


async def remove(choices: Choices, fields: Fields) -> Fields:
    await choices.delete_phrase(_field(fields, "key", str))
    return {}


async def switch(choices: Choices, fields: Fields) -> Fields:
    await choices.set_word(_field(fields, "key", str), enabled=_field(fields, "on", bool))
    return {}


async def sensitivity(choices: Choices, fields: Fields) -> Fields:
    if (level := _field(fields, "level", str)) not in SENSITIVITIES:
        raise BadRequest("level must be low, medium or high")
    await choices.set_word(_field(fields, "key", str), sensitivity=level)
    return {}


async def learn(choices: Choices, fields: Fields) -> Fields:
    """The browser decodes the takes, so they come as the runtime's own samples."""
    try:
        takes = [np.frombuffer(base64.b64decode(x, validate=True), "<i2") for x in _field(fields, "takes", list)]
    except (ValueError, TypeError):
        raise BadRequest("each take must be 16-bit samples in base64") from None
    await choices.learn_takes(_field(fields, "key", str), takes)
    return {}


async def forget(choices: Choices, fields: Fields) -> Fields:
    await choices.set_word(_field(fields, "key", str), takes=())
    return {}


async def keep(choices: Choices, fields: Fields) -> Fields:
    await choices.keep(_field(fields, "on", bool))
    return {}


async def mark(choices: Choices, fields: Fields) -> Fields:
    await choices.mark(_field(fields, "id", str))
    return {}


async def undo(choices: Choices, fields: Fields) -> Fields:
    await choices.unmark(_field(fields, "id", str))
    return {}


async def delete(choices: Choices, fields: Fields) -> Fields:
    choices.wakes.delete(_field(fields, "id", str))
    await choices.wakes.settled()
    return {}


async def clear(choices: Choices, _fields: Fields) -> Fields:
    for wake_id in list(choices.wakes.wakes):
        choices.wakes.delete(wake_id)
    await choices.wakes.settled()
    return {}


_READING: list[Action] = [state, pronounce, detector, download, clip]
_CHANGING: list[Action] = [save, remove, switch, sensitivity, learn, forget, keep, mark, undo, delete, clear]
ACTIONS = {action.__name__: action for action in (*_READING, *_CHANGING)}
