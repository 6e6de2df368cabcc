"""The search's best paths in Triton. extension/kernels/search.c does the same on a processor.

A lane is one phrase in one clip of its group. Lanes share nothing but the tables.
"""

# mypy: allow-untyped-calls, disable-error-code="import-untyped, import-not-found, untyped-decorator, misc"

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

from spikewake.model import search

BLOCK = 128  # lanes of a program: one for each thread of its four warps
NEVER, KNEE, STAY_COST = tl.constexpr(-1e9), tl.constexpr(852 / 256), tl.constexpr(4 / 256)
ENDS_WORD, TABLES = tl.constexpr(search.ENDS_WORD), tl.constexpr(search.TABLES)


@triton.jit
def _log_chance(x: tl.tensor) -> tl.tensor:
    near = tl.maximum(KNEE - tl.abs(x), 0.0)
    return tl.minimum(x, 0.0) - near * near / 16


@triton.jit
def _slope(x: tl.tensor) -> tl.tensor:
    near = tl.maximum(KNEE - tl.abs(x), 0.0) / 8
    return tl.where(x < 0, 1 - near, near)


@triton.jit
def _entries(phrase: tl.tensor, i: tl.tensor, real: tl.tensor, longest: tl.tensor, entries: tl.tensor) -> Any:
    """Of phone `i`: its entry in each of the six tables, whether a pause may follow, and whether a phone does."""
    own, after = tl.load(phrase + i, real, 0), tl.load(phrase + i + 1, real & (i + 1 < longest), 0) % ENDS_WORD
    previous = tl.load(phrase + i - 1, real & (i >= 1), 0) % ENDS_WORD + entries
    before_that = tl.load(phrase + i - 2, real & (i >= 2), 0) % ENDS_WORD + 2 * entries
    now, ends_word = own % ENDS_WORD, own >= ENDS_WORD
    following = tl.where(ends_word, 0, after) + 3 * entries
    return now, previous, before_that, following, now + 4 * entries, after + 5 * entries, ends_word, after > 0


@triton.jit
def find_paths(
    tables: tl.tensor,  # [groups, TABLES * entries, steps, GROUP]
    phones: tl.tensor,  # [groups, phrases, longest]
    spans: tl.tensor,  # [groups, phrases, longest, 2]
    scores: tl.tensor,  # [lanes], which are [groups, phrases, GROUP]
    best: tl.tensor,  # [steps, lanes]: the best path that has passed the last phone's peak before each step
    peaks: tl.tensor,  # [longest, steps, lanes]: whether the best path so far peaks at this very step
    lanes: tl.tensor,
    phrases: tl.tensor,
    longest: tl.tensor,
    entries: tl.tensor,
    steps: tl.tensor,
    GROUP: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    lane = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    first, row, score = lane // GROUP * longest, steps * GROUP, tl.full([BLOCK], NEVER, tl.float32)
    tables += lane // GROUP // phrases * TABLES * entries * row + lane % GROUP
    length = tl.zeros([BLOCK], tl.int32)
    for place in range(longest):
        length += (tl.load(phones + first + place, lane < lanes, 0) > 0).to(tl.int32)
    for place in range(tl.max(length, 0)):
        i = tl.zeros([BLOCK], tl.int32) + place
        real, path = i < length, tl.full([BLOCK], NEVER, tl.float32)
        a, b, c, d, leaving, reaching, may_pause, goes_on = _entries(phones + first, i, real, longest, entries)
        low, high = tl.load(spans + 2 * (first + i), real, 0), tl.load(spans + 2 * (first + i) + 1, real, 0)
        for t in range(steps):
            at, slot = tables + t * GROUP, best + t * lanes + lane
            peak = tl.load(at + a * row, real, 0.0) + tl.load(at + b * row, real, 0.0)
            peak += tl.load(at + c * row, real, 0.0) + tl.load(at + d * row, real, 0.0)
            stay = tl.load(at + leaving * row, goes_on, 0.0) + tl.load(at + reaching * row, goes_on, 0.0)
            stay = tl.maximum(stay, tl.load(at, goes_on & may_pause, NEVER))
            by_peak = tl.load(slot, real & (i > 0), 0.0) + _log_chance(peak)
            tl.store(slot, path, goes_on)
            path += tl.where(goes_on, _log_chance(stay) - STAY_COST, 0.0)
            is_peak = (t >= low) & (t <= high) & (by_peak >= path)
            path = tl.where(is_peak, by_peak, path)
            tl.store(peaks + lane + (i * steps + t).to(tl.int64) * lanes, is_peak.to(tl.int8), real)
        score = tl.where(real, path, score)
    tl.store(scores + lane, score, lane < lanes)


@triton.jit
def paths_grad(
    tables: tl.tensor,
    phones: tl.tensor,
    peaks: tl.tensor,
    grad: tl.tensor,  # [lanes]
    of_tables: tl.tensor,
    lanes: tl.tensor,
    phrases: tl.tensor,
    longest: tl.tensor,
    entries: tl.tensor,
    steps: tl.tensor,
    GROUP: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Walks each path that has a gradient from its end."""
    lane = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    phrase, row, given = phones + lane // GROUP * longest, steps * GROUP, tl.load(grad + lane, lane < lanes, 0.0)
    origin = lane // GROUP // phrases * TABLES * entries * row + lane % GROUP
    i = tl.full([BLOCK], -1, tl.int32)
    for place in range(longest):
        i += (tl.load(phrase + place, given != 0, 0) > 0).to(tl.int32)
    for back in range(steps):
        t, real = steps - 1 - back, i >= 0
        at, to = tables + origin + t * GROUP, of_tables + origin + t * GROUP
        a, b, c, d, leaving, reaching, may_pause, goes_on = _entries(phrase, i, real, longest, entries)
        is_peak = tl.load(peaks + lane + (i * steps + t).to(tl.int64) * lanes, real, 0) != 0
        peak = tl.load(at + a * row, is_peak, 0.0) + tl.load(at + b * row, is_peak, 0.0)
        peak += tl.load(at + c * row, is_peak, 0.0) + tl.load(at + d * row, is_peak, 0.0)
        waits = goes_on & ~is_peak
        stay = tl.load(at + leaving * row, waits, 0.0) + tl.load(at + reaching * row, waits, 0.0)
        pause = tl.load(at, waits & may_pause, NEVER)
        share, stays = given * _slope(tl.where(is_peak, peak, tl.maximum(stay, pause))), waits & (pause <= stay)
        tl.atomic_add(to + tl.where(is_peak, a, tl.where(stays, leaving, 0)) * row, share, is_peak | waits, "relaxed")
        tl.atomic_add(to + tl.where(is_peak, b, reaching) * row, share, is_peak | stays, "relaxed")
        tl.atomic_add(to + c * row, share, is_peak, "relaxed")
        tl.atomic_add(to + d * row, share, is_peak, "relaxed")
        i -= is_peak.to(tl.int32)


def _launch(kernel: Any, lanes: int, *arguments: Any) -> None:
    with torch.cuda.device_of(arguments[0]):
        kernel[(-(-lanes // BLOCK),)](*arguments, BLOCK=BLOCK, num_stages=1)


class BestPaths(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tables: Tensor, phones: Tensor, spans: Tensor) -> Tensor:
        (groups, outputs, steps, group), (_, phrases, longest) = tables.shape, phones.shape
        tables, phones, scores = tables.contiguous(), phones.int(), tables.new_empty(groups, phrases, group)
        ctx.sizes = (lanes := scores.numel()), phrases, longest, outputs // search.TABLES, steps, group
        best, peaks = tables.new_empty(steps, lanes), tables.new_empty(longest, steps, lanes, dtype=torch.int8)
        _launch(find_paths, lanes, tables, phones, spans, scores, best, peaks, *ctx.sizes)
        ctx.save_for_backward(tables, phones, peaks, scores)
        return scores

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        tables, phones, peaks, scores = ctx.saved_tensors
        of_tables, grad = torch.zeros_like(tables), (grad * (scores > NEVER.value / 2)).contiguous()
        _launch(paths_grad, scores.numel(), tables, phones, peaks, grad, of_tables, *ctx.sizes)
        return of_tables, None, None
