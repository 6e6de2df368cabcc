"""The loss of a batch."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from spikewake.network.operations import on_device
from spikewake.network.stack import Response
from spikewake.recipe import Recipe

NEVER = -1e4


class Targets(NamedTuple):
    """The fields of a `Batch`."""

    word: Tensor
    answer: Tensor
    silence: Tensor
    phones: Tensor
    rest: Tensor
    language: Tensor
    absent: Tensor
    opened: Tensor
    is_near_miss: Tensor

    def to(self, device: torch.device) -> "Targets":
        return Targets(*(on_device(x, device) for x in self))


def word_scores(logits: Tensor, hold: int) -> Tensor:
    """Each word's log-odds against the others and against no word, at its lowest over the last `hold` steps."""
    if (words := logits.shape[2]) > 1:
        # Taking a word's own share off the total is exact enough for all but the likeliest, which gets its own sum.
        is_top = functional.one_hot(logits.argmax(2), words).bool()
        total, but_top = (functional.softplus(x.logsumexp(2, True)) for x in (logits, logits + NEVER * is_top))
        share = (logits - total).exp().clamp(max=0.75)
        logits = logits - torch.where(is_top, but_top, total + torch.log1p(-share))
    if hold > 1:
        logits = functional.pad(logits, (0, 0, hold - 1, 0), value=NEVER).unfold(1, hold, 1).amin(3)
    return logits


def _step_scores(logits: Tensor, targets: Targets, hold: int) -> tuple[Tensor, Tensor]:
    scores = word_scores(logits, hold)
    own = scores.gather(2, targets.word.clamp(min=0)[:, None, None].expand(-1, scores.shape[1], 1))[..., 0]
    is_own = targets.word[:, None, None] == torch.arange(scores.shape[2], device=scores.device)
    wrong = scores.masked_fill(is_own & ~targets.silence[..., None], NEVER)
    return own.masked_fill(~targets.answer, NEVER), wrong.amax(2)


def peak_scores(logits: Tensor, targets: Targets, hold: int) -> tuple[Tensor, Tensor]:
    """Each window's highest score for its word where it must answer, and the highest that would be a mistake."""
    if hold == 1 and logits.shape[2] > 1:  # only two steps of a window have a gradient, and many words are costly
        steps = torch.stack(_step_scores(logits.detach(), targets, hold), 2).argmax(1)
        logits = logits.take_along_dim(steps[..., None], 1)
        targets = targets._replace(answer=targets.answer.gather(1, steps), silence=targets.silence.gather(1, steps))
    right, wrong = _step_scores(logits, targets, hold)
    return right.amax(1), wrong.amax(1)


def _peak_losses(logits: Tensor, targets: Targets, negative_weight: Tensor | float) -> Tensor:
    """Single steps count, whatever the trigger's hold, so that the hold is a margin against brief false peaks."""
    right, wrong = peak_scores(logits, targets, 1)
    return functional.softplus(-right) * (targets.word >= 0) + negative_weight * functional.softplus(wrong)


def _ctc_losses(logits: Tensor, targets: Targets, negative_weight: Tensor) -> Tensor:
    """A window's transcript is its word or nothing. The blank is "no word", whose logit is 0."""
    posteriors = functional.pad(logits, (1, 0)).log_softmax(2).transpose(0, 1)
    spoken, steps = targets.word >= 0, torch.full_like(targets.word, len(posteriors))
    losses = functional.ctc_loss(posteriors, targets.word[:, None] + 1, steps, spoken.long(), reduction="none")
    return losses * torch.where(spoken, 1, negative_weight)


def _clip_losses(logits: Tensor, targets: Targets) -> Tensor:
    """Cross entropy at the last step, among the words and "no word", whose logit is 0."""
    return functional.cross_entropy(functional.pad(logits[:, -1], (1, 0)), targets.word + 1, reduction="none")


def _naming_losses(logits: Tensor, targets: Targets) -> Tensor:
    """Cross entropy among the words' peaks. With "no word" as a rival, an unclear take hardly tells them apart."""
    return functional.cross_entropy(logits.amax(1), targets.word, ignore_index=-1, reduction="none")


def _word_losses(logits: Tensor, targets: Targets, recipe: Recipe) -> Tensor:
    training = recipe.training
    if training.whole_clips:
        return _clip_losses(logits, targets)
    weight = torch.where(targets.is_near_miss, training.near_miss_weight, training.negative_weight)
    return (_ctc_losses if training.loss == "ctc" else _peak_losses)(logits, targets, weight)


def _phone_losses(logits: Tensor, phones: Tensor) -> Tensor:
    """The mean over a window's heads and steps, of which only those with a label count."""
    losses = functional.cross_entropy(logits.flatten(0, 2), phones.flatten(), ignore_index=-1, reduction="none")
    return losses.view_as(phones).mean((1, 2))


def _language_losses(logits: Tensor, targets: Targets) -> Tensor:
    """Where a negative's speech lies is not known, so a router is judged by its highest quarter of a window."""
    highest = logits.topk(max(1, logits.shape[1] // 4), 1).values
    answer = targets.answer[..., None]
    at_the_word = (functional.softplus(-logits) * answer).sum(1) / answer.sum(1).clamp(min=1)
    missed = torch.where(targets.word[:, None] >= 0, at_the_word, functional.softplus(-highest).mean(1))
    is_own = targets.language[:, None] == torch.arange(logits.shape[2], device=logits.device)
    claimed = (functional.softplus(highest).mean(1) * targets.absent).sum(1) / targets.absent.sum(1).clamp(min=1)
    return (missed * is_own).sum(1) + claimed


def overlap(branch_spikes: Sequence[Tensor]) -> Tensor | int:
    """The mean squared correlation between the neurons of two branches, summed over the pairs of branches."""
    centred = (spikes.flatten(0, 1) - spikes.mean((0, 1)) for spikes in branch_spikes)
    units = [columns * torch.rsqrt(columns.square().sum(0) + 1) for columns in centred]
    return sum((a.T @ b).square().mean() for a, b in itertools.combinations(units, 2))


def activity_losses(response: Response, targets: Targets, recipe: Recipe) -> Tensor:
    firing = sum(x.counts.mean(1) / x.values.shape[1] for x in response.activity if x.counts is not None)
    return (recipe.training.activity_penalty + recipe.training.rest_penalty * targets.rest) * firing


def phone_weight(recipe: Recipe, progress: float) -> float:
    return (1 - progress) * recipe.phones.weight + progress * recipe.phones.last_weight


def window_losses(
    main: Response, listener: Response | None, targets: Targets, recipe: Recipe, progress: float
) -> Tensor:
    """One loss a window: its misses and false accepts, its firing and its phones. `progress` runs from 0 to 1."""
    losses = _word_losses(main.logits, targets, recipe) + activity_losses(main, targets, recipe)
    if recipe.training.naming_weight:
        losses = losses + recipe.training.naming_weight * _naming_losses(main.logits, targets)
    if main.phone_logits is not None:
        losses = losses + phone_weight(recipe, progress) * _phone_losses(main.phone_logits, targets.phones)
    if main.language_logits is not None:
        losses = losses + recipe.branches.router_weight * _language_losses(main.language_logits, targets)
    if recipe.branches.orthogonality:
        losses = losses + recipe.branches.orthogonality * overlap(main.branch_spikes)
    for logits in main.local_logits:
        losses = losses + _word_losses(logits, targets, recipe)
    if listener:
        losses = losses + activity_losses(listener, targets, recipe)
        for logits in (listener.logits, *listener.local_logits):
            losses = losses + _peak_losses(logits, targets, recipe.listener.negative_weight)
    return losses
