"""Chooses Piper's voices, and downloads them by name."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from piper.config import PhonemeType, PiperConfig

from spikewake.errors import DownloadError, TrainingError
from spikewake.progress import Say
from spikewake.synthesis.hub import fetch, fetch_network
from spikewake.synthesis.language import Language, espeak_names

REPOSITORY = "rhasspy/piper-voices"
ENGLISH = "en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high", "en_US-libritts_r-medium"
NAME = re.compile(r"(?P<locale>(?P<family>[a-z]+)_(?P<region>[A-Z]+))-(?P<speaker>\w+)-(?P<quality>\w+)")
GARBLING = re.compile(r"mls(_\d+)?")  # they learned from long passages, and cannot say a short phrase
OWN_VOICES = 3
SLOW_SHARE = 1 / 3  # a voice of high quality takes several times as long


@dataclass(frozen=True)
class Voice:
    path: Path
    config: PiperConfig

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def weight(self) -> float:
        """How often it speaks."""
        return float(self.config.num_speakers**0.25 * (SLOW_SHARE if self.name.endswith("-high") else 1))


def _own_names(language: Language, folder: Path, say: Say, lacking: list[str]) -> list[str]:
    """The language's voices, from those of its region with the most speakers. Each speaker comes in one quality."""
    try:
        catalogue = json.loads(fetch(REPOSITORY, "voices.json", folder).read_bytes())
    except (DownloadError, ValueError) as fault:
        say(f"skipped Piper's list of voices: {fault}")
        lacking.append(f"Piper's for {language.tag}")
        return []
    names = filter(None, map(NAME.fullmatch, catalogue))
    own = [x for x in names if x["family"] == language.family.replace("nb", "no")]
    own = [x for x in own if not GARBLING.fullmatch(x["speaker"])]
    if language.region:
        own = [x for x in own if language.accents[0] == espeak_names(x["family"], x["region"].lower())[0]] or own
    own.sort(
        key=lambda x: (
            x["region"].lower() != language.region,
            -catalogue[x[0]]["num_speakers"],
            x["quality"] != "medium",
            x["quality"] != "high",
        )
    )
    best: dict[str, str] = {}
    for name in own:
        best.setdefault(name["speaker"], name[0])
    return list(best.values())


def _read_config(path: Path) -> PiperConfig:
    config = PiperConfig.from_dict(json.loads(path.read_bytes()))
    if config.phoneme_type != PhonemeType.ESPEAK:
        raise ValueError("it does not take espeak-ng's phonemes")
    return config


def _voice(name: str, folder: Path, say: Say) -> Voice:
    if not (parts := NAME.fullmatch(name)):
        return Voice(Path(name), _read_config(Path(f"{name}.json")))
    path = "{family}/{locale}/{speaker}/{quality}/".format_map(parts.groupdict()) + f"{name}.onnx"
    config = _read_config(fetch(REPOSITORY, f"{path}.json", folder))  # it is small, and tells if the voice will do
    return Voice(fetch_network(REPOSITORY, path, folder, lambda: say(f"downloading the voice {name}")), config)


def _usable(names: Iterable[str], folder: Path, say: Say, lacking: list[str]) -> Iterator[Voice]:
    for name in dict.fromkeys(names):
        try:
            yield _voice(name, folder, say)
        except (OSError, ValueError, KeyError, DownloadError, TrainingError) as fault:
            say(f"skipped the voice {name}: {fault}")
            lacking.append(Path(name).name)


def find_voices(
    names: Sequence[str],
    language: Language,
    folder: Path,
    say: Say,
    borrow: bool = True,
    lacking: list[str] | None = None,
) -> list[Voice]:
    """Each name is one of Piper's, or an .onnx file. A voice that cannot be had is named, and added to `lacking`.

    With no names, a language gets its own voices, and may `borrow` English ones, which speak it with an accent.
    """
    if wrong := [name for name in names if not (NAME.fullmatch(name) or Path(name).is_file())]:
        raise TrainingError(f"the voice {wrong[0]} is not a file, kokoro, or a name like {ENGLISH[0]}")
    lacking = [] if lacking is None else lacking
    if names or language.family == "en":
        return list(_usable(names or ENGLISH, folder, say, lacking))
    own = islice(_usable(_own_names(language, folder, say, lacking), folder, say, lacking), OWN_VOICES)
    return [*own, *_usable(ENGLISH[:2] * borrow, folder, say, lacking)]
