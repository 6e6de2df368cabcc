"""Measures a model on folders of recordings."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from spikewake.augment.waveforms import read_room
from spikewake.detector import FLUSH_SAMPLES, checked_threshold
from spikewake.errors import AudioError, ModelError
from spikewake.evaluate.results import AS_RECORDED, Condition, Result, TakeClip, WordResult, condition_name
from spikewake.evaluate.scoring import NegativeScorer, Outcome, RecordingScorer, TakeScorer
from spikewake.evaluate.sources import Skip, Take, read_noise, read_recording, usable_rooms
from spikewake.evaluate.streams import Surroundings
from spikewake.files.fingerprints import fingerprint_of, unpack_fingerprints
from spikewake.files.listing import list_recordings
from spikewake.model import Model, score_to_q8
from spikewake.model.words import with_languages
from spikewake.units import SAMPLE_RATE

SNRS_DB = (None, 20, 10, 5, 0, -5)
LEAD_IN_SAMPLES = 2 * SAMPLE_RATE


def measure(
    model: Model,
    positives: Mapping[str, Sequence[Path]],
    negatives: Sequence[Path],
    noise: Sequence[Path] = (),
    rooms: Sequence[Path] = (),
    *,
    threshold: float | None = None,
    snrs_db: Sequence[float | None] = SNRS_DB,
    as_recorded: bool = False,
    mixes: int = 1,
    seed: int = 0,
    clips: int = 0,
    progress: bool = False,
) -> Result:
    """Runs `model` on one stream for each word and SNR, and on one stream of all the negatives.

    `positives` maps words of the model to folders of their takes; the other three are lists of folders. `threshold`
    replaces the model's. In `snrs_db`, None is clean. Each take comes `mixes` times, with other noise and rooms.
    `as_recorded` adds a first condition, in which each file is heard as `detect` hears it.
    The result holds no audio unless `clips` asks for that many of the weakest takes and of the worst negatives.
    """
    if unknown := [word for word in positives if word not in model.card.words]:
        raise ModelError(f'the model does not know "{unknown[0]}"; its words are: {with_languages(model.card)}')
    threshold = checked_threshold(threshold)
    threshold_q8 = model.trigger.threshold_q8 if threshold is None else score_to_q8(threshold)
    take_files = {word: _files_in(folders) for word, folders in positives.items()}
    files = {
        "positives": list(itertools.chain(*take_files.values())),
        "negatives": _files_in(negatives),
        "noise": _files_in(noise),
        "rooms": _files_in(rooms),
    }
    skipped: dict[Path, str] = {}
    left_out = [note for role in ("negatives", "noise") for note in _leave_out_positives(files, role)]

    def skip(path: Path, fault: AudioError) -> None:
        skipped[path] = str(fault)

    def need(usable: object, role: str, candidates: Sequence[Path]) -> None:
        if not usable:
            reason = f" ({skipped[candidates[0]]})" if candidates else ""
            raise AudioError(f"none of the {len(candidates)} file(s) of the {role} can be used{reason}")

    def shown(paths: Sequence[Path], label: str) -> Iterable[Path]:
        return tqdm(paths, label, leave=False, unit="file", disable=None if progress else True)

    surroundings = Surroundings(read_noise(files["noise"], seed, skip), usable_rooms(files["rooms"], skip), seed)
    need(surroundings.noise or not noise, "noise", files["noise"])
    need(surroundings.rooms or not rooms, "rooms", files["rooms"])

    trials = {}
    for word, paths in take_files.items():
        trials[word] = _Trial(
            model, threshold_q8, model.card.words.index(word), snrs_db, as_recorded, surroundings, clips
        )
        trials[word].run(shown([*paths] * mixes, "positives"), skip)
        need(trials[word].takes, "positives", paths)

    scorer = NegativeScorer(model, threshold_q8, [trial.word for trial in trials.values()], clips)
    for piece in surroundings.without_word(shown(files["negatives"], "negatives"), skip):
        scorer.hear(piece)
    need(scorer.samples, "negatives", files["negatives"])
    work, asleep = scorer.work_per_second(), scorer.share_asleep()
    found = scorer.finish(surroundings.hiss(FLUSH_SAMPLES))

    used = {role: [path for path in paths if path not in skipped] for role, paths in files.items()}
    return Result(
        threshold_q8,
        model.trigger.threshold_q8,
        {
            word: WordResult(
                model.card.languages[trial.word],
                trial.takes,
                trial.conditions(),
                found[trial.word],
                trial.weakest,
                trial.strongest,
            )
            for word, trial in trials.items()
        },
        hours=scorer.samples / SAMPLE_RATE / 3600,
        work_per_second=work,
        asleep=asleep,
        noise_files=len(used["noise"]),
        rooms=len(surroundings.rooms),
        skipped=skipped,
        warnings=left_out + _warnings(model, used),
    )


@dataclass
class _Trial:
    """One word's takes, through a stream for each SNR."""

    model: Model
    threshold_q8: int
    word: int
    snrs_db: Sequence[float | None]
    as_recorded: bool
    surroundings: Surroundings
    clips: int

    def __post_init__(self) -> None:
        lead_in = self.surroundings.hiss(LEAD_IN_SAMPLES)
        self._scorers = [TakeScorer(self.model, self.threshold_q8, self.word, snr, lead_in) for snr in self.snrs_db]
        self._recorded = RecordingScorer(self.model, self.threshold_q8, self.word) if self.as_recorded else None
        self.takes: list[Path] = []
        self.weakest: list[TakeClip] = []
        self.strongest: TakeClip | None = None

    def run(self, files: Iterable[Path], skip: Skip) -> None:
        numbers = itertools.count()
        for path in files:
            try:
                recording = read_recording(path, self.model.card.words[self.word])
            except AudioError as fault:
                skip(path, fault)
                next(numbers)  # so that damage to one file does not change the noise of the others
                continue
            outcomes = self._recorded.hear(recording) if self._recorded else [None] * len(recording.takes)
            for take, outcome in zip(recording.takes, outcomes, strict=True):
                self._hear(take, next(numbers), outcome)

    def _hear(self, take: Take, number: int, recorded: Outcome | None) -> None:
        self.takes.append(take.path)
        scene, microphones = self.surroundings.scene(take, number), self.model.front_end.microphones
        place, versions = (take.path, (take.start + take.word.start) / SAMPLE_RATE), []
        for scorer in self._scorers:
            samples = scene.mix(scorer.snr_db)[:, :microphones]
            outcome = scorer.hear(samples, scene.word)
            versions.append(TakeClip(*place, scorer.snr_db, outcome.peak_q8, outcome.heard, samples, scene.word))
        if recorded and not recorded.heard:
            samples = take.samples[:, :microphones].copy()  # or it would keep the whole file in memory
            versions.append(TakeClip(*place, None, recorded.peak_q8, False, samples, take.word, is_as_recorded=True))
        if self.clips:
            self.weakest = heapq.nsmallest(self.clips, [*self.weakest, min(versions, key=_merit)], key=_merit)
            self.strongest = max(self.strongest or versions[0], versions[0], key=_merit)

    def conditions(self) -> dict[str, Condition]:
        first = {AS_RECORDED: self._recorded.result()} if self._recorded else {}
        return first | {condition_name(scorer.snr_db): scorer.result() for scorer in self._scorers}


def _merit(clip: TakeClip) -> tuple[bool, bool, float, int]:
    """A miss is worse than any hit, and the less was done to the take, the worse it is."""
    noise_db = -math.inf if clip.snr_db is None else -clip.snr_db
    return clip.heard, not clip.is_as_recorded, 0 if clip.heard else noise_db, clip.peak_q8


def _leave_out_positives(files: dict[str, list[Path]], role: str) -> Iterator[str]:
    """Takes them out of the files of this role, and says so."""
    takes = {path.resolve() for path in files["positives"]}
    if both := [path for path in files[role] if path.resolve() in takes]:
        files[role] = [path for path in files[role] if path.resolve() not in takes]
        if not files[role]:
            raise AudioError(f"every file of the {role} is also one of the positives")
        yield f"{len(both)} file(s) of the {role}, such as {both[0]}, are also positives, and count only as those."


def _files_in(folders: Sequence[Path]) -> list[Path]:
    """Each file once, even if the folders overlap."""
    return list({path.resolve(): path for folder in folders for path in list_recordings(folder)}.values())


def seen_in_training(model: Model, role: str, paths: Sequence[Path]) -> Iterator[str]:
    """A warning, if the model's marks show that it learned from some of these files."""
    fingerprints = unpack_fingerprints(model.card.trained_on)
    if fingerprints and (known := [path for path in paths if _is_marked(path, fingerprints)]):
        yield (
            f"The model was trained on at least {len(known)} of the {len(paths)} file(s) of the {role}, "
            f"such as {known[0]}, so these figures flatter it."
        )


def _warnings(model: Model, files: Mapping[str, Sequence[Path]]) -> list[str]:
    warnings = [warning for role, paths in files.items() for warning in seen_in_training(model, role, paths)]
    if len(files["rooms"]) == 1:
        warnings.append("There is only one room response, so the word and the noise come from the same place.")
    if model.front_end.microphones > 1 and (mono := [path for path in files["rooms"] if len(read_room(path)) == 1]):
        warnings.append(f"{len(mono)} room response(s), such as {mono[0]}, have one channel for both microphones.")
    return warnings


def _is_marked(path: Path, fingerprints: set[bytes]) -> bool:
    try:
        return fingerprint_of(path) in fingerprints
    except OSError:  # noise that was not drawn has never been opened
        return False
