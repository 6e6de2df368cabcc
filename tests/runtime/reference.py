"""docs/specification.md in NumPy, a function for each stage. Each takes and returns a whole stream, time first."""

import numpy as np

from spikewake.model import STEP


def rounded(x, shift):
    return (x + (1 << shift - 1)) >> shift


def sat(x):
    return np.clip(x, -32768, 32767)


def wide(array):
    return np.asarray(array, np.int64)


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


def frames(front_end, samples):
    """Returns the scaled frames and their shifts."""
    slopes = sat(np.diff(wide(samples), prepend=0))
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


def spectrum(front_end, samples):
    f, shift = frames(front_end, samples)
    total = power(f) @ band_matrix(front_end)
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


def encoder(stage, features):
    bands = np.arange(features.shape[1])
    up, down, residues = chase(features, features[0], stage.coarse_q8)
    streams = [up, down, *chase(residues, 0, stage.fine_q8)[:2]]
    if stage.contrast_q8:
        around = sum(features[:, np.clip(bands + k, 0, bands[-1])] for k in range(-4, 5))
        streams.append(9 * (features - stage.contrast_q8) >= around)
    spikes = wide(np.hstack(streams))
    steps = len(spikes) // stage.pool
    return spikes[: steps * stage.pool].reshape(steps, stage.pool, spikes.shape[1]).sum(axis=1)


def filtered_input(stage, x):
    """A layer's filter sum, before its gain."""
    u = sat(sum(delayed(x, k)[stage.stride - 1 :: stage.stride] @ wide(w) for k, w in enumerate(stage.weights)))
    return sum(delayed(u, k) * weights for k, weights in enumerate(stage.filter))


def layer(stage, x):
    currents = rounded(filtered_input(stage, x) * stage.gain_q28, 28) + stage.bias_q10
    spikes = np.empty_like(currents)
    membrane = adaptation = s = np.zeros(stage.width, np.int64)
    for m, current in enumerate(currents):
        if stage.recurrence:
            weights, gain = stage.recurrence
            current = current + rounded(gain * (s @ weights), 24)
        if stage.adaptation:
            step, leak = stage.adaptation
            adaptation = sat(rounded(adaptation * leak, 15) + s * step)
        potential = sat(rounded(membrane * stage.leak_q15, 15) + current - adaptation)
        spikes[m] = s = np.clip(potential >> 10, 0, stage.levels)
        membrane = np.where((s > 0) & stage.reset_to_zero, 0, potential - 1024 * s)
    return spikes


def window_counts(window, spikes):
    return sum(delayed(spikes, k) for k in range(window))


def dense(stage, x):
    return rounded(stage.gain_q24 * (x @ stage.weights), 24) + stage.bias_q8


def hidden(stage, counts):
    return np.clip(dense(stage, counts), 0, 16383) if stage else counts


def readout(stage, spikes):
    return sat(dense(stage.output, hidden(stage.hidden, window_counts(stage.window, spikes))))


def trigger(stage, logits):
    """Returns STEP records with no clock."""
    steps = np.zeros(len(logits), STEP)
    run, last_word, last_fired = 0, None, -np.inf
    for m, row in enumerate(logits.tolist()):
        word = row.index(max(row))
        score = row[word] - max([0, *row[:word], *row[word + 1 :]])
        run = 0 if score < stage.threshold_q8 else run + 1 if word == last_word else 1
        fired = run == stage.hold and m - last_fired > stage.refractory
        last_word, last_fired = word, m if fired else last_fired
        steps[m] = 0, score, word, fired
    return steps


def spike_trains(model, samples):
    """The encoder's output, then each layer's."""
    trains = [encoder(model.encoder, floor(model.front_end, spectrum(model.front_end, samples)))]
    for stage in model.layers:
        trains.append(layer(stage, trains[-1]))
    return trains


def run(model, samples):
    steps = trigger(model.trigger, readout(model.readout, spike_trains(model, samples)[-1]))
    steps["clock"] = model.front_end.window - model.front_end.hop + model.step_samples * np.arange(1, len(steps) + 1)
    return steps
