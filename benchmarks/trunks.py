"""Compares trunks by both of their jobs, on dev: a top layer that learns four words, and a search over phones.

OMP_NUM_THREADS=1 python benchmarks/trunks.py CORPUS labels/ large typed

Every trunk is frozen, and gets the same short training and the same audio. Thresholds are set afterwards.
"""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import click
import corpus as lists
import numpy as np
import torch
from labels import PHONES, argument, texts
from runs import heading, line
from trunk_shapes import RECIPE

from spikewake.data.corpus import Loader, log_mel_of
from spikewake.data.gather import gather
from spikewake.data.phones import NO_PHONES
from spikewake.data.training_set import TrainingSet, splices_of
from spikewake.evaluate.conditions import STANDARD_CONDITIONS, Condition
from spikewake.evaluate.inputs import Inputs
from spikewake.evaluate.sources import read_recordings
from spikewake.evaluate.streams import Mixture
from spikewake.features.log_mel import features_of, measure_log_mel
from spikewake.files.listing import list_recordings
from spikewake.model import Card, Model
from spikewake.model.search import Search
from spikewake.network.dequantise import load_dense, load_encoder_and_layers
from spikewake.network.search import best_paths
from spikewake.recipe import Recipe
from spikewake.recipe.trunks import open_trunk
from spikewake.train.loop import optimise, quick_products
from spikewake.train.objective import word_scores
from spikewake.train.options import Options
from spikewake.train.processes import cores
from spikewake.train.trunk import load_trunk
from spikewake.trunk.network import TrunkNetwork
from spikewake.trunk.phrases import LONGEST
from spikewake.units import SAMPLE_RATE
from spikewake.word.trainer import Trainer

CONDITIONS = *STANDARD_CONDITIONS, Condition("drawn out", "at 0.55 times the tempo", tempo=0.55)
SHOWN = "clean", "room", "0 dB", "other talker", "drawn out"
TELEPHONE = {"operator": "operator", "think-engine": "think engine", "voyager": "voyager"}
TAKE_FRAMES, LEAD_FRAMES, SPEECH_FRAMES, ROWS_AT_ONCE = 420, 130, 3000, 32
FALSE_ACCEPTS = 5  # for each word, in the dev speech
Scorer = Callable[[torch.Tensor], torch.Tensor]  # features to each word's highest score, [rows, words]


class Judge:
    """Holds the dev takes in each condition, and the dev speech, as features."""

    def __init__(self, corpus: Path, speech: list[Path], loader: Loader, training_set: TrainingSet) -> None:
        self._front_end, self.takes = training_set.cache.front_end, {}
        sounds = [corpus / "noise" / "dev", corpus / "music" / "dev"]
        inputs = Inputs({}, negatives=speech, noise=sounds, rooms=[], reverb=[corpus / "rooms" / "dev"], talkers=[])
        environment = inputs.environment(0, with_talkers=True)
        for kind, words, conditions, mixes in (
            ("wake", lists.WORDS, CONDITIONS, 2),
            ("telephone", TELEPHONE, CONDITIONS[:1], 1),
        ):
            for folder, word in words.items():
                found = read_recordings(list_recordings(corpus / kind / folder / "dev") * mixes, word, lambda *_: None)
                rows = [list(map(self._row, environment.mixtures(x.takes[0], n[0], conditions))) for x, n in found]
                self.takes[word] = np.array(rows).swapaxes(0, 1)
        clips = loader.sounds(list(map(list_recordings, speech)), varied=False)
        frames = np.concatenate(list(log_mel_of(clips, training_set.cache)))
        self._speech = frames[: len(frames) // SPEECH_FRAMES * SPEECH_FRAMES].reshape(
            -1, SPEECH_FRAMES, frames.shape[1]
        )
        self.hours = self._speech[..., 0].size * self._front_end.hop / SAMPLE_RATE / 3600

    def _row(self, mixture: Mixture) -> np.ndarray:
        """From a little before the word until the last moment that counts as a hit."""
        first, last = max(mixture.word.start - LEAD_FRAMES * self._front_end.hop, 0), mixture.hit_window[1]
        log_mel = measure_log_mel(self._front_end, mixture.samples[first:last, 0])[:TAKE_FRAMES]
        return np.pad(log_mel, ((TAKE_FRAMES - len(log_mel), 0), (0, 0)), "edge")

    @torch.no_grad()
    def _peaks(self, scorer: Scorer, log_mel: np.ndarray) -> torch.Tensor:
        parts = np.array_split(log_mel, -(-len(log_mel) // ROWS_AT_ONCE))
        return torch.cat([scorer(torch.from_numpy(features_of(self._front_end, x))) for x in parts])

    def recall(self, scorer: Scorer, words: list[str]) -> dict[str, list[float]]:
        """Of each word in each condition, at the threshold that gives it FALSE_ACCEPTS."""
        thresholds = self._peaks(scorer, self._speech).topk(FALSE_ACCEPTS + 1, 0).values[-1]
        return {
            word: [100 * float((self._peaks(scorer, x)[:, n] > thresholds[n]).float().mean()) for x in self.takes[word]]
            for n, word in enumerate(words)
        }


def typed(trunk: Model, words: list[str]) -> Scorer:
    network = TrunkNetwork(Recipe.of_card(trunk.card), 1, 1).eval()
    load_encoder_and_layers(network, trunk)
    load_dense(network.search.tables, trunk.readout.tables)
    chains = Model.from_text(words).readout.chains
    phones = np.array([list(chain.phones.ljust(LONGEST, b"\0")) for chain in chains])
    of_word = [[n for n, chain in enumerate(chains) if chain.word == word] for word in range(len(words))]

    def scorer(features: torch.Tensor) -> torch.Tensor:
        scores = best_paths(network.search.tables(network(features)[0].activity[-1].values), phones)
        return torch.stack([scores[:, own].amax(1) for own in of_word], 1)

    return scorer


def trained(base: Recipe, trunk: str, training_set: TrainingSet, steps: int) -> Scorer:
    table = Recipe.load("large").model_dump(exclude={"layers": True, "encoder": True, "trunk": {"layers", "frozen"}})
    *lower, top = (table := Recipe.from_table(table | {"trunk": {"model": trunk}}).model_dump())["layers"]
    recipe = Recipe.from_table(table | {"layers": [*lower, top | {"width": 96}]}).changed(
        batch={"words": 20},
        augment=base.augment.model_dump(include={"echo", "drawn_out"}),
        training={"steps": steps, "mining_rounds": 3, "mining_hours": 4},
    )
    splices = splices_of(training_set.words, recipe, training_set.cache)
    card = Card(list(lists.WORDS.values()), ["en"] * len(lists.WORDS))
    learner = Trainer(recipe, load_trunk(recipe), replace(training_set, splices=splices), card, torch.device("cpu"))
    optimise(learner, None, print)
    network = learner.network.eval()
    return lambda features: word_scores(network(features)[0].logits, recipe.trigger.hold).amax(1)


def cells(recall: dict[str, list[float]]) -> list[str]:
    wake, names = [recall[word] for word in lists.WORDS.values()], [condition.name for condition in CONDITIONS]
    means = [fmean(x[: len(STANDARD_CONDITIONS)]) for x in wake]
    shown = [fmean(x[names.index(name)] for x in wake) for name in SHOWN]
    calls = [recall[word][0] for word in TELEPHONE.values() if word in recall]
    return [*(f"{x:.1f}" for x in (fmean(means), *means, *shown)), f"{fmean(calls):.1f}" if calls else ""]


@click.command(help=__doc__)
@lists.argument
@argument
@click.argument("trunks", metavar="TRUNK...", nargs=-1, required=True)
@click.option("--steps", type=click.IntRange(1), default=2000, show_default=True, help="Of each training.")
def main(corpus: Path, labels: Path, trunks: tuple[str, ...], steps: int) -> None:
    base, wake, every = Recipe.load(RECIPE), list(lists.WORDS.values()), [*lists.WORDS.values(), *TELEPHONE.values()]
    with tempfile.TemporaryDirectory() as folder, Options().run() as run, quick_products():
        sources = lists.trunk_sources(corpus, texts(corpus, labels), labels / PHONES, Path(folder))
        for_phones = gather(sources, base, run.cache, cores(), run.say)
        loader = Loader(for_phones.cache, Recipe.load("large"), for_phones.files.rooms, cores(), lambda *_: None)
        takes = [loader.words([list_recordings(corpus / "wake" / x / "train")], varied=True) for x in lists.WORDS]
        singles = np.concatenate(for_phones.words)
        singles["group"] = 1
        negatives = np.concatenate([for_phones.negatives, singles])
        for_words = replace(for_phones, words=takes, negatives=negatives, phones=NO_PHONES)
        judge = Judge(corpus, lists.speech_lists(corpus, "|".join(every), "dev", Path(folder)), loader, for_phones)
        print(
            f"{FALSE_ACCEPTS} false accepts a word in {judge.hours:.1f} hours; takes:",
            *(x.shape[1] for x in judge.takes.values()),
        )
        print(heading("Trunk", "Words", "Mean of 13", *wake, *SHOWN, "Telephone"))
        for trunk in trunks:
            name = f"`{Path(trunk).stem}`"
            print(line(name, "trained", *cells(judge.recall(trained(base, trunk, for_words, steps), wake))), flush=True)
            if isinstance((model := open_trunk(trunk)).readout, Search):
                print(line(name, "typed", *cells(judge.recall(typed(model, every), every))), flush=True)


if __name__ == "__main__":
    main()
