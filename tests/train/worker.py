"""worker.py CORPUS OUT: some steps with the norm's statistics frozen, alone or under torchrun."""

import sys
from pathlib import Path

import torch
import tunes

from spikewake.data.gather import gather
from spikewake.model import Card
from spikewake.train import processes
from spikewake.train.trunk import load_trunk
from spikewake.word.trainer import Trainer


def learn(corpus, device):
    """The first batch's gradients, and the weights and mined places after three steps."""
    recipe = tunes.recipe(training={"steps": 3, "learning_rate": 1e-4})  # 17 windows, so the shares are unequal
    with processes.one_first_on_each_machine():
        training_set = gather(tunes.sources(corpus), recipe, corpus / "cache", 1, print)
    trainer = Trainer(recipe, load_trunk(recipe), training_set, Card(["tune"], ["en"]), device)
    for layer in trainer.network.main.layers:
        layer.variance.fill_(0.01)  # at the first variance of 1, the top layer would never fire
    trainer.network.eval()
    trainer.step()
    gradients = [parameter.grad.clone() for parameter in trainer.network.parameters() if parameter.requires_grad]
    trainer.step()
    trainer.step()
    return {"gradients": gradients, "weights": trainer.network.state_dict(), "mined": trainer.state()["mined"]}


if __name__ == "__main__":
    with processes.joined("cpu") as device:
        torch.save(learn(Path(sys.argv[1]), device), Path(sys.argv[2], f"{processes.rank()}.pt"))
