"""The readout of typed words: tables of phones at each step, through which each phrase takes its best path."""

# mypy: allow-untyped-calls

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from spikewake import _kernels
from spikewake.model.search import ENDS_WORD, TABLES
from spikewake.network.operations import on_device
from spikewake.units import Array

GROUP = 16  # clips that share their phrases
NO_PATH = -1e8  # a score below this means that the phrase does not fit
FIRST_STAY = 1.0  # log-odds in each of the last two tables, so that a new search does not hurry


class _BestPaths(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tables: Tensor, phones: Tensor, spans: Tensor) -> Tensor:
        (groups, outputs, steps, _), (_, phrases, longest) = tables.shape, phones.shape
        sizes = groups, outputs // TABLES, steps, phrases, longest
        ctx.job = sizes, tables.contiguous().numpy(), phones.numpy(), spans.numpy()
        scores = np.empty((groups, phrases, GROUP), np.float32)
        _kernels.search(torch.get_num_threads(), *ctx.job, scores, None)
        return torch.from_numpy(scores)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        grad_tables = np.zeros_like(ctx.job[1])
        _kernels.search(torch.get_num_threads(), *ctx.job, grad.contiguous().numpy(), grad_tables)
        return torch.from_numpy(grad_tables), None, None


def _kernel_for(tables: Tensor) -> type[torch.autograd.Function]:
    if not tables.is_cuda:
        return _BestPaths
    from spikewake.network.fused.gpu_search import BestPaths

    return BestPaths


def best_paths(tables: Tensor, phones: Array, spans: Array | None = None) -> Tensor:
    """Tables [clips, steps, outputs] to each phrase's best score, [clips, phrases].

    `phones` is [phrases, longest] and padded with 0, or has a first axis with each GROUP of clips' own phrases. `spans`
    has one more axis, with the first and last step at which each phone may peak.
    """
    clips, steps, outputs = tables.shape
    grouped = functional.pad(tables, (0, 0, 0, 0, 0, -clips % GROUP)).view(-1, GROUP, steps, outputs)
    phones = np.array(np.broadcast_to(phones, (len(grouped), *phones.shape[-2:])), np.uint8, order="C")
    spans = np.array(np.broadcast_to((0, steps) if spans is None else spans, (*phones.shape, 2)), np.int32, order="C")
    given = (on_device(x, tables.device) for x in (phones, spans))
    scores: Tensor = _kernel_for(tables).apply(grouped.permute(0, 3, 2, 1), *given)
    return scores.transpose(1, 2).flatten(0, 1)[:clips]


class SearchReadout(nn.Module):
    def __init__(self, inputs: int, phones: int) -> None:
        super().__init__()
        self.tables = nn.Linear(inputs, TABLES * (phones + 1))
        self.worth = nn.Parameter(torch.ones(phones))  # what each phone adds to its phrase's score
        with torch.no_grad():
            self.tables.bias.view(TABLES, -1)[-2:] += FIRST_STAY

    def worth_of(self, phones: Array) -> Tensor:
        chosen = on_device(phones % ENDS_WORD, self.worth.device).long()
        worth = functional.pad(self.worth, (1, 0)).expand(*chosen.shape[:-1], -1)
        return worth.gather(-1, chosen).sum(-1)  # the gradient of plain indexing is slow on a GPU
