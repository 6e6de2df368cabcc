"""Turns a model's `text` into a file. That takes NumPy and the compiled runtime, so the spikewake command does it."""

import hashlib
import logging
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

import esphome.config_validation as cv
from esphome.const import CONF_MODEL, CONF_TEXT
from esphome.core import CORE

CONF_SAY = "say"

_strings = cv.All(cv.ensure_list(cv.string), cv.Length(min=1))


def _say(value: object) -> object:
    return cv.Schema({cv.string: _strings})(value) if isinstance(value, dict) else _strings(value)


_SCHEMA = cv.All(
    cv.has_exactly_one_key(CONF_MODEL, CONF_TEXT),
    cv.Schema({cv.Required(CONF_TEXT): _strings, cv.Optional(CONF_SAY): _say}, extra=cv.ALLOW_EXTRA),
)


def text_to_model(entry: Any) -> Any:
    """The entry of `models`, with `model` in the place of any `text` and `say`."""
    if not isinstance(entry, dict) or not entry.keys() & {CONF_TEXT, CONF_SAY}:
        return entry
    entry = _SCHEMA(entry)
    texts = entry.pop(CONF_TEXT)
    arguments = _arguments(texts, entry.pop(CONF_SAY, {}))
    folder = hashlib.sha256(repr(arguments).encode()).hexdigest()[:16]
    name = re.sub(r"\W+", "_", texts[0].lower())[:50] or "typed"  # Home Assistant knows the model by its file's name
    path = CORE.data_dir / "spikewake" / folder / f"{name}.model"
    with cv.prepend_path(CONF_TEXT):
        _save(arguments, path)
    entry[CONF_MODEL] = str(path.absolute())
    return entry


def _arguments(texts: list[str], say: list[str] | dict[str, list[str]]) -> list[str]:
    if isinstance(say, list):
        if len(texts) > 1:
            raise cv.Invalid("with several phrases, write each spelling as `PHRASE: SPELLING`", [CONF_SAY])
        say = {texts[0]: say}
    if unknown := sorted(say.keys() - set(texts)):
        raise cv.Invalid(f"'{unknown[0]}' is not a phrase of this model's text", [CONF_SAY])
    arguments = ["info", "--size=small"]
    for text in texts:
        arguments += f"--text={text}", *(f"--say={spelling}" for spelling in say.get(text, []))
    return arguments


def _save(arguments: list[str], path: Path) -> None:
    """Runs each time, so that the model is never older than the installed spikewake."""
    command = shlex.join(["spikewake", *arguments])
    folders = sysconfig.get_path("scripts"), *os.get_exec_path()  # ESPHome's own environment may not be activated
    if not (program := shutil.which("spikewake", path=os.pathsep.join(folders))):
        raise cv.Invalid(
            "a typed phrase needs the spikewake command, which is neither beside ESPHome nor on the PATH. Install it, "
            f"or run `{command} --out=phrase.model` on a machine that has it. "
            "Then put that file beside this one, and write `model: phrase.model` in the place of `text` and `say`"
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        done = subprocess.run(
            [program, *arguments, f"--out={path}"], capture_output=True, text=True, errors="replace", check=False
        )
    except (OSError, ValueError) as fault:
        raise cv.Invalid(f"cannot run {program}: {fault}") from None
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].removeprefix("Error: ")
        raise cv.Invalid(cause or f"{program} ended with status {done.returncode}")
    log = logging.getLogger(__name__)
    log.info("%s\n%s", command, done.stdout.rstrip())
    for warning in re.findall(r"(?m)^Warning: (.*)", done.stderr):
        log.warning("%s", warning)
