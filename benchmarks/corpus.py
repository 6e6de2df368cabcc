"""The lists of files that the shipped models and the benchmarks take from the corpus.

docs/reference/zoo.md describes the corpus.
"""

import csv
import re
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from spikewake.data.downloads.default_negatives import NOISE_FOLDER
from spikewake.data.sources import Sources, WordSources
from spikewake.data.word_folders import read_word_folders
from spikewake.files.fingerprints import spread

WORDS = {"alexa": "alexa", "computer": "computer", "jarvis": "jarvis", "smart-mirror": "smart mirror"}  # by folder
# The shipped wake words, and those of the telephone calls, in the ways that Whisper spells them too.
NEVER_IN_A_TRUNK = (
    r"al[ei]xa|computer|j[ae]rvis|smart.?mirror|nabu|naboo|m[iy].?croft|北京|خيارات|ar:options|luciérnaga|おはよう桜"
    r"|operator|think.?engine|voyager"
)
LENT_EVERY = 5  # speakers
DEFAULT_HOURS, DEFAULT_WORDS = {"dev-clean": 5.4, "dev-other": 5.1}, 4482  # what the default negatives have


def _check(_context: click.Context, _argument: click.Parameter, corpus: Path) -> Path:
    if not (corpus / "index.tsv").is_file():
        raise click.BadParameter(f"{corpus} has no index.tsv")
    return corpus.absolute()


argument = click.argument("corpus", type=click.Path(path_type=Path), callback=_check)


def rows(corpus: Path, split: str) -> list[dict[str, str]]:
    with (corpus / "index.tsv").open(encoding="utf-8", newline="") as index:
        return [row for row in csv.DictReader(index, delimiter="\t") if row["split"] == split]


def _is_lent_to_dev(row: dict[str, str]) -> bool:
    """Dev is too short to set a low rate of false accepts, and lacks some kinds of speech, such as children's."""
    speaker = row["speaker"] or row["path"]
    return row["path"].startswith("speech/train/") and zlib.crc32(speaker.encode()) % LENT_EVERY == 0


def negative_lists(
    corpus: Path, pattern: str, split: str, folder: Path, every: int = 1, *, lend: bool = False
) -> list[Path]:
    """Writes a list for each collection in a split, less the files whose transcript has the pattern.

    English speech with no transcript is left out too, since mining would find each take of the word in it.
    With `lend`, some of the train split's speakers count as dev.
    """
    says_word = re.compile(pattern, re.IGNORECASE)
    collections = defaultdict(list)
    with (corpus / "index.tsv").open(encoding="utf-8", newline="") as index:
        for row in csv.DictReader(index, delimiter="\t"):
            path, its_split = row["path"].replace(f"/{row['split']}/", "/"), row["split"]
            if lend and _is_lent_to_dev(row):
                its_split = "dev"
            kind = re.match(r"speech-commands(?=/[a-z])|(speech|words|wake)/[^/]+", path)
            may_say_it = says_word.search(row["text"]) or (row["language"] == "en" and not row["text"])
            if kind and its_split == split and not may_say_it:
                collections[kind[0].replace("/", "_")].append(f"{corpus / row['path']}\n")
    for name, lines in collections.items():
        kept = lines if name.startswith("wake") else lines[::every]
        (folder / f"{split}_{name}.txt").write_text("".join(kept), encoding="utf-8")
    return [folder / f"{split}_{name}.txt" for name in sorted(collections)]


def speech_lists(corpus: Path, pattern: str, split: str, folder: Path, *, lend: bool = False) -> list[Path]:
    lists = negative_lists(corpus, pattern, split, folder, lend=lend)
    return [path for path in lists if f"{split}_speech_" in path.name]


def _surroundings(corpus: Path) -> tuple[list[Path], list[Path]]:
    """The noise, and the rooms."""
    return [corpus / "noise" / "train", corpus / "music" / "train"], [corpus / "rooms" / "train"]


def without_words(corpus: Path, pattern: str, folder: Path, every: int = 1, *, lend: bool = False) -> Sources:
    """Training on the train split, with the threshold chosen on dev speech."""
    return Sources(
        [],
        negative_lists(corpus, pattern, "train", folder, every, lend=lend),
        speech_lists(corpus, pattern, "dev", folder, lend=lend),
        *_surroundings(corpus),
    )


def sources(corpus: Path, names: Sequence[str], folder: Path, every: int = 1, *, lend: bool = False) -> Sources:
    """`every` thins the negatives. Those that hold a word are left out, as "Alexander" is."""
    words = [
        WordSources(WORDS[name], [corpus / "wake" / name / "train"], [corpus / "wake" / name / "dev"]) for name in names
    ]
    pattern = "|".join(WORDS[name] for name in names)
    return replace(without_words(corpus, pattern, folder, every, lend=lend), words=words)


def stop_sources(corpus: Path, folder: Path) -> Sources:
    """Its takes are those of Speech Commands."""
    for split in ("train", "dev"):
        takes = (
            f"{corpus / x['path']}\n" for x in rows(corpus, split) if x["path"].startswith("speech-commands/stop/")
        )
        (folder / f"{split}_takes.txt").write_text("".join(takes), encoding="utf-8")
    word = WordSources("stop", [folder / "train_takes.txt"], [folder / "dev_takes.txt"])
    return replace(without_words(corpus, "(?<!:)stop", folder, lend=True), words=[word])


def train_options(sources: Sources) -> list[str]:
    """The options of `spikewake train` for all but the words."""
    folders = {"negatives": sources.negatives, "dev-negatives": sources.dev_negatives}
    folders |= {"noise": sources.noise, "rooms": sources.rooms}
    return ["--no-default-negatives", *(f"--{name}={path}" for name, paths in folders.items() for path in paths)]


def lay_out_default_negatives(corpus: Path, folder: Path) -> None:
    """Stands in for the download, with links to as much of the train split's LibriSpeech and Speech Commands."""
    train = rows(corpus, "train")
    speech = iter(row for row in train if "/librispeech/" in row["path"])
    words = [corpus / row["path"] for row in train if re.match("speech-commands/[a-z]", row["path"])]
    links = {f"words/{file.parent.name}/{file.name}": file for file in spread(words, DEFAULT_WORDS)}
    links |= {f"words/{NOISE_FOLDER}/{file.name}": file for file in corpus.glob("speech-commands/_*/*.wav")}
    for part, hours in DEFAULT_HOURS.items():
        transcripts = []
        while hours > 0 and (row := next(speech, None)):
            file, hours = corpus / row["path"], hours - float(row["seconds"]) / 3600
            links[f"{part}/{file.name}"] = file
            transcripts.append(f"{file.stem} {row['text']}\n")
        (folder / part).mkdir(parents=True, exist_ok=True)
        (folder / part / "all.trans.txt").write_text("".join(transcripts), encoding="utf-8")
    for name, file in links.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        with suppress(FileExistsError):
            (folder / name).symlink_to(file)


def multilingual_sources(corpus: Path, folder: Path) -> Sources:
    """Lays `folder` out as the recipe `multilingual` names its audio. The words come from the recipe.

    Its minimal pair 背景 is no negative: mining would weigh it far more than `batch.twins` does. AN4 chooses no
    threshold: it is nearly all spelled letters and numbers, which would alone set that of 北京.
    """
    for name in ("wake", "words"):
        (folder / name).symlink_to(corpus / name)
    sources = without_words(corpus, "computer|北京|خيارات|ar:options|^背景$", folder)
    others = (world := folder / "train_speech_commonvoice-world.txt").read_text(encoding="utf-8").splitlines(True)
    for tag in ("ar", "es", "ja"):
        own = [line for line in others if Path(line).name.startswith(f"{tag}_")]
        (folder / f"train_speech_{tag}.txt").write_text("".join(own), encoding="utf-8")
        others = [line for line in others if line not in own]
    world.write_text("".join(others), encoding="utf-8")
    negatives = [*sources.negatives, *sorted(folder.glob("train_speech_??.txt"))]
    return replace(
        sources, negatives=negatives, dev_negatives=[x for x in sources.dev_negatives if "an4" not in x.name]
    )


def trunk_sources(corpus: Path, texts: Mapping[Path, str], phones: Path, folder: Path) -> Sources:
    """All the training speech that has a transcript, and the single words, less every file that holds a test word.

    The speech is one list, so that each collection counts by its hours.
    """
    unheard = re.compile(NEVER_IN_A_TRUNK, re.IGNORECASE)
    speech = [
        file for file, text in texts.items() if file.is_relative_to(corpus / "speech") and not unheard.search(text)
    ]
    (listed := folder / "train_speech.txt").write_text("".join(f"{file}\n" for file in speech), encoding="utf-8")
    sources = Sources([], [listed], (), *_surroundings(corpus), phones).with_word_folders(
        corpus / "speech-commands", print
    )
    others = [
        WordSources(f"{takes.parts[-3]}:{takes.name}", [takes], [takes.parents[1] / "dev" / takes.name])
        for takes in sorted(corpus.glob("words/*/train/*"))
    ]
    return replace(sources, words=[word for word in (*sources.words, *others) if not unheard.search(word.text)])


def says_a_command(corpus: Path) -> str:
    """The pattern. A gloss, as in "ar:stop", is not what was said."""
    words = [word for word, files in read_word_folders(corpus / "speech-commands").train.items() if files]
    return rf"(?<!:)\b({'|'.join(words)})\b"


def command_sources(corpus: Path, folder: Path) -> Sources:
    return without_words(corpus, says_a_command(corpus), folder).with_word_folders(corpus / "speech-commands", print)
