"""The downloaded collection `negatives`, less the files that hold the wake word."""

import os
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path

import platformdirs

from spikewake.data.downloads.collections import COLLECTIONS
from spikewake.files.listing import Source, list_recordings, read_lines

CREDITS = (
    "LibriSpeech: Panayotov, Chen, Povey and Khudanpur; LibriVox readers, CC BY 4.0",
    "Speech Commands: Pete Warden, Google, CC BY 4.0",
)
NOISE_FOLDER = "_silence_"


def default_folder() -> Path:
    return platformdirs.user_data_path("spikewake") / "negatives"


def is_downloaded() -> bool:
    return all((default_folder() / archive.subfolder).is_dir() for archive in COLLECTIONS["negatives"].archives)


def _word_of(file: Path) -> str:
    return file.stem.split("_")[0] if file.parent.name == "_unknown_" else file.parent.name


def negatives_and_noise(
    holds_word: Callable[[str], bool], given: Collection[str] = ()
) -> tuple[list[Source], list[Source]]:
    """LibriSpeech has transcripts. In Speech Commands, a file's folder or the start of its name is its word.

    `given` has the real paths of files that the training has already.
    """
    root, negatives, noise = default_folder(), list[Source](), list[Source]()
    texts = dict(line.partition(" ")[::2] for path in root.rglob("*.trans.txt") for line in read_lines(path))
    says_word = cache(holds_word)
    for archive in COLLECTIONS["negatives"].archives:
        files = [file for file in list_recordings(root / archive.subfolder) if file.suffix in (".flac", ".wav")]
        files = [file for file in files if not given or os.path.realpath(file) not in given]
        noise += filter(None, [tuple(file for file in files if file.parent.name == NOISE_FOLDER)])
        said = {file: texts.get(file.stem, _word_of(file)) for file in files}
        kept = (file for file in files if file.parent.name != NOISE_FOLDER and not says_word(said[file].lower()))
        negatives += filter(None, [tuple(kept)])
    return negatives, noise
