import pytest
import torch

from spikewake.network.stack import Response
from spikewake.recipe import Recipe
from spikewake.train.objective import Targets, window_losses


def gradients(word, naming_weight):
    """Of one window in which three words all score far under "no word", and the second leads."""
    logits = torch.full((1, 4, 3), -12.0)
    logits[0, 2] = torch.tensor([-9.0, -7.0, -9.0])
    answer, no = torch.full((1, 4), word >= 0), torch.tensor([False])
    targets = Targets(torch.tensor([word]), answer, ~answer, None, no, None, None, None, no)
    recipe = Recipe().changed(training={"naming_weight": naming_weight})
    window_losses(Response(logits.requires_grad_(), []), None, targets, recipe, 0).sum().backward()
    return logits.grad[0, 2]


def test_naming_pushes_down_the_rival_of_an_unclear_take():
    assert gradients(0, 0)[1] < 0.01
    assert gradients(0, 1)[1] == pytest.approx(0.787, abs=0.01)  # its share among the words


def test_naming_leaves_a_negative_alone():
    assert torch.equal(gradients(-1, 0), gradients(-1, 1))
