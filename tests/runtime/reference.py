"""docs/reference/arithmetic.md in NumPy, a function for each stage. Each maps a whole stream, time first."""

import itertools
import math
from dataclasses import replace

import numpy as np

from spikewake.model import STEP
from spikewake.model.search import Search
from spikewake.model.stages import Readout


def rounded(x, shift):
    return (x + (1 << shift - 1)) >> shift


def sat(x):
    return np.clip(x, -32768, 32767)


def wide(array):
    return np.asarray(array, np.int64)


def product(a, b):
    """a @ b. Floats are many times quicker, and exact while the sums stay below 2^53, as all here do."""
    return wide(np.asarray(a, float) @ np.asarray(b, float))


def bits(values):
    return wide(np.frexp(values)[1])  # exact below 2^53


def delayed(stream, steps):
    return np.concatenate([np.zeros((steps, *stream.shape[1:]), np.int64), stream])[: len(stream)]


# The FFT's integers stay far below 2^53, so complex floats hold them exactly.
def floor_parts(z):
    return np.floor(z.real) + 1j * np.floor(z.imag)


def rotated(z, turns):
    twiddle = np.round(32767 * np.exp(-2j * np.pi * turns))
    return floor_parts(z * twiddle / 65536 + (0.5 + 0.5j))


def squared(z):
    return wide(z.real**2 + z.imag**2)


def retimed(samples, error_ppm):
    """[samples, microphones]"""
    stride = (1_000_000 + error_ppm) * 65536 // 1_000_000
    places = np.arange(0, (len(samples) + 1) << 16, stride)
    a, b, c, d = (wide(np.pad(samples, ((4, 0), (0, 0))))[(places >> 16) + k] for k in range(4))
    phase = (places[:, None] & 65535) >> 6
    total = rounded((3 * (b - c) + d - a) * phase, 10) + 2 * a - 5 * b + 4 * c - d
    return sat(b + rounded((rounded(total * phase, 10) + c - a) * phase, 11))


def asleep(stage, blocks):
    """`blocks` is [steps, samples, microphones]."""
    if not stage.after:
        return np.zeros(len(blocks), bool)
    x = wide(blocks).reshape(len(blocks), -1, 8, blocks.shape[2])
    first, second = x[:, :, :4].sum(2), x[:, :, 4:].sum(2)
    bands = np.diff(first + second, axis=1), first - second, x[:, :, 0] - x[:, :, 2]
    energy = np.stack([blocks.shape[1] + (band**2).sum((1, 2)) for band in bands], axis=1)
    levels = 256 * (bits(energy) - 2) + (256 * energy >> bits(energy) - 1)
    usual, calm, sleeps = levels[0], 0, []
    for rise in (level - usual for level in levels):
        steady = ((-2 * stage.margin_q8 < rise) & (rise < stage.margin_q8)).all()
        calm = max(min(calm, stage.after) + (1 if steady else -math.ceil(stage.after / 3)), 0)
        sleeps.append(calm > stage.after)
        usual = usual if sleeps[-1] else usual + rounded(rise, 3)
    return np.array(sleeps)


def frames(front_end, samples, seams=()):
    """Returns the scaled frames and their shifts."""
    slopes = sat(np.diff(wide(samples), prepend=0))
    slopes[list(seams)] = 0
    starts = np.arange(0, len(slopes) - front_end.window + 1, front_end.hop)
    d = slopes[starts[:, None] + np.arange(front_end.window)]
    energy = (d**2).sum(axis=1, keepdims=True)
    shift = (bits(energy + (energy >> 4)) + 3) >> 1
    return np.pad(rounded(d * front_end.taper_q15, shift), ((0, 0), (0, 512 - front_end.window))), shift


def power(f):
    z = f[:, 0::2] + 1j * f[:, 1::2]
    j = np.arange(64)
    for span in (1, 4, 16, 64):
        q = j % span
        p = j - q
        before, z = z, np.empty_like(z)
        for r in range(4):
            y = sum((-1j) ** (r * m % 4) * before[:, j + 64 * m] for m in range(4))
            assert np.abs(y).max(initial=0) < 32_000, "the specification's bound on a butterfly"
            z[:, 4 * p + q + r * span] = floor_parts(y / 2) if r == 0 or span == 64 else rotated(y, r * p / 256)
    k = np.arange(128)
    a, b = z[:, k], z[:, (256 - k) % 256].conj()
    even, odd = floor_parts((a + b) / 2), rotated(a - b, (k + 128) / 512)
    return np.hstack([squared(even + odd), squared(z[:, 128:129]), squared(even - odd)[:, ::-1]])


def band_matrix(front_end):
    """[257 bins, bands]"""
    matrix = np.zeros((257, front_end.bands), np.int64)
    runs = np.split(front_end.weights, np.cumsum(front_end.bin_count)[:-1])
    for band, (first, run) in enumerate(zip(front_end.first_bin, runs, strict=True)):
        matrix[first : first + len(run), band] = run
    return matrix


def spectrum(front_end, samples, seams=()):
    """`samples` are interleaved. At each of `seams`, sleep has left a gap."""
    return np.hstack([log_mel_of(front_end, column, seams) for column in samples.reshape(-1, front_end.microphones).T])


def log_mel_of(front_end, samples, seams=()):
    f, shift = frames(front_end, samples, seams)
    total = product(power(f), band_matrix(front_end))
    octave = np.maximum(bits(total) - 1, 0)
    g = (256 * total >> octave) - 256
    level = 256 * octave + g + (89 * g * (256 - g) >> 16) + 512 * shift + front_end.offset_q8
    return np.where(total > 0, np.clip(level, 0, 16383), 0)


def plus(a, b):
    return np.maximum(a, b) + (np.maximum(1024 - abs(a - b), 0) ** 2 >> 12)


def floor(front_end, levels):
    levels = wide(levels)
    features = np.empty_like(levels)
    previous = noise = levels[0]
    for t, level in enumerate(levels):
        v = plus(level, previous if front_end.smooth else level) - 256
        previous = level
        noise = np.maximum(np.clip(v, noise - front_end.fall_q8, noise + front_end.rise_q8), front_end.minimum_q8)
        features[t] = plus(v, noise + front_end.margin_q8) - (noise * front_end.relative_q8 >> 8)
    return features


def chase(targets, trace, step):
    """Returns the ups, the downs, and what the trace leaves of each target."""
    moves, residues = np.empty_like(targets), np.empty_like(targets)
    for t, target in enumerate(targets):
        moves[t] = wide(target - trace >= step) - wide(trace - target >= step)
        trace = trace + step * moves[t]
        residues[t] = target - trace
    return moves > 0, moves < 0, residues


def excess(features, threshold):
    residues = itertools.accumulate(features, lambda residue, x: np.maximum(x - threshold - residue, 0), initial=0)
    return np.array(list(residues)[1:]) > 0


def encoder(stage, features):
    if stage.cepstra_q9 is not None:
        features = np.clip(rounded(features @ stage.cepstra_q9, 9), -8192, 16383)
    bands = np.arange(features.shape[1])
    up, down, residues = chase(features, features[0], stage.coarse_q8)
    streams = (
        [up, down, *chase(residues, 0, stage.fine_q8)[:2]] if stage.residual else [excess(features, stage.coarse_q8)]
    )
    if stage.contrast_q8:
        around = sum(features[:, np.clip(bands + k, 0, bands[-1])] for k in range(-4, 5))
        streams.append(9 * (features - stage.contrast_q8) >= around)
    spikes = wide(np.hstack(streams))
    steps = len(spikes) // stage.pool
    return spikes[: steps * stage.pool].reshape(steps, stage.pool, spikes.shape[1]).sum(axis=1)


def filtered_input(stage, x):
    """A layer's filter sum, before its gain."""
    u = sat(sum(product(delayed(x, k)[stage.stride - 1 :: stage.stride], w) for k, w in enumerate(stage.weights)))
    return sum(delayed(u, k) * weights for k, weights in enumerate(stage.filter))


def layer(stage, x, fades=(), keep=0):
    """`fades` holds m once for each soft reset between steps m - 1 and m."""
    currents = rounded(filtered_input(stage, x) * stage.gain_q28, 28) + stage.bias_q10
    spikes = np.empty_like(currents)
    membrane = adaptation = s = np.zeros(stage.width, np.int64)
    for m, current in enumerate(currents):
        for _ in range(fades.count(m)):
            membrane = rounded(membrane * keep, 15)
        if stage.recurrence:
            weights, gain = stage.recurrence
            current = current + rounded(gain * product(s, weights), 24)
        if stage.adaptation:
            step, leak = stage.adaptation
            adaptation = sat(rounded(adaptation * leak, 15) + s * step)
        potential = sat(rounded(membrane * stage.leak_q15, 15) + current - adaptation)
        spikes[m] = s = np.clip(potential >> 10, 0, stage.levels)
        membrane = np.where((s > 0) & stage.reset_to_zero, 0, potential - 1024 * s)
    return spikes


def window_counts(window, spikes, clears=()):
    """`clears` holds the steps after which the window is emptied."""
    runs = np.split(spikes, wide(clears) + 1)
    return np.concatenate([sum(delayed(run, k) for k in range(window)) for run in runs])


def dense(stage, x):
    return rounded(stage.gain_q24 * product(x, stage.weights), 24) + stage.bias_q8


def hidden(stage, counts):
    return np.clip(dense(stage, counts), 0, 16383) if stage else counts


def readout(stage, spikes, clears=()):
    return sat(dense(stage.output, hidden(stage.hidden, window_counts(stage.window, spikes, clears))))


def routed(model, x):
    """The shared layers' last spikes, and each router's logits."""
    top, routes, offset = model.readout, np.zeros((len(x), 0), np.int64), 0
    for number, stage in enumerate(model.layers):
        if number >= top.routed_after and top.routers:
            weights = np.zeros((len(stage.weights), len(top.routers), stage.width), np.int8)
            weights[0] = [router.embedding[offset : offset + stage.width] for router in top.routers]
            stage, offset = replace(stage, weights=np.hstack([stage.weights, weights])), offset + stage.width
            x = np.hstack([x, np.clip(routes >> 6, 0, 15)])
        x = layer(stage, x)
        if number + 1 == top.routed_after:
            routes = np.hstack([routes, *(readout(router.readout, x) for router in top.routers)])
    return x, routes


def branches(model, x):
    x, routes = routed(model, x)
    doubts = np.minimum(routes, 0) * model.readout.gate_q8 >> 8 if routes.size else np.zeros((len(x), 1), np.int64)
    return np.hstack([sat(network(branch, x) + doubts[:, [branch.language]]) for branch in model.branches])


def network(stack, x, fades=(), keep=0, clears=()):
    for stage in stack.layers:
        fades = [step // stage.stride for step in fades]
        x = layer(stage, x, fades, keep)
    return readout(stack.readout, x, clears)


def silence(stage, x):
    """Whether each step of the encoder is muted, and the steps that begin with a soft reset."""
    activity = itertools.accumulate(x.sum(axis=1), lambda old, now: old + now - (old + 7 >> 3), initial=0)
    is_quiet = wide(list(activity)[1:]) < 8 * stage.quiet_spikes
    quiet = wide(list(itertools.accumulate(wide(is_quiet), lambda run, now: (run + 1) * now)))
    due = range(stage.reset_every - 1, len(x), stage.reset_every) if stage.reset_every else []
    return (quiet >= stage.mute_after) & (stage.mute_after > 0), [t for t in due if quiet[t] >= stage.reset_after]


def two_stages(model, x, fades, muted):
    """The main network's logits, and whether it was awake."""
    listener, keep = model.listener, model.silence.keep_q15
    wakes = network(listener, x, fades, keep).max(axis=1) >= listener.wake_q8
    awake = np.convolve(wakes, np.ones(listener.awake))[: len(x)] > 0
    logits, woken = np.zeros((len(x), model.readout.words), np.int64), np.flatnonzero(awake)
    for waking in np.split(woken, np.flatnonzero(np.diff(woken) > listener.past) + 1) if len(woken) else []:
        first, end = max(0, waking[0] + 1 - listener.past), waking[-1] + 1

        def done_by(t, waking=waking, first=first):
            """The latest of its steps that the main network has run by the end of step t."""
            return waking[waking <= t][-1] - first

        its_fades = [done_by(t - 1) + 1 for t in fades if waking[0] < t < end]
        clears = [done_by(t) for t in range(waking[0], end) if muted[t]]
        logits[waking] = network(model, x[first:end], its_fades, keep, clears)[waking - first]
    return logits, awake


def add_logs(a, b):
    return np.maximum(a, b) + (np.maximum(852 - abs(a - b), 0) ** 2 >> 12)


def chain_paths(stage, chain, tables):
    """The score of the best path that ends in each step, or -inf, and the step of its start.

    `tables` is [steps, 6, phones + 1].
    """
    now, previous, before_that, following, leaving, reaching = tables.transpose(1, 0, 2)
    marked = wide(list(chain.phones))
    p, ends = np.pad(marked % 128, 2), marked >= 128
    own, before, after = p[2:-2], p[1:-3], p[3:-1]
    odds = now[:, own] + previous[:, before] + before_that[:, p[:-4]] + following[:, np.where(ends, 0, after)]
    between = leaving[:, own] + reaching[:, after]
    peaks, stays = -add_logs(0, -odds), -add_logs(0, -np.where(ends, np.maximum(between, now[:, :1]), between)) - 4
    stays = np.where(np.arange(len(own)) < len(own) - 1, stays, -np.inf)
    paths, scores = np.full(len(own), -np.inf), np.empty(len(tables))
    began, starts = np.zeros(len(own), int), np.empty(len(tables), int)
    for t, (peak, stay) in enumerate(zip(peaks, stays, strict=True)):
        moved, stayed = np.append(0, paths[:-1]) + peak, paths + stay
        paths, began = np.maximum(moved, stayed), np.where(moved >= stayed, np.append(t, began[:-1]), began)
        paths[paths <= -8192] = -np.inf
        scores[t], starts[t] = paths[-1], began[-1]
    return scores + sat(chain.offset_q8 + wide(stage.worth_q8)[p[1:-2], p[2:-1]].sum()), starts


def chain_scores(stage, chain, tables):
    return chain_paths(stage, chain, tables)[0]


def kept(scores, window):
    held, age, found = -np.inf, 0, []
    for score in scores:
        held = held if age < window else -np.inf
        held, age = (score, 1) if score >= held else (held, age + 1)
        found.append(held)
    return np.array(found)


def search(stage, outputs):
    """The words' logits, from the readout's outputs with no gap among them."""
    tables = outputs.reshape(len(outputs), 6, len(stage.names) + 1)
    best = np.full((stage.words + 1, len(tables)), -np.inf)  # the rivals' row is the last
    for chain in stage.chains:
        best[chain.word] = np.maximum(best[chain.word], chain_scores(stage, chain, tables))
    *words, rivals = (kept(row, stage.window) for row in best)
    return wide(np.maximum(np.array(words) - np.maximum(rivals, 0), -8192)).T


def path_ages(stage, outputs):
    """For each step and word, the steps that the path behind its kept score has lived, this one included."""
    tables, ages = outputs.reshape(len(outputs), 6, len(stage.names) + 1), np.zeros((len(outputs), stage.words), int)
    for word in range(stage.words):
        paths = [chain_paths(stage, chain, tables) for chain in stage.chains if chain.word == word]
        held, set_at, start = -np.inf, 0, 0
        for t in range(len(tables)):
            held = held if t - set_at < stage.window else -np.inf
            for scores, starts in paths:
                if scores[t] > -np.inf and scores[t] >= held:
                    held, set_at, start = scores[t], t, starts[t]
            ages[t, word] = t + 1 - start if held > -np.inf else 0
    return ages


def trigger(stage, logits, live=None, waits=None, ages=None):
    """Returns STEP records with no clock. Their `score_q8` is the margin.

    `waits` gives some words their wake word, and the steps for which it opens them. `ages` are a search's.
    """
    steps, fired_at = np.zeros(len(logits), STEP), {}
    run, last_word, last_fired, fired_word, yes, no = 0, None, -np.inf, None, -32768, 0
    for m, row in enumerate(logits.tolist()):
        word = row.index(max(row))
        margin = row[word] - max([0, *row[:word], *row[word + 1 :]])
        if dead := live is not None and not live[m]:
            word, margin = 0, -32768
        if stage.keep_q8:
            yes = add_logs(yes - stage.keep_q8, -add_logs(0, -margin) - stage.take_q8)
            no = add_logs(no - stage.keep_q8, -add_logs(0, margin) - stage.take_q8)
            margin = sat(yes - no)
        wake, opened = (waits or {}).get(word, (None, np.inf))
        closed = m - fired_at.get(wake, -np.inf) > opened
        run = 0 if dead or closed or margin < stage.threshold_q8 else run + 1 if word == last_word else 1
        fired = run == stage.hold and m - last_fired > stage.refractory - stage.sooner * (word != fired_word)
        if ages is not None and m - last_fired <= stage.refractory:
            fired = fired and ages[m, word] <= m - last_fired + stage.hold + 5
        last_word, last_fired, fired_word = (word, m, word) if fired else (word, last_fired, fired_word)
        fired_at |= {word: m} if fired else {}
        steps[m] = 0, margin, word, fired
    return steps


def input_spikes(model, samples, seams=()):
    return encoder(model.encoder, floor(model.front_end, spectrum(model.front_end, samples, seams)))


def spike_trains(model, samples):
    """The encoder's output, then each layer's, with no settling, listener or soft reset."""
    return list(
        itertools.accumulate(model.layers, lambda x, stage: layer(stage, x), initial=input_spikes(model, samples))
    )


def logits_of(model, x, gaps=(), of_tables=search):
    """The logits of each step, and whether the trigger may use them. Sleep left a gap before each step in `gaps`."""
    if isinstance(top := model.readout, Search):
        outputs, live = logits_of(replace(model, readout=Readout(1, None, top.tables)), x)
        return np.vstack([of_tables(top, part) for part in np.split(outputs, wide(gaps))]), live
    if model.branches:
        return branches(model, x), np.ones(len(x), bool)
    stride = math.prod(stage.stride for stage in model.layers)
    muted, fades = silence(model.silence, x)
    muted = muted[stride - 1 :: stride]
    if model.listener:
        logits, awake = two_stages(model, x, fades, muted)
        return logits, awake & ~muted
    return network(model, x, fades, model.silence.keep_q15, np.flatnonzero(muted)), ~muted


def after_settling(model, x, gaps, of_tables=search):
    stride = math.prod(stage.stride for stage in model.layers)
    x = np.pad(x, ((model.settle * stride, 0), (0, 0)))
    return [steps[model.settle :] for steps in logits_of(model, x, gaps + model.settle, of_tables)]


def run(model, samples, waits=None):
    return run_and_live(model, samples, waits)[0]


def scores(model, samples):
    """The score of each step's `word`."""
    (steps, live), hold = run_and_live(model, samples), model.trigger.hold
    words, margins = steps["word"], np.where(live, steps["score_q8"], -32768)
    spans = (slice(max(end - hold, 0), end) for end in range(1, len(steps) + 1))
    return [margins[span].min() if (words[span] == words[span][-1]).sum() == hold else -32768 for span in spans]


def step_logits(model, samples, of_tables=search):
    """Each step's logits, or what `of_tables` gives for a search's, and whether the step is live."""
    front, size = model.front_end, model.step_samples
    lead_in, rest = np.split(samples.reshape(-1, front.microphones), [front.window - front.hop])
    blocks = rest[: len(rest) // size * size].reshape(-1, size, front.microphones)
    sleeps = asleep(model.sleep, blocks)
    heard = np.flatnonzero(sum(delayed(~sleeps[::-1], k) for k in range(model.sleep.past + 1))[::-1])
    gaps = np.flatnonzero(np.diff(heard) > 1) + 1
    seams = len(lead_in) + size * gaps
    logits, live = np.zeros((len(blocks), model.readout.words), np.int64), np.zeros(len(blocks), bool)
    spikes = input_spikes(model, np.vstack([lead_in, *blocks[heard]]), seams)
    logits[heard], live[heard] = after_settling(model, spikes, gaps, of_tables)
    return logits, live & ~sleeps


def run_and_live(model, samples, waits=None):
    logits, live = step_logits(model, samples)
    ages = step_logits(model, samples, path_ages)[0] if isinstance(model.readout, Search) else None
    steps = trigger(model.trigger, logits, live, waits, ages)
    steps["clock"] = model.front_end.window - model.front_end.hop + model.step_samples * np.arange(1, len(steps) + 1)
    return steps, live
