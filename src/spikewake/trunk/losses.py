"""What a trunk learns from: naming the phone of each step, and finding whole phrases among their rivals."""

import numpy as np
import torch
from rapidfuzz import fuzz, process
from torch import Tensor, nn
from torch.nn import functional

from spikewake.data.phones import UNKNOWN
from spikewake.model.search import ENDS_WORD
from spikewake.network.operations import on_device
from spikewake.network.search import GROUP, NO_PATH, SearchReadout, best_paths
from spikewake.train.objective import NEVER
from spikewake.trunk.phrases import Spoken
from spikewake.units import Array

ROWS_AT_ONCE = 64  # PyTorch compiles a product anew for each shape
BEST_RIVALS = 10  # of a window: the others have hardly any gradient
CLEARLY_OTHER = 2.5  # phones that differ. A nearer rival counts for less, since accents and labels differ by as much
YES_OR_NO = 0.3  # beside the ranking. Alone, it would answer the same for every phrase


def _masked_phone_losses(head: nn.Linear, spikes: Tensor, labels: Tensor, usual: Tensor) -> tuple[Tensor, Tensor]:
    """On a GPU, picking the rows takes longer than computing them all."""
    logits = head(spikes).masked_fill(usual != usual[labels][..., None], NEVER)
    losses = functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=UNKNOWN, reduction="none")
    return losses.view_as(labels), (logits.argmax(2) == labels).long()


def phone_losses(head: nn.Linear, spikes: Tensor, labels: Tensor, usual: Tensor) -> tuple[Tensor, Tensor]:
    """Cross entropy at each of [windows, steps], and whether the phone is named. Both are 0 without a label.

    A `usual` phone competes only with the others of these, since Mandarin's many would take most of the time.
    A word's training has one softmax over all phones instead, in train/objective.py.
    """
    if labels.is_cuda:
        return _masked_phone_losses(head, spikes, labels, usual)
    losses, is_named = torch.zeros(labels.numel(), device=labels.device), labels.new_zeros(labels.numel())
    for among in (usual, ~usual):
        if not len(rows := ((labels != UNKNOWN) & among[labels]).flatten().nonzero()[:, 0]):
            continue
        heard = spikes.flatten(0, 1).index_select(0, functional.pad(rows, (0, -len(rows) % ROWS_AT_ONCE)))
        logits = functional.linear(heard, head.weight[among], head.bias[among])[: len(rows)]
        wanted = (among.cumsum(0) - 1)[labels.flatten()[rows]]
        losses = losses.index_copy(0, rows, functional.cross_entropy(logits, wanted, reduction="none"))
        is_named[rows] = (logits.argmax(1) == wanted).long()
    return losses.view_as(labels), is_named.view_as(labels)


def _by_group(rows: Array) -> Array:
    """[windows, n, ...] to [groups, GROUP * n, ...]."""
    padded = np.concatenate([rows, np.zeros((-len(rows) % GROUP, *rows.shape[1:]), rows.dtype)])
    return padded.reshape(-1, GROUP * rows.shape[1], *rows.shape[2:])


def _otherness(rivals: Array, heard: list[bytes]) -> Array:
    """From 0 to 1, for each of a window's rivals [windows, n, phones]: how far it is from all that the window holds."""
    texts = (rivals % ENDS_WORD).view(f"S{rivals.shape[2]}").ravel().tolist()
    padded = [own.ljust(rivals.shape[2] + 1, b"\0") for own in heard for _ in range(rivals.shape[1])]
    alike = process.cpdist(texts, padded, scorer=fuzz.partial_ratio).reshape(rivals.shape[:2]) / 100
    return np.asarray(np.minimum((rivals > 0).sum(2) * (1 - alike) / CLEARLY_OTHER, 1) ** 1.5)


def _surprise(log_odds: Tensor, hopeless: float) -> Tensor:
    """A phrase whose chance is far under `hopeless` has no gradient."""
    return -(log_odds.sigmoid() + hopeless).log() if hopeless else functional.softplus(-log_odds)


def search_losses(
    readout: SearchReadout, spikes: Tensor, spoken: Spoken, hopeless: float = 0
) -> tuple[Tensor, Tensor, Tensor]:
    """Each window's loss, how many phrases it has, and how many of them beat every rival that is clearly another."""
    own, rivals = _by_group(spoken.phones), _by_group(spoken.rivals)
    phones = np.concatenate([own, rivals], 1)
    anywhere = np.broadcast_to((0, spikes.shape[1]), (*rivals.shape, 2))
    window = torch.arange(len(spikes), device=spikes.device)[:, None]
    spans = np.concatenate([_by_group(spoken.spans), anywhere], 1, dtype=np.int32)
    scores = best_paths(readout.tables(spikes), phones, spans)
    scores = scores + readout.worth_of(phones).repeat_interleave(GROUP, 0)[: len(spikes)]

    each = spoken.phones.shape[1]
    right = scores.gather(1, window % GROUP * each + torch.arange(each, device=spikes.device))
    wrong, chosen = scores[:, own.shape[1] :].topk(BEST_RIVALS)
    best = rivals[np.arange(len(spikes))[:, None] // GROUP, chosen.cpu().numpy()]
    weights = on_device(_otherness(best, spoken.heard).astype(np.float32), wrong.device)

    exists, weighted = right > NO_PATH, wrong + (weights + 1e-9).log()
    right = right.masked_fill(~exists, 0)
    found = _surprise(right - weighted.logsumexp(1, True), hopeless) + YES_OR_NO * _surprise(right, hopeless)
    losses = (found * exists).mean(1) + YES_OR_NO * functional.softplus(weighted.logsumexp(1))
    wins = exists & (right > wrong.masked_fill(weights < 1, NO_PATH).amax(1, True))
    return losses, exists.sum(1), wins.sum(1)
