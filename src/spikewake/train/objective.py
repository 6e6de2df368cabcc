"""The loss of a batch."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from spikewake.network.network import Response
from spikewake.recipe import Recipe

NEVER = -1e4


class Targets(NamedTuple):
    """The fields of a `Batch`."""

    word: Tensor
    answer: Tensor
    silence: Tensor


def word_scores(logits: Tensor, hold: int) -> Tensor:
    """Each word's log-odds against the others and against no word, at its lowest over the last `hold` steps."""
    if (words := logits.shape[2]) > 1:
        others = logits[..., None, :] + NEVER * torch.eye(words, device=logits.device)
        logits = logits - functional.softplus(others.logsumexp(3))
    if hold > 1:
        logits = functional.pad(logits, (0, 0, hold - 1, 0), value=NEVER).unfold(1, hold, 1).amin(3)
    return logits


def peak_scores(logits: Tensor, targets: Targets, hold: int) -> tuple[Tensor, Tensor]:
    """Each window's highest score for its word where it must answer, and for any word where it must not."""
    scores = word_scores(logits, hold)
    own = scores.gather(2, targets.word.clamp(min=0)[:, None, None].expand(-1, scores.shape[1], 1))[..., 0]
    wrong = scores.masked_fill(~targets.silence[..., None], NEVER)
    return own.masked_fill(~targets.answer, NEVER).amax(1), wrong.amax((1, 2))


def _peak_losses(logits: Tensor, targets: Targets, hold: int, negative_weight: float) -> Tensor:
    right, wrong = peak_scores(logits, targets, hold)
    return functional.softplus(-right) * (targets.word >= 0) + negative_weight * functional.softplus(wrong)


def _ctc_losses(logits: Tensor, targets: Targets, negative_weight: float) -> Tensor:
    """A window's transcript is its word or nothing. The blank is "no word", whose logit is 0."""
    posteriors = functional.pad(logits, (1, 0)).log_softmax(2).transpose(0, 1)
    spoken, steps = targets.word >= 0, torch.full_like(targets.word, len(posteriors))
    losses = functional.ctc_loss(posteriors, targets.word[:, None] + 1, steps, spoken.long(), reduction="none")
    return losses * torch.where(spoken, 1, negative_weight)


def _firing(response: Response) -> Tensor | int:
    layers = response.activity
    return sum(spikes.counts.mean(1) / spikes.values.shape[1] for spikes in layers if spikes.counts is not None)


def window_losses(main: Response, listener: Response | None, targets: Targets, recipe: Recipe) -> Tensor:
    """One loss a window: its misses and false accepts, plus its firing."""
    training = recipe.training
    if training.loss == "ctc":
        losses = _ctc_losses(main.logits, targets, training.negative_weight)
    else:
        losses = _peak_losses(main.logits, targets, recipe.trigger.hold, training.negative_weight)
    losses = losses + training.activity_penalty * _firing(main)
    if listener:
        losses = losses + _peak_losses(listener.logits, targets, 1, recipe.listener.negative_weight)
        losses = losses + training.activity_penalty * _firing(listener)
    return losses
