"""Measures the field design's claims on the recipe `field`, with runs on "alexa", and prints Markdown tables.

OMP_NUM_THREADS=1 python benchmarks/field.py CORPUS WORK

WORK keeps the models, so the command can be stopped and resumed.
"""

from dataclasses import replace
from pathlib import Path

import click
import corpus as lists
import numpy as np
import platformdirs
import torch
from ablation import faint_noise_figures, file_of, join
from runs import heading, line

from spikewake import Model
from spikewake.data.gather import gather
from spikewake.evaluate.measure import measure
from spikewake.evaluate.rates import threshold_for
from spikewake.evaluate.results import WordResult
from spikewake.model import Card
from spikewake.model.stages import Silence
from spikewake.recipe import Recipe
from spikewake.word.trainer import Trainer

WORD = "alexa"
EVERY_NTH_NEGATIVE = 4
PER_HOUR = 2.0  # the speech is too short to fix the threshold for a lower rate
SNRS_DB = None, 10, 0
CONFIDENCE_Q8 = round(256 * np.log(0.72 / 0.28))
MINED, UNMINED = "As shipped: mel, a count over 0.5 s", "No mining"
ROWS = {
    MINED: {},
    "The rate over a clip of 1 s": {"readout": {"window": 25}},
    "The last step alone": {"readout": {"window": 1}},
    "Gammatone": {"front_end": {"filters": "gammatone"}},
    "MFCC": {"encoder": {"cepstra": 24}},
    UNMINED: {"training": {"mining_rounds": 0}},
}


def model_of(name: str, corpus: Path, work: Path, cache: Path) -> Model:
    if not (path := file_of(work, name, ".model")).exists():
        recipe = Recipe.load("field").changed(**ROWS[name])
        sources = lists.sources(corpus, [WORD], work, EVERY_NTH_NEGATIVE)
        # Other words' takes are not thinned, and would outweigh the speech.
        negatives = [listed for listed in sources.negatives if "_wake_" not in listed.name]
        sources = replace(sources, negatives=negatives, dev_negatives=[work / "noise.wav"])
        training_set = gather(sources, recipe, cache, 1, lambda _: None)
        trainer = Trainer(recipe, None, training_set, Card([WORD], ["en"]), torch.device("cpu"))
        while trainer.steps_done < trainer.steps:
            trainer.step()
        trainer.model().save(path)
    return Model.load(path)


def measured(model: Model, corpus: Path, work: Path) -> tuple[WordResult, float]:
    """The word's figures, and the hours of speech."""
    takes, noise = {WORD: [corpus / "wake" / WORD / "dev"]}, [corpus / "noise" / "dev", corpus / "music" / "dev"]
    result = measure(model, takes, [work / "speech"], noise, snrs_db=SNRS_DB, mixes=3)
    return result.words[WORD], result.hours


def recalls(word: WordResult, threshold_q8: int) -> list[str]:
    return [f"{100 * x.hits_at(threshold_q8) / len(word.takes):.0f}" for x in word.conditions.values()]


@click.command(help=__doc__)
@lists.argument
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@click.option("--cache", type=Path, envvar="SPIKEWAKE_CACHE", default=platformdirs.user_cache_path("spikewake"))
def main(corpus: Path, work: Path, cache: Path) -> None:
    (work / "speech").mkdir(parents=True, exist_ok=True)
    for path in lists.speech_lists(corpus, WORD, "dev", work):
        join([path], work / "speech" / f"{path.stem}.wav")
    join([corpus / "noise" / "dev", corpus / "music" / "dev"], work / "noise.wav")

    print(heading("Variant", "Clean", "10 dB", "0 dB"))
    for name in ROWS:
        word, hours = measured(model_of(name, corpus, work, cache), corpus, work)
        print(line(name, *recalls(word, threshold_for(word.negatives.peaks_q8, hours, PER_HOUR))), flush=True)

    print(heading("Trigger", "Clean", "10 dB", "0 dB", "False accepts in speech", "In faint noise", "Muted there"))
    unmined, mined = (model_of(name, corpus, work, cache) for name in (UNMINED, MINED))
    unmuted = replace(unmined, silence=Silence())
    bare = replace(unmuted, trigger=replace(unmined.trigger, hold=1))
    for name, model, threshold_q8 in [
        ("A bare threshold of 0.5", bare, 0),
        ("0.72, held for five frames", unmuted, CONFIDENCE_Q8),
        ("With silence suppression", unmined, CONFIDENCE_Q8),
        ("With mining too", mined, CONFIDENCE_Q8),
    ]:
        (word, hours), (faint, muted) = measured(model, corpus, work), faint_noise_figures(model, threshold_q8, work)
        false_accepts = (word.negatives.peaks_q8 >= threshold_q8).sum()
        print(line(name, *recalls(word, threshold_q8), false_accepts, faint, f"{muted:.0%}"), flush=True)
    print(f"\nRecall in % of {len(word.takes)} takes a condition. The speech lasts {hours:.1f} hours.")


if __name__ == "__main__":
    main()
