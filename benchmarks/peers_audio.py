"""The public audio of peers.py, less what the shipped models learned from."""

import re
import subprocess
import tomllib
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from spikewake.data.downloads import default_negatives
from spikewake.data.downloads.collections import COLLECTIONS
from spikewake.data.downloads.download import download
from spikewake.errors import AudioError, DownloadError
from spikewake.files.listing import Source, list_recordings

REPOSITORY = "https://github.com/Picovoice/wake-word-benchmark.git"
TEST_TAKES = {
    word: names.split()
    for word, names in tomllib.loads(Path(__file__).with_name("peers_takes.toml").read_text()).items()
}
# LibriSpeech's speakers. The shipped models trained on all of these two parts, and these of dev-other set thresholds.
TRAINED_PARTS = {"dev-clean", "train-clean-100"}
TUNED_SPEAKERS = {116, 700, 1255, 1585, 1630, 1650, 1651, 1686, 1701, 2506, 3660, 3663}
LIBRISPEECH_NAME = re.compile(r"(\d+)-\d+-\d+\.flac")


def cloned_recordings() -> Path:
    """Clones them the first time."""
    folder = platformdirs.user_data_path("spikewake") / "wake-word-benchmark"
    if not (folder / "audio").is_dir():
        try:
            subprocess.run(["git", "clone", "--depth=1", REPOSITORY, folder], check=True)
        except (FileNotFoundError, subprocess.CalledProcessError):
            raise DownloadError(f"git could not clone {REPOSITORY}; give --recordings a copy of it") from None
    return folder


def held_out_takes(recordings: Path, word: str) -> list[Path]:
    folder = recordings / "audio" / word
    files = {re.split("[.-]", path.name)[0]: path for path in list_recordings(folder)}
    if absent := [name for name in TEST_TAKES[word] if name not in files]:
        raise AudioError(f"{folder} lacks {len(absent)} of the test takes, such as {absent[0]}")
    return [files[name] for name in TEST_TAKES[word]]


def downloaded_negatives_and_noise(word: str) -> tuple[list[Source], list[Source]]:
    """Downloads them the first time. Files whose transcript holds the word are left out."""
    download(COLLECTIONS["negatives"], default_negatives.default_folder())
    return default_negatives.negatives_and_noise(lambda text: word in text)


def files_of(sources: Sequence[Source]) -> list[Path]:
    return [path for source in sources for path in list_recordings(source)]


def is_librispeech(path: Path) -> bool:
    return bool(LIBRISPEECH_NAME.fullmatch(path.name))


def was_learned_from(path: Path) -> bool:
    """By speaker. Of Speech Commands, the default negatives have only the test speakers, whom no model has heard."""
    name = LIBRISPEECH_NAME.fullmatch(path.name)
    return bool(name and (int(name[1]) in TUNED_SPEAKERS or TRAINED_PARTS.intersection(path.parts)))
