"""Random models, a function for each stage.

Random gains would leave most layers dead or saturated, and such a layer hides every fault before it. So each stage is
scaled to the input that the reference says it will get.
"""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from spikewake.model import Card, Model
from spikewake.model.branching import Branch, Branching, Router
from spikewake.model.search import ENDS_WORD, RIVAL, TABLES, Chain, Search
from spikewake.model.stages import Dense, EncoderStage, FrontEnd, Layer, Listener, Readout, Silence, Sleep, Trigger

from . import reference, signals

SEEDS = range(48)
FIELD_SEEDS = range(48, 80)  # these also draw the field design's measures
SLEEP_SEEDS = range(80, 96)  # the odd ones have the field design's measures too
BRANCH_SEEDS = range(96, 112)  # the odd ones sleep too
SEARCH_SEEDS = range(112, 128)  # the odd ones sleep, every other pair has the field design's measures, and some stride
ALL_SEEDS = range(128)
SETTLING_SEEDS = ALL_SEEDS[11::3]
STEPS = 80
WIDTHS = 1, 3, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 40, 48, 64, 71, 80, 96, 130, 300  # around every vector length


def pick(rng, *options):
    return options[rng.integers(len(options))]


def fitted(values, dtype):
    return np.clip(np.round(values), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def anything(rng, dtype, *shape, low=None):
    """Values from the whole of a type, a fifth of them at its ends."""
    low, high = np.iinfo(dtype).min if low is None else low, np.iinfo(dtype).max
    ends = rng.choice([low, high], shape)
    return np.where(rng.random(shape) < 0.2, ends, rng.integers(low, high + 1, shape)).astype(dtype)


def with_outliers(rng, values, dtype):
    """Gives about one value in twelve the whole range of its type, and never the first."""
    wild = (rng.random(len(values)) < 0.08) & (np.arange(len(values)) > 0)
    return np.where(wild, anything(rng, dtype, len(values)), fitted(values, dtype))


def front_end(rng):
    window = pick(rng, 16, 17, 63, 255, 256, 400, 400, 401, 511, 512)
    bands = pick(rng, 1, 3, 8, 15, 17, 32, 40, 40, 65, 128)
    first = fitted(anything(rng, np.uint8, bands), np.int16)
    count = fitted(np.minimum(2 ** rng.uniform(0, 9, bands), 256 - first), np.int16)
    taper = pick(rng, 32767 * np.hanning(window), np.full(window, 32767), anything(rng, np.int16, window, low=0))
    return FrontEnd(
        hop=min(window, pick(rng, 16, 33, 160, 160, 512)),
        smooth=pick(rng, 0, 1),
        rise_q8=pick(rng, 0, 3, 40, 4096),
        fall_q8=pick(rng, 0, 20, 300, 4096),
        minimum_q8=pick(rng, 0, 0, 3000, 7000),
        margin_q8=pick(rng, -8192, -500, 0, 2048),
        relative_q8=pick(rng, 0, 100, 200, 256),
        taper_q15=fitted(taper, np.int16),
        first_bin=first,
        bin_count=count,
        offset_q8=with_outliers(rng, rng.uniform(-7000, -3000, bands), np.int16),
        weights=anything(rng, np.uint8, int(count.sum())),
    )


def encoder(rng, hop):
    coarse = pick(rng, 1, 100, 256, 700, 4096)
    pool = pick(rng, 1, 2, 3, 16 if hop < 100 else 1)  # long steps would only make the tests slow
    return EncoderStage(coarse, pick(rng, 1, coarse // 4 + 1, coarse), pick(rng, 0, 0, 1, 200, 4096), pool)


def layer(rng, x, stride, widths=WIDTHS, taps=(1, 1, 1, 2, 3, 5, 16), filter_taps=(1, 2, 5, 9, 24)):
    width, taps = pick(rng, *widths), max(stride, pick(rng, *taps))
    stage = Layer(
        stride=stride,
        levels=pick(rng, 1, 1, 3, 31),
        reset_to_zero=pick(rng, False, True),
        weights=anything(rng, np.int8, taps, x.shape[1], width),
        filter=anything(rng, np.int8, pick(rng, *filter_taps), width),
        gain_q28=None,
        bias_q10=None,
        leak_q15=anything(rng, np.int16, width, low=0),
    )
    sums = reference.filtered_input(stage, x)
    gain = 600 * math.sqrt(stage.levels) / (sums.std(axis=0) + 100)
    gain = np.minimum(gain, 20_000 / (abs(sums.mean(axis=0)) + 1))  # the bias must be able to cancel the mean
    bias = rng.uniform(0, 400, width) - gain * sums.mean(axis=0)
    stage = replace(
        stage, gain_q28=with_outliers(rng, gain * 2**28, np.int32), bias_q10=with_outliers(rng, bias, np.int16)
    )
    if pick(rng, False, True):
        gain = rng.uniform(0, 2**26, width) / math.sqrt(width * stage.levels)
        stage = replace(stage, recurrence=(anything(rng, np.int8, width, width), with_outliers(rng, gain, np.int32)))
    if pick(rng, False, True):
        step = with_outliers(rng, rng.uniform(-50, 400, width), np.int16)
        stage = replace(stage, adaptation=(step, anything(rng, np.int16, width, low=0)))
    return stage


def dense(rng, x, outputs, spreads=(1000, 8000)):
    weights = anything(rng, np.int8, x.shape[1], outputs)
    sums = x @ weights
    gain = np.minimum(pick(rng, *spreads) / (sums.std(axis=0) + 1), 30_000 / (abs(sums.mean(axis=0)) + 250))
    return Dense(weights, fitted(gain * 2**24, np.int32), fitted(-gain * sums.mean(axis=0), np.int16))


def readout(rng, spikes, words=None):
    window = pick(rng, 1, 2, 7, 20, 255)
    counts = reference.window_counts(window, spikes)
    hidden = dense(rng, counts, pick(rng, *WIDTHS)) if pick(rng, False, True) else None
    return Readout(window, hidden, dense(rng, reference.hidden(hidden, counts), words or pick(rng, 1, 1, 2, 5, 19)))


def trigger(rng, logits):
    scores = reference.trigger(Trigger(0, 1, 0), logits)["score_q8"]
    return Trigger(int(np.median(scores)), hold=pick(rng, 1, 2, 3), refractory=pick(rng, 0, 1, 6, 10_000))


def stack(rng, spikes, strides):
    """Layers, their readout, and its logits."""
    layers = []
    for stride in strides:
        layers.append(layer(rng, spikes, stride))
        spikes = reference.layer(layers[-1], spikes)
    output = readout(rng, spikes)
    return tuple(layers), output, reference.readout(output, spikes)


def with_field_inputs(rng, seed, front, coder):
    front = replace(front, microphones=1 + seed % 2 if front.bands <= 64 else 1)
    cepstra = rng.integers(-128, 128, (front.frame_size, min(front.frame_size, pick(rng, 1, 13, 16, 40))), np.int8)
    return front, replace(coder, residual=bool(seed & 2), cepstra_q9=cepstra if seed & 4 else None)


def with_field_measures(rng, model, spikes):
    is_typed = isinstance(model.readout, Search)
    quiet = int(np.percentile(spikes.sum(axis=1), 45)) + (not is_typed)
    silence = Silence(quiet, pick(rng, 0, 2, 4), pick(rng, 0, 1, 3), pick(rng, 0, 1, 2), pick(rng, 0, 16000, 26214))
    keep, take = pick(rng, (0, 0), (1, 1420), (177, 177), (600, 26), (4096, 0))
    model = replace(model, silence=silence, trigger=replace(model.trigger, keep_q8=keep, take_q8=take))
    if any(stage.stride > 1 for stage in model.layers) or is_typed:
        return model
    layers, output, logits = stack(rng, spikes, [1] * pick(rng, 1, 2))
    wake = int(np.percentile(logits.max(axis=1), 80))
    return replace(model, listener=Listener(layers, output, wake, pick(rng, 1, 3, 6, 255), pick(rng, 1, 2, 4)))


def with_branches(rng, model, spikes):
    after, languages = pick(rng, 1, int(rng.integers(len(model.layers))) + 1), pick(rng, 0, 1, 2, 3, 3)
    below = functools.reduce(lambda x, stage: reference.layer(stage, x), model.layers[:after], spikes)
    neurons = sum(stage.width for stage in model.layers[after:])
    routers = tuple(Router(readout(rng, below, 1), anything(rng, np.int8, neurons)) for _ in range(languages))
    top = Branching(routers, (), after, pick(rng, 0, 100, 256, 1024))
    shared, _ = reference.routed(replace(model, readout=top), spikes)
    numbers = [*range(languages), int(rng.integers(languages or 1))]
    top = replace(top, branches=tuple(Branch(n, *stack(rng, shared, [1] * pick(rng, 1, 2))[:2]) for n in numbers))
    model = replace(model, readout=top, card=card(top.words))
    sooner = {"refractory": 8, "sooner": pick(rng, 0, 5, 8, 10_000)}
    return replace(model, trigger=replace(trigger(rng, reference.branches(model, spikes)), **sooner))


def chain(rng, word, phones):
    length = pick(rng, 1, 2, 3, 3, 4, 6, 9, 64)
    marked = rng.integers(1, phones + 1, length) + ENDS_WORD * (rng.random(length) < 0.3)
    return Chain(word, bytes(marked.tolist()), pick(rng, 0, 0, 0, 0, 0, 0, -300, 300, -32768))


def with_search(rng, model, spikes):
    spikes = functools.reduce(lambda x, stage: reference.layer(stage, x), model.layers, spikes)
    phones, words = pick(rng, 1, 2, 5, 7, 39, 127 if spikes.shape[1] > 17 else 3), pick(rng, 1, 2, 3, 7)
    tables = dense(rng, spikes, TABLES * (phones + 1), (200, 500, 500, 2000))
    tables = replace(tables, bias_q8=with_outliers(rng, tables.bias_q8 + pick(rng, -200.0, 0.0, 200.0), np.int16))
    worth = with_outliers(rng, rng.uniform(-100, 600, (phones + 1) ** 2), np.int16).reshape(phones + 1, -1)
    owners = rng.permutation([*range(words), *rng.integers(words, size=3), *[RIVAL] * pick(rng, 0, 1, 3)])
    names = tuple(f"P{number}" for number in range(1, phones + 1))
    chains = tuple(chain(rng, int(word), phones) for word in owners)
    top = Search(names, tables, worth, pick(rng, 1, 2, 3, 8), words, chains, pick(rng, 0, 5, 70))
    logits = reference.search(top, reference.readout(Readout(1, None, tables), spikes))
    own = trigger(rng, logits)
    own = pick(rng, own, replace(own, refractory=30, sooner=30))  # only the age of its path then holds a word back
    return replace(model, readout=top, card=card(words), trigger=own)


def card(words):
    return Card([f"word {index}" for index in range(words)], ["en"] * words)


@dataclass(frozen=True)
class Case:
    model: Model
    samples: np.ndarray
    expected: np.ndarray


@functools.cache
def case(seed):
    """A model, a signal on which it is lively, and the reference's steps for the two."""
    rng = np.random.default_rng(seed)
    front = front_end(rng)
    is_field = seed in FIELD_SEEDS or (seed in SLEEP_SEEDS and seed % 2) or (seed in SEARCH_SEEDS and seed & 2)
    sleeps = seed in SLEEP_SEEDS or (seed >= BRANCH_SEEDS[0] and seed % 2)
    may_stride = seed < SLEEP_SEEDS[0] or (seed in SEARCH_SEEDS and not sleeps)
    front = replace(front, hop=front.hop // 8 * 8) if sleeps else front
    coder = encoder(rng, front.hop)
    if is_field:
        front, coder = with_field_inputs(rng, seed // 2 if sleeps else seed, front, coder)
    strides = [1] * pick(rng, 1, 2, 2, 3, 4, 8)
    strides[rng.integers(len(strides))] = pick(rng, 1, 2, 3) if coder.pool < 16 and may_stride else 1
    samples = signals.medley(rng, front.window + STEPS * front.hop * coder.pool * math.prod(strides))
    if sleeps:
        samples = signals.with_lulls(rng, samples, front.hop * coder.pool)
    if front.microphones == 2:
        samples = np.stack([samples, samples[::-1] // 3], axis=1).ravel()
    spikes = reference.encoder(coder, reference.floor(front, reference.spectrum(front, samples)))
    layers, output, logits = stack(rng, spikes, strides)
    model = Model(front, coder, layers, output, trigger(rng, logits), card(output.words))
    if seed in SEARCH_SEEDS:
        model = with_search(rng, model, spikes)
    if is_field:
        model = with_field_measures(rng, model, spikes)
    if seed in BRANCH_SEEDS:
        model = with_branches(rng, model, spikes)
    if sleeps:
        margins = (400,) if seed in SEARCH_SEEDS else (400, 1000, 4096)  # a path needs several steps awake
        model = replace(model, sleep=Sleep(pick(rng, 1, 3, 6), pick(rng, 0, 1, 2, 16), pick(rng, *margins)))
    if seed in SETTLING_SEEDS:
        model = replace(model, settle=pick(rng, 1, 2, 7, 30))
    return Case(model, samples, reference.run(model, samples))


@functools.cache
def heaviest(weight, gain):
    """The largest sums that the loader allows: 2,048 neurons at their top level, and every weight at one end."""
    rng = np.random.default_rng(0)

    def full_layer(inputs, width, taps, gain, recurrent):
        gains = np.full(width, gain, np.int32)
        top = np.full(width, 32767, np.int16)
        weights, over_time = np.full((taps, inputs, width), weight, np.int8), np.full((24, width), weight, np.int8)
        recurrence = (np.full((width, width), weight, np.int8), gains) if recurrent else None
        return Layer(1, 31, False, weights, over_time, gains, top, top, recurrence)

    def full_dense(inputs, outputs, gain, bias):
        weights = np.full((inputs, outputs), weight, np.int8)
        return Dense(weights, np.full(outputs, gain, np.int32), np.full(outputs, bias, np.int16))

    front = replace(front_end(rng), hop=16)
    coder = EncoderStage(1, 1, 0, 1)
    layers = (
        full_layer(4 * front.bands, 2048, 1, 0, recurrent=False),
        full_layer(2048, 16, 16, gain, recurrent=True),
        full_layer(16, 2048, 1, gain, recurrent=False),
    )
    # Gains this small keep the outputs off their clamps, so a sum that wrapped would show.
    output = Readout(255, full_dense(2048, 16, 100 * np.sign(weight), 0), full_dense(16, 1, 10_000, 0))
    model = Model(front, coder, layers, output, Trigger(0, 1, 0), card(1))
    samples = signals.make("rails", rng, front.window + 16 * 270)
    return Case(model, samples, reference.run(model, samples))


CASES = {f"seed {seed}": functools.partial(case, seed) for seed in ALL_SEEDS} | {
    "heaviest negative weights": functools.partial(heaviest, -128, 2**31 - 1),
    "heaviest positive weights": functools.partial(heaviest, 127, 2**31 - 1),
    "heaviest negative gains": functools.partial(heaviest, -128, -(2**31)),
}
