"""The loss of a batch."""

import torch
from torch import Tensor
from torch.nn import functional

from spikewake.network import Spikes
from spikewake.recipe import Recipe

NEVER = -1e4


def word_scores(logits: Tensor, hold: int) -> Tensor:
    """Each word's log-odds against the others and against no word, at its lowest over the last `hold` steps."""
    if (words := logits.shape[2]) > 1:
        others = logits[..., None, :] + NEVER * torch.eye(words, device=logits.device)
        logits = logits - functional.softplus(others.logsumexp(3))
    if hold > 1:
        logits = functional.pad(logits, (0, 0, hold - 1, 0), value=NEVER).unfold(1, hold, 1).amin(3)
    return logits


def window_losses(
    logits: Tensor, activity: list[Spikes], word: Tensor, answer: Tensor, silence: Tensor, recipe: Recipe
) -> Tensor:
    """One loss a window: cross entropy on the highest scores where it must and must not answer, plus its firing."""
    training, scores = recipe.training, word_scores(logits, recipe.trigger.hold)
    own = scores.gather(2, word.clamp(min=0)[:, None, None].expand(-1, scores.shape[1], 1))[..., 0]
    missed = functional.softplus(-own.masked_fill(~answer, NEVER).amax(1)) * (word >= 0)
    accepted = functional.softplus(scores.masked_fill(~silence[..., None], NEVER).amax((1, 2)))
    firing = sum(spikes.counts.mean(1) / spikes.values.shape[1] for spikes in activity if spikes.counts is not None)
    return missed + training.negative_weight * accepted + training.activity_penalty * firing
