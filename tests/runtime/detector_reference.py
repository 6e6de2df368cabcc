"""The sections "Channels" and "Edges" of docs/reference/arithmetic.md, on streams that the other tests check."""

import numpy as np

from spikewake.model.search import Search

from . import reference

TICK = 160


def detections(model, sound):
    """From int16 [samples, channels]: the clock, word, channel, whether it is an echo, the start and the end."""
    channels, microphones = sound.shape[1], model.front_end.microphones
    own = {
        first: np.ascontiguousarray(sound[:, np.minimum(first + np.arange(microphones), channels - 1)])
        for first in range(0, channels, microphones)
    }
    fired = [(t, -margin, first, word) for first in own for t, word, _, margin in model.stream().detect(own[first])]
    is_typed, told = isinstance(model.readout, Search), None
    ages = {first: reference.step_logits(model, own[first], reference.path_ages)[0] for first in own if is_typed}
    for clock, margin, channel, word in sorted(fired):
        steps = model.trigger.refractory - (model.trigger.sooner if told and word != told[1] else 0)
        is_echo = told is not None and channel != told[2] and clock - told[0] <= max(steps * model.step_samples, 8000)
        told = told if is_echo else (clock, word, channel)
        audio = own[channel][max(clock - 40_000, 0) : clock]
        if is_typed:
            step = (clock - model.front_end.window + model.front_end.hop) // model.step_samples - 1
            needed = ages[channel][step, word] * model.step_samples + 8 * TICK
            start, end = edges(audio, needed, max(model.trigger.hold * model.step_samples // TICK - 6, 0))
        else:
            start, end = edges(audio, needed_samples(model, word, -margin, audio), 14)
        yield clock, word, channel, int(is_echo), clock - start, clock - end


def needed_samples(model, word, margin, audio):
    step = model.step_samples
    stride = step * max((960 + step // 2) // step, 1)
    lengths = range(model.front_end.window - model.front_end.hop + stride, min(len(audio), 32_000) + 1, stride)
    if not lengths:
        return len(audio)
    stream = model.stream()

    def replayed(length):
        stream.reset()
        stream.detect(audio[-length:])
        return stream.margin(word)

    margins = np.array([*map(replayed, lengths)])
    return lengths[np.argmax(margins >= (margin if margins.max() >= margin - 512 else margins.max()) - 512)]


def rough_log2(value):
    return 256 * (value.bit_length() - 2) + (256 * value >> value.bit_length() - 1)


def edges(audio, needed, delay):
    """The samples from the word's start, and from its end, to the end of `audio`."""
    if (count := len(audio) // TICK) < 15:
        return len(audio), 0
    ticks = audio[len(audio) % TICK :].reshape(count, TICK, -1).astype(np.int64)
    spreads = (TICK * ((ticks**2).sum(1) + TICK) - ticks.sum(1) ** 2).max(1)
    loudness = np.convolve(np.pad([*map(rough_log2, spreads.tolist())], 1, "edge"), [1, 1, 1], "valid")
    rough = max(count - max(needed // TICK, 8), 0)
    is_quiet = loudness < max(np.sort(loudness[rough:])[-8] - 6375, np.sort(loudness)[15 * (count - 1) // 100] + 1530)
    pauses = np.flatnonzero(np.diff(is_quiet, prepend=False, append=False)).reshape(-1, 2).tolist()

    def of_longest_pause(side, first, last, otherwise):
        fitting = [x for x in pauses if x[1] - x[0] >= 4 and first <= x[side] <= last]
        return max(fitting, key=lambda x: x[1] - x[0])[side] if fitting else otherwise

    start = of_longest_pause(1, rough - 30, min(rough + 10, count - 8), max(rough - 7, 0))
    shortest, earliest = min(start + 15, count), count - (42 if is_quiet[-1] else 35)
    end = of_longest_pause(0, max(earliest, shortest), count, max(count - delay, shortest))
    return (count - start) * TICK, (count - end) * TICK
