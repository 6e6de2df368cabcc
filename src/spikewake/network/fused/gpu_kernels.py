"""The time loops in Triton. plain.py has the equations. A program takes one clip and a span of its columns."""

# mypy: disable-error-code="import-untyped, import-not-found, untyped-decorator, misc"

import triton
import triton.language as tl

from spikewake.network import plain, spikes

LIMIT = tl.constexpr(spikes.MEMBRANE_LIMIT)
REACH = tl.constexpr(plain.CONTRAST_REACH)
SHARPNESS = tl.constexpr(plain.SHARPNESS)


@triton.jit
def _crosses(error: tl.tensor, step: tl.tensor) -> tl.tensor:
    return (error >= step).to(tl.float32)


@triton.jit
def encode(
    features: tl.tensor,  # [clips, frames, bands]
    step_sizes: tl.tensor,  # coarse, fine
    out: tl.tensor,  # [clips, frames // POOL, STREAMS, bands]
    errors: tl.tensor,  # [clips, frames, 2, bands]: what each stage saw
    frames: tl.tensor,
    bands: tl.tensor,
    contrast: tl.tensor,
    POOL: tl.constexpr,
    STREAMS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    clip, band = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    real, steps = band < bands, frames // POOL
    coarse_step, fine_step = tl.load(step_sizes), tl.load(step_sizes + 1)
    zero = tl.zeros([BLOCK], tl.float32)
    coarse, fine = tl.load(features + clip * frames * bands + band, real, 0.0), zero
    for step in range(steps):
        up1, down1, up2, down2, peaks = zero, zero, zero, zero, zero
        for within in range(POOL):
            frame = clip * frames + step * POOL + within
            x = tl.load(features + frame * bands + band, real, 0.0)
            first = x - coarse
            up, down = _crosses(first, coarse_step), _crosses(-first, coarse_step)
            coarse, up1, down1 = coarse + coarse_step * (up - down), up1 + up, down1 + down
            second = x - coarse - fine
            up, down = _crosses(second, fine_step), _crosses(-second, fine_step)
            fine, up2, down2 = fine + fine_step * (up - down), up2 + up, down2 + down
            tl.store(errors + 2 * frame * bands + band, first, real)
            tl.store(errors + (2 * frame + 1) * bands + band, second, real)
            if STREAMS == 5:
                around = zero
                for offset in tl.static_range(2 * REACH + 1):
                    neighbour = tl.minimum(tl.maximum(band + offset - REACH, 0), bands - 1)
                    around += tl.load(features + frame * bands + neighbour)
                peaks += _crosses((x - contrast) * (2 * REACH + 1), around)
        row = out + (clip * steps + step) * STREAMS * bands + band
        tl.store(row, up1, real)
        tl.store(row + bands, down1, real)
        tl.store(row + 2 * bands, up2, real)
        tl.store(row + 3 * bands, down2, real)
        if STREAMS == 5:
            tl.store(row + 4 * bands, peaks, real)


@triton.jit
def _stage_back(
    error: tl.tensor, step: tl.tensor, of_trace: tl.tensor, of_up: tl.tensor, of_down: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """Back through one stage's two spikes and its trace's move, to the gradients of its error and its step."""
    sharpness = SHARPNESS / step
    rising, falling = tl.sigmoid(sharpness * (error - step)), tl.sigmoid(sharpness * (-error - step))
    up = (of_up + step * of_trace) * sharpness * rising * (1 - rising)
    down = (of_down - step * of_trace) * sharpness * falling * (1 - falling)
    return up - down, of_trace * (_crosses(error, step) - _crosses(-error, step)) - up - down


@triton.jit
def encode_grad(
    errors: tl.tensor,
    step_sizes: tl.tensor,
    grad: tl.tensor,
    grad_features: tl.tensor,  # frames past the last whole step are left alone
    grad_steps: tl.tensor,  # [clips, 2, bands]
    frames: tl.tensor,
    bands: tl.tensor,
    POOL: tl.constexpr,
    STREAMS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    clip, band = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    real, steps = band < bands, frames // POOL
    coarse_step, fine_step = tl.load(step_sizes), tl.load(step_sizes + 1)
    zero = tl.zeros([BLOCK], tl.float32)
    of_coarse, of_fine, of_coarse_step, of_fine_step = zero, zero, zero, zero
    for back in range(steps * POOL):
        t = steps * POOL - 1 - back
        given = grad + (clip * steps + t // POOL) * STREAMS * bands + band
        seen = errors + 2 * (clip * frames + t) * bands + band
        of_up, of_down = tl.load(given + 2 * bands, real, 0.0), tl.load(given + 3 * bands, real, 0.0)
        second, of_step = _stage_back(tl.load(seen + bands, real, 0.0), fine_step, of_fine, of_up, of_down)
        of_fine, of_fine_step = of_fine - second, of_fine_step + of_step
        of_up, of_down = tl.load(given, real, 0.0), tl.load(given + bands, real, 0.0)
        first, of_step = _stage_back(tl.load(seen, real, 0.0), coarse_step, of_coarse - second, of_up, of_down)
        of_coarse, of_coarse_step = of_coarse - first - second, of_coarse_step + of_step
        of_x = first + second + tl.where(t == 0, of_coarse, zero)  # the coarse trace starts at the first frame
        tl.store(grad_features + (clip * frames + t) * bands + band, of_x, real)
    tl.store(grad_steps + 2 * clip * bands + band, of_coarse_step, real)
    tl.store(grad_steps + (2 * clip + 1) * bands + band, of_fine_step, real)


@triton.jit
def filter_currents(
    currents: tl.tensor,  # [clips, steps, width], as is `out`
    weights: tl.tensor,  # [taps, width], newest first
    out: tl.tensor,
    steps: tl.tensor,
    width: tl.tensor,
    taps: tl.tensor,
    ROWS: tl.constexpr,  # a power of two that holds the taps
    BLOCK: tl.constexpr,
) -> None:
    n, tap = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK), tl.arange(0, ROWS)[:, None]
    first, real = tl.program_id(0).to(tl.int64) * steps * width + n, (tap < taps) & (n < width)[None, :]
    own = tl.load(weights + tap * width + n[None, :], real, 0.0)
    for t in range(steps):
        earlier = tl.load(currents + first[None, :] + (t - tap) * width, real & (tap <= t), 0.0)
        tl.store(out + first + t * width, tl.sum(earlier * own, 0), n < width)


@triton.jit
def filter_grad(
    grad: tl.tensor,  # [clips, steps, width], as are the next three
    currents: tl.tensor,
    filtered: tl.tensor,
    of_currents: tl.tensor,
    weights: tl.tensor,
    by_statistics: tl.tensor,  # [3, width]: the mean, and what each value gets from it and from the variance
    of_weights: tl.tensor,  # [clips, taps, width]
    steps: tl.tensor,
    width: tl.tensor,
    taps: tl.tensor,
    ROWS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    clip, n = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    first, tap = clip * steps * width + n, tl.arange(0, ROWS)[:, None]
    real = (tap < taps) & (n < width)[None, :]
    own, sums = tl.load(weights + tap * width + n[None, :], real, 0.0), tl.zeros([ROWS, BLOCK], tl.float32)
    mean = tl.load(by_statistics + n, n < width, 0.0)[None, :]
    by_mean = tl.load(by_statistics + width + n, n < width, 0.0)[None, :]
    by_variance = tl.load(by_statistics + 2 * width + n, n < width, 0.0)[None, :]
    for t in range(steps):
        at, exists = first[None, :] + (t + tap) * width, real & (t + tap < steps)
        later = tl.load(grad + at, exists, 0.0) + by_mean + by_variance * (tl.load(filtered + at, exists, 0.0) - mean)
        later = tl.where(exists, later, 0.0)
        sums += later * tl.load(currents + first + t * width, n < width, 0.0)[None, :]
        tl.store(of_currents + first + t * width, tl.sum(later * own, 0), n < width)
    tl.store(of_weights + (clip * taps + tap) * width + n[None, :], sums, real)


@triton.jit
def _times_matrix(
    row: tl.tensor, matrix: tl.tensor, column: tl.tensor, wanted: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr
) -> tl.tensor:
    """Some columns of row @ matrix. Weights that meet a 0, or whose column is not wanted, are never loaded."""
    sums = tl.zeros([BLOCK], tl.float32)
    for first in range(0, width, BLOCK):
        source = first + tl.arange(0, BLOCK)
        values = tl.load(row + source, source < width, 0.0)[:, None]
        weights = tl.load(matrix + source[:, None] * width + column[None, :], (values != 0) & wanted[None, :], 0.0)
        sums += tl.sum(values * weights, 0)
    return sums


@triton.jit
def _after_reset(potential: tl.tensor, fired: tl.tensor, TO_ZERO: tl.constexpr) -> tl.tensor:
    return tl.where(fired == 0, potential, 0.0) if TO_ZERO else potential - fired


@triton.jit
def fire(
    inputs: tl.tensor,  # [clips, steps, width], as are the three outputs
    folded: tl.tensor,  # [NEURON_PARAMETERS, width]
    recurrent: tl.tensor,  # [from, to], or None
    out: tl.tensor,
    potentials: tl.tensor,
    adaptations: tl.tensor,  # or None
    steps: tl.tensor,
    width: tl.tensor,
    span: tl.tensor,
    levels: tl.tensor,
    TO_ZERO: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """The state is the last step's outputs, read back, since a recurrent layer may be too wide for registers."""
    clip, start = tl.program_id(0).to(tl.int64), tl.program_id(1) * span
    for t in range(steps):
        row = (clip * steps + t) * width
        for first in range(start, start + span, BLOCK):
            n = first + tl.arange(0, BLOCK)
            at, real = row + n, n < width
            started = real & (t > 0)
            last = tl.load(out + at - width, started, 0.0)
            membrane = _after_reset(tl.load(potentials + at - width, started, 0.0), last, TO_ZERO)
            potential = tl.load(folded + n, real, 0.0) * tl.load(inputs + at, real, 0.0)
            potential += tl.load(folded + width + n, real, 0.0) + tl.load(folded + 2 * width + n, real, 0.0) * membrane
            if recurrent is not None:  # noqa: SIM102 (Triton 3.2 cannot join a constant and a tensor with `and`)
                if t > 0:
                    potential += _times_matrix(out + row - width, recurrent, n, real, width, BLOCK)
            if adaptations is not None:
                adaptation = tl.load(adaptations + at - width, started, 0.0)
                adaptation *= tl.load(folded + 4 * width + n, real, 0.0)
                adaptation += tl.load(folded + 3 * width + n, real, 0.0) * last
                tl.store(adaptations + at, adaptation, real)
                potential -= adaptation
            potential = tl.clamp(potential, -LIMIT, LIMIT)
            tl.store(potentials + at, potential, real)
            tl.store(out + at, tl.clamp(tl.floor(potential), 0.0, levels), real)
        tl.debug_barrier()  # other threads read this step


@triton.jit
def fire_grad(
    grad: tl.tensor,
    of_counts: tl.tensor,  # [clips, width]
    folded: tl.tensor,
    recurrent: tl.tensor,  # [to, from], or None
    potentials: tl.tensor,
    of_potentials: tl.tensor,
    of_adaptations: tl.tensor,  # or None
    steps: tl.tensor,
    width: tl.tensor,
    span: tl.tensor,
    levels: tl.tensor,
    slope: tl.tensor,
    low: tl.tensor,
    high: tl.tensor,
    TO_ZERO: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    clip, start = tl.program_id(0).to(tl.int64), tl.program_id(1) * span
    for back in range(steps):
        row = (clip * steps + steps - 1 - back) * width
        for first in range(start, start + span, BLOCK):
            n = first + tl.arange(0, BLOCK)
            at, real = row + n, n < width
            continues = real & (back > 0)
            potential, of_spikes = tl.load(potentials + at, real, 0.0), tl.load(grad + at, real, 0.0)
            of_spikes += tl.load(of_counts + clip * width + n, real, 0.0)
            live = (potential >= low) & (potential <= high)
            of_membrane = tl.load(of_potentials + at + width, continues, 0.0)
            of_membrane *= tl.load(folded + 2 * width + n, real, 0.0)
            if TO_ZERO:
                of_membrane = tl.where(potential < 1, of_membrane, 0.0)
            if recurrent is not None:  # noqa: SIM102
                if back > 0:
                    of_spikes += _times_matrix(of_potentials + row + width, recurrent, n, real & live, width, BLOCK)
            if of_adaptations is not None:
                later = tl.load(of_adaptations + at + width, continues, 0.0)
                of_spikes += tl.load(folded + 3 * width + n, real, 0.0) * later
            spread = 1 + slope * tl.maximum(tl.maximum(1 - potential, potential - levels), 0.0)
            now = of_membrane + tl.where(live, of_spikes / (spread * spread), 0.0)
            now = tl.where(tl.abs(potential) < LIMIT, now, 0.0)
            tl.store(of_potentials + at, now, real)
            if of_adaptations is not None:
                tl.store(of_adaptations + at, tl.load(folded + 4 * width + n, real, 0.0) * later - now, real)
        tl.debug_barrier()


@triton.jit
def fold_grad(
    of_potentials: tl.tensor,  # [clips, steps, width], as are the next five
    inputs: tl.tensor,
    potentials: tl.tensor,
    adaptations: tl.tensor,  # or None, with the next
    of_adaptations: tl.tensor,
    of_inputs: tl.tensor,
    folded: tl.tensor,
    of_folded: tl.tensor,  # [clips, NEURON_PARAMETERS, width]
    steps: tl.tensor,
    width: tl.tensor,
    levels: tl.tensor,
    TO_ZERO: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """From the gradients of the potentials to those of the inputs, and each clip's share of the parameters'."""
    clip, n = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    real, zero = n < width, tl.zeros([BLOCK], tl.float32)
    scale, before, adaptation = tl.load(folded + n, real, 0.0), zero, zero
    of_scale, of_shift, of_leak, of_adapt_step, of_adapt_leak = zero, zero, zero, zero, zero
    for t in range(steps):
        at, fired = (clip * steps + t) * width + n, tl.clamp(tl.floor(before), 0.0, levels)
        now = tl.load(of_potentials + at, real, 0.0)
        of_scale, of_shift = of_scale + now * tl.load(inputs + at, real, 0.0), of_shift + now
        of_leak += now * _after_reset(before, fired, TO_ZERO)
        before = tl.load(potentials + at, real, 0.0)
        if adaptations is not None:
            of_adaptation = tl.load(of_adaptations + at, real, 0.0)
            of_adapt_step += of_adaptation * fired
            of_adapt_leak += of_adaptation * adaptation
            adaptation = tl.load(adaptations + at, real, 0.0)
        tl.store(of_inputs + at, now * scale, real)
    row = of_folded + clip * 5 * width + n
    tl.store(row, of_scale, real)
    tl.store(row + width, of_shift, real)
    tl.store(row + 2 * width, of_leak, real)
    tl.store(row + 3 * width, of_adapt_step, real)
    tl.store(row + 4 * width, of_adapt_leak, real)
