"""A folder for each word, as Speech Commands lays them out, split so that no speaker is on two sides."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from spikewake.errors import AudioError
from spikewake.files.listing import list_recordings, read_list
from spikewake.model.words import MOST_WORDS, is_text

LISTS = {"test": "testing_list.txt", "dev": "validation_list.txt"}
NOISE_FOLDER = "_background_noise_"
HELD_OUT_SPEAKERS = 0.1  # for each split that has no list
FilesByWord = dict[str, list[Path]]  # by word


@dataclass(frozen=True)
class WordFolders:
    train: FilesByWord
    dev: FilesByWord
    test: FilesByWord
    noise: list[Path]  # folders
    warnings: list[str]


def _normal(name: str | Path) -> str:
    """macOS may store a name's accents apart from their letters."""
    return unicodedata.normalize("NFC", str(name))


def speaker_of(file: Path, word_folder: Path) -> str:
    """The file's subfolder, or else the first part of its name that is not the word."""
    first, *deeper = file.relative_to(word_folder).parts
    word = "[-_ ]".join(map(re.escape, re.split("[-_ ]", _normal(word_folder.name))))
    name = re.sub(f"^{word}[-_ ]+", "", _normal(file.stem), flags=re.IGNORECASE)
    return first if deeper else re.split("_" if "_" in name else "[- ]", name)[0]


def _listed(path: Path, files: list[Path], warn: Callable[[str], None]) -> set[Path]:
    """A list may name words that the folder lacks, and its files may have been converted to another format."""
    entries = (Path(str(entry).replace("\\", "/")) for entry in read_list(path))
    names = {_normal(entry.with_suffix("")): entry for entry in entries if entry.name}
    if not (found := {file for file in files if _normal(file.with_suffix("")) in names}):
        raise AudioError(f"{path} names none of the recordings; each line must be like word/take.wav")
    if lost := sorted(names.keys() - {_normal(file.with_suffix("")) for file in found}):
        warn(f"{len(lost)} line(s) of {path} name no recording, such as {names[lost[0]]}.")
    return found


def _split_of(root: Path, speakers: dict[Path, str], warn: Callable[[str], None]) -> dict[Path, str]:
    split = dict.fromkeys(speakers, "train")
    unlisted = [name for name, list_name in LISTS.items() if not (root / list_name).exists()]
    for name, list_name in LISTS.items():
        for file in () if name in unlisted else _listed(root / list_name, list(speakers), warn):
            if split[file] != "train":
                raise AudioError(f"{file} is in both {' and '.join(LISTS.values())}")
            split[file] = name
    # In this order, the dev speakers lie between the others, so new speakers cannot push a trained one into test.
    free = {speaker for file, speaker in speakers.items() if split[file] == "train"}
    order = sorted(free, key=lambda speaker: hashlib.sha256(os.fsencode(_normal(speaker))).digest())
    if 0 < len(order) <= len(unlisted):
        raise AudioError(
            f"{root} has too few speakers to split ({len(order)}): start each file's name with its speaker and "
            f"an underscore, or add {' and '.join(LISTS[name] for name in unlisted)}"
        )
    takes = [(file.relative_to(root).parts[0], speakers[file]) for file in speakers if split[file] == "train"]
    if unlisted and takes and len(set(takes)) == len(takes):
        warn("No speaker says a word twice. If the files' names do not start with speakers, the splits share voices.")
    each = max(1, round(HELD_OUT_SPEAKERS * len(order)))
    held = {speaker: name for number, name in enumerate(unlisted) for speaker in order[number * each :][:each]}
    return {file: held.get(speakers[file], name) if name == "train" else name for file, name in split.items()}


def read_word_folders(root: Path) -> WordFolders:
    folders = sorted((path for path in root.iterdir() if path.is_dir() and path.name[0] not in "._"), key=_normal)
    if not 2 <= len(folders) <= MOST_WORDS:
        raise AudioError(f"{root} must hold a folder for each of 2 to {MOST_WORDS} words, but it has {len(folders)}")
    if {"train", "test"} <= {folder.name for folder in folders}:
        raise AudioError(f"{root} seems to hold a folder for each split; it must hold one for each word")
    if bad := [folder for folder in folders if not is_text(folder.name)]:
        raise AudioError(f"the name of {bad[0]} is not text, so it cannot be a word")
    files = {folder: list_recordings(folder) for folder in folders}
    speakers, warnings = {file: speaker_of(file, folder) for folder in folders for file in files[folder]}, list[str]()
    split = _split_of(root, speakers, warnings.append)
    train, dev, test = (
        {_normal(folder.name): [file for file in files[folder] if split[file] == name] for folder in folders}
        for name in ("train", "dev", "test")
    )
    noise = root / NOISE_FOLDER
    return WordFolders(train, dev, test, [noise] if noise.is_dir() else [], warnings)
