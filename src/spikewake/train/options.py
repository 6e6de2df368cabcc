"""What every way of training takes."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from spikewake.data.sources import Sources, WordSources
from spikewake.errors import TrainingError
from spikewake.model import Model, Size, load_models
from spikewake.model.words import checked_word
from spikewake.progress import Progress, reporting_to
from spikewake.train import processes
from spikewake.train.output import Output
from spikewake.train.run import Run

FilePath = str | os.PathLike[str]
Folders = FilePath | Iterable[FilePath]
Strings = str | Iterable[str]


def paths_of(folders: Folders) -> list[Path]:
    return [Path(folders)] if isinstance(folders, str | os.PathLike) else [Path(folder) for folder in folders]


def word_of(word: str) -> str:
    try:
        return checked_word(word)
    except ValueError as fault:
        raise TrainingError(str(fault)) from None


def texts_of(texts: Strings) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def model_of(source: Model | FilePath, size: Size | None) -> Model:
    [model] = load_models({"": source}, size).values()
    return model


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keyword arguments that all the training functions share.

    Audio is given as a folder, a file, a `.txt` list of files, or a list of any of those.

    Attributes:
        negatives: Speech and other audio without the word.
        default_negatives: A word also learns from the default negatives, if they have been downloaded.
        dev_negatives: Audio that chooses the threshold. By default, a share of `negatives`.
        noise: Noise and music to mix in.
        rooms: Room impulse responses.
        phones: A file that says where each speech sound lies in some of the recordings.
        screen: Leave out takes that are not the word, and the word among the negatives.
        out: The model file to write. A checkpoint is kept beside it, from which the same call resumes.
            Without it, only the cache is written.
        force: Replace `out` if it exists. A failed training never does.
        keep_checkpoint: Keep the float weights beside `out`.
        device: "cpu" or "cuda".
        cache: Where features, voices and synthetic speech are kept. By default `$SPIKEWAKE_CACHE`, or else
            the user's cache folder.
        progress: Called with each `Progress`. Without it, nothing is reported.
        confirm: Called with a question before the default negatives are downloaded, and returns whether to.
            Without it, they are used only if they are there already.
    """

    negatives: Folders = ()
    default_negatives: bool = True
    dev_negatives: Folders = ()
    noise: Folders = ()
    rooms: Folders = ()
    phones: FilePath | None = None
    screen: bool = True
    out: FilePath | None = None
    force: bool = False
    keep_checkpoint: bool = False
    device: str = "cpu"
    cache: FilePath | None = None
    progress: Callable[[Progress], object] | None = None
    confirm: Callable[[str], bool] | None = None

    def sources(self, *words: WordSources) -> Sources:
        audio = map(paths_of, (self.negatives, self.dev_negatives, self.noise, self.rooms))
        negatives, dev_negatives, noise, rooms = audio
        return Sources(words, negatives, dev_negatives, noise, rooms, Path(self.phones) if self.phones else None)

    @contextmanager
    def run(self) -> Iterator[Run]:
        """Refuses an output or a device that cannot be used, before any work."""
        output = Output(Path(self.out), self.force) if self.out else None
        cache = Path(self.cache or os.environ.get("SPIKEWAKE_CACHE") or platformdirs.user_cache_path("spikewake"))
        with reporting_to(self.progress) as say, processes.joined(self.device) as device:
            confirm = self.confirm if processes.count() == 1 else None
            yield Run(cache, say, output, device, self.keep_checkpoint, self.screen, self.default_negatives, confirm)
