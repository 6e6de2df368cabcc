"""Measures a model on folders of recordings."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from spikewake.detector import FLUSH_SAMPLES
from spikewake.errors import AudioError, ModelError
from spikewake.evaluate.conditions import Condition, in_noise
from spikewake.evaluate.inputs import Inputs
from spikewake.evaluate.results import AS_RECORDED, ConditionResult, Result, TakeClip, WordResult
from spikewake.evaluate.scoring import NegativeScorer, Outcome, RecordingScorer, TakeScorer
from spikewake.evaluate.sources import Skip, Take, UncountedTakesError, read_recordings
from spikewake.evaluate.streams import LEAD_IN_SAMPLES, Environment
from spikewake.model import Model, Threshold
from spikewake.model.words import with_languages
from spikewake.units import SAMPLE_RATE

SNRS_DB = (None, 20, 10, 5, 0, -5)


def measure(
    model: Model,
    positives: Mapping[str, Sequence[Path]],
    negatives: Sequence[Path],
    noise: Sequence[Path] = (),
    rooms: Sequence[Path] = (),
    *,
    talkers: Sequence[Path] = (),
    reverb: Sequence[Path] = (),
    threshold: Threshold = None,
    snrs_db: Sequence[float | None] = SNRS_DB,
    conditions: Sequence[Condition] = (),
    as_recorded: bool = False,
    mixes: int = 1,
    seed: int = 0,
    clips: int = 0,
    progress: bool = False,
) -> Result:
    """Runs `model` on one stream for each word and condition, and on one stream of all the negatives.

    `positives` maps words of the model to folders of their takes; the other audio comes as lists of folders. All of
    it is heard through the `rooms`, and only a reverberant condition through `reverb`. `talkers` is speech for the
    conditions that need it, which else comes from the negatives. `threshold` is a sensitivity or a score.
    There is a condition for each of `snrs_db`, where None is clean, and then come the other `conditions`.
    Each take comes `mixes` times, with other noise and rooms.
    `as_recorded` adds a first condition, in which each file is heard as `detect` hears it.
    The result holds no audio unless `clips` asks for that many of the weakest takes and of the worst negatives.
    """
    if unknown := [word for word in positives if word not in model.card.words]:
        raise ModelError(f'the model does not know "{unknown[0]}"; its words are: {with_languages(model.card)}')
    threshold_q8 = model.threshold_q8_for(threshold)
    inputs = Inputs(positives, negatives=negatives, noise=noise, rooms=rooms, reverb=reverb, talkers=talkers)
    wanted = list({each.name: each for each in (*map(in_noise, snrs_db), *conditions)}.values())
    environment = inputs.environment(seed, with_talkers=any(each.needs_talkers for each in wanted))
    possible = [each for each in wanted if environment.talkers or not each.needs_talkers]

    def shown(paths: Sequence[Path], label: str) -> Iterable[Path]:
        return tqdm(paths, label, leave=False, unit="file", disable=None if progress else True)

    tests = {}
    for word, paths in inputs.takes.items():
        index = model.card.words.index(word)
        tests[word] = _RecallTest(model, threshold_q8, index, possible, as_recorded, environment, clips)
        tests[word].run(shown(paths * mixes, "positives"), inputs.skip)
        inputs.require(tests[word].takes, "positives", paths)

    scorer = NegativeScorer(model, threshold_q8, [test.word for test in tests.values()], clips)
    scorer.hear_all(environment.without_word(shown(inputs["negatives"], "negatives"), inputs.skip))
    inputs.require(scorer.samples, "negatives", inputs["negatives"])
    work, asleep = scorer.work_per_second(), scorer.share_asleep()
    found = scorer.finish(environment.hiss(FLUSH_SAMPLES))

    warnings = inputs.warnings(model)
    if left_out := [each.name for each in wanted if each not in possible]:
        warnings.append(f"The negatives hold no speech, so these conditions need --talkers: {', '.join(left_out)}.")
    return Result(
        threshold_q8,
        model.trigger.threshold_q8,
        model.sensitivities,
        {
            word: WordResult(
                model.card.languages[test.word],
                test.takes,
                test.results(),
                found[test.word],
                test.weakest,
                test.strongest,
                len(test.uncounted),
            )
            for word, test in tests.items()
        },
        hours=scorer.samples / SAMPLE_RATE / 3600,
        speech_hours=scorer.speech_hours,
        with_speech_hours=scorer.with_speech_hours(),
        work_per_second=work,
        asleep=asleep,
        noise_files=len(inputs.usable("noise")),
        rooms=len(environment.rooms),
        reverb_files=len(environment.reverb),
        talker_files=len(inputs.usable("talkers")),
        skipped=inputs.skipped,
        warnings=warnings,
    )


@dataclass
class _RecallTest:
    """One word's takes, through a stream for each condition."""

    model: Model
    threshold_q8: int
    word: int
    conditions: Sequence[Condition]
    as_recorded: bool
    environment: Environment
    clips: int

    def __post_init__(self) -> None:
        lead_in = self.environment.hiss(LEAD_IN_SAMPLES)
        self._scorers = [
            TakeScorer(self.model, self.threshold_q8, self.word, each, lead_in) for each in self.conditions
        ]
        self._recorded = RecordingScorer(self.model, self.threshold_q8, self.word) if self.as_recorded else None
        self.takes: list[Path] = []
        self.uncounted: set[Path] = set()
        self._is_located: list[bool] = []
        self.weakest: list[TakeClip] = []
        self.strongest: TakeClip | None = None

    def run(self, files: Iterable[Path], skip: Skip) -> None:
        def skipped(path: Path, fault: AudioError) -> None:
            skip(path, fault)
            if isinstance(fault, UncountedTakesError):
                self.uncounted.add(path)

        for recording, numbers in read_recordings(files, self.model.card.words[self.word], skipped):
            outcomes = self._recorded.hear(recording) if self._recorded else [None] * len(recording.takes)
            for take, number, outcome in zip(recording.takes, numbers, outcomes, strict=True):
                self._hear(take, number, outcome)

    def _hear(self, take: Take, number: int, recorded: Outcome | None) -> None:
        self.takes.append(take.path)
        self._is_located.append(take.is_located)
        mixtures, microphones = (
            self.environment.mixtures(take, number, self.conditions),
            self.model.front_end.microphones,
        )
        place, versions = (take.path, (take.start + take.word.start) / SAMPLE_RATE), []
        for condition, scorer, mixture in zip(self.conditions, self._scorers, mixtures, strict=True):
            outcome, samples = scorer.hear(mixture), mixture.samples[:, :microphones]
            versions.append(TakeClip(*place, condition, outcome.peak_q8, outcome.heard, samples, mixture.word))
        if recorded and not recorded.heard:
            samples = take.samples[:, :microphones].copy()  # or it would keep the whole file in memory
            versions.append(TakeClip(*place, None, recorded.peak_q8, False, samples, take.word))
        if self.clips:
            self.weakest = heapq.nsmallest(self.clips, [*self.weakest, min(versions, key=self._rank)], key=self._rank)
            self.strongest = max(self.strongest or versions[0], versions[0], key=self._rank)

    def _rank(self, clip: TakeClip) -> tuple[bool, int, int]:
        """A miss is worse than any hit, and the earlier its condition comes, the worse it is."""
        place = self.conditions.index(clip.condition) if clip.condition else -1
        return clip.heard, 0 if clip.heard else place, clip.peak_q8

    def results(self) -> dict[str, ConditionResult]:
        first = {AS_RECORDED: self._recorded.result(self._is_located)} if self._recorded else {}
        return first | {
            each.name: scorer.result(self._is_located)
            for each, scorer in zip(self.conditions, self._scorers, strict=True)
        }
