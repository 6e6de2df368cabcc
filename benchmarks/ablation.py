"""Measures each of the field design's measures on the dev split, with and without, and prints Markdown tables.

python benchmarks/ablation.py CORPUS WORK

Every row is one model for all four words. WORK keeps the models and results, so the command can be stopped and resumed.
"""

import json
import multiprocessing
import wave
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import click
import corpus as lists
import numpy as np
import platformdirs
import torch

from spikewake import Model
from spikewake.audio.pieces import loudest_channel, read_pieces
from spikewake.data.gather import gather
from spikewake.evaluate.measure import measure
from spikewake.evaluate.rates import threshold_for
from spikewake.files.listing import list_recordings
from spikewake.model import NO_SCORE_Q8, STEP, Card
from spikewake.model.stages import Sleep
from spikewake.recipe import Recipe
from spikewake.train.processes import cores
from spikewake.train.quantise import silence_stage, trigger_stage
from spikewake.train.trunk import load_trunk
from spikewake.word.calibrate import with_thresholds
from spikewake.word.trainer import Trainer

# A trunk fits only its own front end and encoder, so every row learns from nothing, with milder changes to its takes.
PLAIN = {"layers": [{"width": 80}, {}, {}], "trigger": {"hold": 1}}
SHORT = {
    "training": {"steps": 3000, "mining_rounds": 4, "mining_hours": 4, "answer_ms": (-50, 200)},
    "batch": {"seconds": 2.1},
    "augment": {"hiss_dbfs": (-85, -58), "level_dbfs": (-52, -12), "tempo": 0.15, "warp_bands": 1.1, "colour_db": 2.5}
    | {
        "speech_before": 0.3,
        "gap_ms": (30, 350),
        "spliced": 0,
        "noise": 0.7,
        "snr_db": (-6, 20),
        "babble": 0.1,
        "babble_db": (6, 30),
    }
    | {"speech_after": 0.15, "formants": (1, 1), "distorted": 0, "band_limited": 0, "processed": 0, "cold_start": 0},
}
EVERY_NTH_NEGATIVE = 4
PER_HOUR = 2.0  # for each word; the dev speech is too short to fix the threshold for a lower rate
SNRS_DB = None, 10, 0, -5
FAINT_GAIN, HISS = 10 ** (-30 / 20), 32768 * 10 ** (-65 / 20)
NORMALISED = {"floor_subtracted": 1}
ROOMS = {"rooms": 1}
SMOOTHING = {"trigger": {"smoothing_ms": 60, "hold": 2}}


@dataclass(frozen=True)
class Row:
    changes: dict = field(default_factory=dict)
    weights_of: str = ""  # another row, if the changes need no training
    in_rooms: bool = False


ROWS = {
    "Default": Row(),
    "Default, seed 1": Row({"training": {"seed": 1}}),
    "Default, seed 2": Row({"training": {"seed": 2}}),
    "Mel, sub-band normalised": Row({"front_end": NORMALISED}),
    "Gammatone": Row({"front_end": {"filters": "gammatone"}}),
    "MFCC": Row({"encoder": {"cepstra": 24}}),
    "Threshold encoder": Row({"front_end": NORMALISED, "encoder": {"kind": "threshold", "coarse_db": 9}}),
    "Gammatone, sub-band normalised": Row({"front_end": {"filters": "gammatone", **NORMALISED}}),
    "CTC": Row({"training": {"loss": "ctc"}}),
    "Two stages": Row({"listener": {"layers": [{"width": 16}] * 3, "wakes_per_hour": 400}}),
    "In rooms, one microphone": Row({"augment": ROOMS}, in_rooms=True),
    "In rooms, two microphones": Row({"augment": ROOMS, "front_end": {"microphones": 2}}, in_rooms=True),
    "CTC, smoothed": Row(SMOOTHING, weights_of="CTC"),
    "Default, smoothed": Row(SMOOTHING, weights_of="Default"),
    "Silence suppression": Row({"silence": {"mute_after_s": 0.5}}, weights_of="Default"),
    "Soft reset": Row({"silence": {"reset_every_s": 3}}, weights_of="Default"),
}


def recipe_of(row: Row) -> Recipe:
    return Recipe.from_table(PLAIN).changed(**SHORT).changed(**row.changes)


def file_of(work: Path, name: str, suffix: str) -> Path:
    return work / ("-".join("".join(c if c.isalnum() else " " for c in name).lower().split()) + suffix)


def join(sources: list[Path], target: Path) -> None:
    """One WAV, which is much faster to read for every row than thousands of compressed files."""
    if target.exists():
        return
    with wave.open(str(unfinished := target.with_suffix(".partial")), "wb") as out:
        out.setparams((1, 2, 16000, 0, "NONE", ""))
        for path in (path for source in sources for path in list_recordings(source)):
            for piece in read_pieces(path):
                out.writeframes(loudest_channel(piece).tobytes())
    unfinished.replace(target)


def model_of(name: str, corpus: Path, work: Path, cache: Path) -> Model:
    row, path = ROWS[name], file_of(work, name, ".model")
    recipe = recipe_of(row)
    if row.weights_of:
        trained = model_of(row.weights_of, corpus, work, cache)
        return replace(trained, trigger=trigger_stage(recipe), silence=silence_stage(recipe))
    if not path.exists():
        (folder := file_of(work, name, "")).mkdir(exist_ok=True)
        sources = lists.sources(corpus, list(lists.WORDS), folder, EVERY_NTH_NEGATIVE)
        training_set = gather(replace(sources, dev_negatives=[work / "speech"]), recipe, cache, 1, lambda _: None)
        trainer = Trainer(
            recipe, load_trunk(recipe), training_set, Card(list(lists.WORDS.values()), ["en"] * 4), torch.device("cpu")
        )
        while trainer.steps_done < recipe.training.steps:
            trainer.step()
        with_thresholds(trainer.model(), recipe, training_set, 1).save(path)
    return Model.load(path)


def faint_noise_figures(model: Model, threshold_q8: int, work: Path) -> tuple[int, float]:
    """False accepts and the share of steps with no score, in the noise and music, turned down by 30 dB, over hiss."""
    noise = np.concatenate([piece[0] for piece in read_pieces(work / "noise.wav")])
    faint = np.round(FAINT_GAIN * noise + np.random.default_rng(0).normal(0, HISS, len(noise))).astype(np.int16)
    (stream := model.stream()).set_threshold(threshold_q8)
    steps = np.frombuffer(stream.process(np.repeat(faint, model.front_end.microphones)), STEP)
    return int(steps["fired"].sum()), float((steps["score_q8"] == NO_SCORE_Q8).mean())


def figures_of(name: str, corpus: Path, work: Path, cache: Path) -> dict:
    if (path := file_of(work, name, ".json")).exists():
        return json.loads(path.read_text())
    torch.set_num_threads(1)
    model, rooms = model_of(name, corpus, work, cache), [corpus / "rooms" / "dev"] if ROWS[name].in_rooms else []
    model = replace(model, sleep=Sleep())  # or the gate would hide what a measure for silence does
    positives = {word: [corpus / "wake" / folder / "dev"] for folder, word in lists.WORDS.items()}
    noise = [corpus / "noise" / "dev", corpus / "music" / "dev"]
    result = measure(model, positives, [work / "speech"], noise, rooms, snrs_db=SNRS_DB, mixes=3)
    words = list(result.words.values())
    thresholds = [threshold_for(word.negatives.peaks_q8, result.hours, PER_HOUR) for word in words]
    hits = [
        [condition.hits_at(q8) for condition in word.conditions.values()]
        for word, q8 in zip(words, thresholds, strict=True)
    ]
    work_done = result.work_per_second
    figures = {
        "hits": np.sum(hits, axis=0).tolist(),
        "takes": sum(len(word.takes) for word in words),
        "hours": result.hours,
        "faint": faint_noise_figures(model, min(thresholds), work),
        "operations": work_done.synaptic_operations + work_done.neuron_operations,
        "bytes": len(model.to_bytes()),
    }
    path.write_text(json.dumps(figures))
    return figures


@click.command()
@lists.argument
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@click.option("--cache", type=Path, envvar="SPIKEWAKE_CACHE", default=platformdirs.user_cache_path("spikewake"))
@click.option("--jobs", type=click.IntRange(1), default=cores(), help="Rows at a time, each on one thread.")
def main(corpus: Path, work: Path, cache: Path, jobs: int) -> None:
    (work / "speech").mkdir(parents=True, exist_ok=True)
    for path in lists.sources(corpus, list(lists.WORDS), work).dev_negatives:
        join([path], work / "speech" / f"{path.stem}.wav")
    join([corpus / "noise" / "dev", corpus / "music" / "dev"], work / "noise.wav")
    print("| Variant | Clean | 10 dB | 0 dB | -5 dB | Mean | Faint noise: accepts, idle | Operations a second | kB |")
    print("|---" * 9 + "|")
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        results = pool.map(partial(figures_of, corpus=corpus, work=work, cache=cache), ROWS)
        for name, figures in zip(ROWS, results, strict=True):
            recalls = 100 * np.array(figures["hits"]) / figures["takes"]
            cells = [f"{recall:.1f}" for recall in (*recalls, recalls.mean())]
            cells += ["{}, {:.0%}".format(*figures["faint"]), f"{figures['operations'] / 1000:.0f}k"]
            print(f"| {name} | {' | '.join(cells)} | {figures['bytes'] / 1000:.0f} |", flush=True)
    print(f"\nRecall in % of {figures['takes']} takes a condition. The speech lasts {figures['hours']:.1f} hours.")


if __name__ == "__main__":
    main()
