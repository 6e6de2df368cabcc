"""Detects like `spikewake detect --json`, but with the float network, to show what the integers cost.

python benchmarks/float_detect.py MODEL CHECKPOINT FILE

CHECKPOINT comes from `spikewake train --keep-checkpoint`. The front end, the threshold and the trigger are the model's.
"""

import json
from pathlib import Path

import click
import numpy as np
import torch

from spikewake import Model
from spikewake.audio import read_blocks
from spikewake.features.log_mel import features_of, measure_log_mel
from spikewake.model import STEP, score_from_q8
from spikewake.network import Network
from spikewake.recipe import Recipe


@click.command()
@click.argument("source", metavar="MODEL")
@click.argument("checkpoint", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(source: str, checkpoint: Path, file: Path) -> None:
    model = Model.load(source)
    network = Network(Recipe.from_table(model.card.recipe), len(model.card.words)).eval()
    network.load_state_dict(torch.load(checkpoint, weights_only=True)["network"], strict=False)  # less the phones' head
    levels = measure_log_mel(model.front_end, np.concatenate([block[0] for block in read_blocks(file)]))
    with torch.no_grad():
        logits = network(torch.from_numpy(features_of(model.front_end, levels))[None])[0].logits[0]
    logits_q8 = (256 * logits).round().clamp(-32768, 32767).short().numpy()
    steps = np.frombuffer(model.stream().process_logits(logits_q8), STEP)
    for step in np.flatnonzero(steps["fired"]).tolist():
        time = (model.front_end.window - model.front_end.hop + (step + 1) * model.step_samples) / 16000
        _, score_q8, word, _ = steps[step].item()
        print(json.dumps({"time": time, "word": model.card.words[word], "score": score_from_q8(score_q8)}))


if __name__ == "__main__":
    main()
