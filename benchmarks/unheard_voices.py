"""Keeps some of Kokoro's voices out of a training, so that they can test the words that it learns from text."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import platformdirs
from language_scenes import Stream, level

from spikewake.synthesis import kokoro
from spikewake.synthesis.accents import pronounced
from spikewake.synthesis.language import Language
from spikewake.synthesis.speakers import Kokoro, in_language

UNHEARD = {
    "es": ["ef_dora", "em_alex", "pf_dora", "pm_alex"],  # the last two may be the same speakers, and say no take
    "ja": ["jf_nezumi", "jf_tebukuro"],
    "zh": ["zf_xiaoyi", "zm_yunxi"],
}


def _voices() -> kokoro.KokoroVoices:
    folder = Path(os.environ.get("SPIKEWAKE_CACHE") or platformdirs.user_cache_path("spikewake")) / "voices"
    if not (voices := kokoro.find_kokoro(Language("en"), folder / kokoro.NAME, partial(print, file=sys.stderr))):
        raise click.ClickException("this needs Kokoro's voices")
    return voices


@contextmanager
def withheld(tags: Sequence[str]) -> Iterator[None]:
    """Also from the processes that it starts."""
    styles = _voices().styles
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, {kokoro.FOLDER_VARIABLE: folder}):
        for name in set(styles).difference(*(UNHEARD[tag] for tag in tags)):
            styles[name].tofile(Path(folder, f"{name}.bin"))
        yield


def unheard_takes(word: str, tag: str, count: int) -> Stream:
    """Each is a blend of two voices."""
    rng, voices, names, language = np.random.default_rng(12345), _voices(), UNHEARD[tag][:2], Language(tag)
    voices = replace(voices, styles={name: voices.styles[name] for name in names}, leaders=names)
    speaker = in_language(Kokoro(voices, rng, 1), language, rng)
    return Stream.of([level(speaker(pronounced(word, language, 0, rng))) for _ in range(count)])
