"""From a WAV file's bytes on, the browser computes what Python does, to the bit."""

import base64
import json

import numpy as np
import pytest
from beeps import encode

from runtime import random_models
from spikewake import _runtime
from spikewake.audio import read_blocks
from spikewake.detector import FLUSH_SAMPLES
from spikewake.model import STEP, Model, score_from_q8, shipped_models
from spikewake.model.search import Search

from .pages import EXAMPLE_SAMPLES, TO_BYTES

SEEDS = 3, 49, 97, 113
HEAR = f"""async text => {{
    const {{ decode, hear }} = await import("recording");
    const {{ sound }} = await decode(new File([{TO_BYTES}(text)], "sound.wav"));
    const observer = new (await import("trace")).Trace((await import("spikewake")).models[0]);
    await hear(sound, 0, {{ observer }}, new AbortController().signal);
    const {{ frames, steps }} = observer;
    const firing = spikes => [...spikes.keys()].filter(neuron => spikes[neuron]);
    return JSON.stringify({{
        levels: frames.map(frame => [...frame.levels]),
        steps: steps.map(step => [Math.round(16000 * step.time), step.detections.map(found => found.word)]),
        scores: steps.map(step => step.score),
        spikes: steps.map(step => step.stages.map(firing)),
        work: ["spikes", "operations"].map(field => steps.reduce((sum, step) => sum + step[field], 0)),
    }});
}}"""


def in_python(model, samples):
    samples = np.pad(samples, ((0, FLUSH_SAMPLES), (0, 0)))
    stream, front_end = model.stream(), model.front_end
    levels = np.frombuffer(_runtime.FrontEndKernel(front_end.pack()).levels(samples), np.int16)
    steps, scores, spikes = [], [], []
    for start in range(0, len(samples), front_end.hop):
        if step := np.frombuffer(stream.process(samples[start : start + front_end.hop]), STEP).tolist():
            steps.append(list(*step))
            scores.append(score_from_q8(max(stream.scores())))
            spikes.append([np.frombuffer(stage, np.int16).nonzero()[0].tolist() for stage in stream.spikes()])
            work = stream.work()
    return {
        "levels": levels.reshape(-1, front_end.frame_size)[:, : front_end.bands].tolist(),
        "steps": [[clock, [model.card.words[word]] * fired] for clock, _, word, fired in steps],
        "scores": pytest.approx(scores, rel=1e-14, abs=0),
        "spikes": spikes,
        "work": [sum(work[:2]), sum(work[2:4])],
    }


def check(page, model, samples):
    samples = samples.reshape(-1, model.front_end.microphones)
    found = json.loads(page.evaluate(HEAR, base64.b64encode(encode(samples)).decode()))
    for part, expected in in_python(model, samples).items():
        assert found[part] == expected, part
    assert len(set(found["scores"])) > 1


@pytest.mark.parametrize("name", shipped_models())
def test_shipped_models_on_real_speech_between_silences(show, sample_corpus, name):
    recording = min(path for path in (sample_corpus / "wake" / "alexa").rglob("*") if path.is_file())
    speech = np.concatenate(list(read_blocks(recording)), axis=1)[0]
    hiss = np.random.default_rng(0).normal(0, 18, 48_000).astype(np.int16)
    model = Model.load(name)
    check(show(model), model, np.concatenate([speech, hiss, EXAMPLE_SAMPLES[32_000:52_000]]))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_models(show, seed):
    case = random_models.case(seed)
    check(show(case.model), case.model, case.samples)


def test_the_random_models_have_every_part_that_the_page_reads():
    models = [random_models.case(seed).model for seed in SEEDS]
    assert any(model.front_end.microphones == 2 for model in models)
    assert any(isinstance(model.readout, Search) and model.sleep.after for model in models)
    assert any(model.listener for model in models)
    assert any(model.branches and model.sleep.after for model in models)
    assert any(layer.stride > 1 for model in models for layer in model.layers)


def test_every_16_bit_value_reaches_the_runtime(show):
    model = Model.load("alexa-small")
    check(show(model), model, np.random.default_rng(0).permutation(1 << 16).astype(np.int16))
