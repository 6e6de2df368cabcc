"""The ES module, as another site imports it."""

import base64
import json
import re

import numpy as np
import pytest
from beeps import beep_model, beeps

from spikewake import Detector
from spikewake.export.web import MODULE_SOURCES, PAGE_SOURCES, web_files
from spikewake.model import Model

from .pages import CHECKOUT, EXAMPLE_SAMPLES, TO_BYTES

# All that the reference says that a site's policy must allow.
POLICY = "default-src 'none'; script-src 'self' data: 'wasm-unsafe-eval'; img-src data:"
HEAR = f"""async ([text, options, chunk, change]) => {{
    const samples = new Int16Array({TO_BYTES}(text).buffer);
    const detector = await spikewake.Detector.create(options);
    if (change) detector[change[0]](...change.slice(1));
    const once = () => {{
        const found = [];
        for (let at = 0; at < samples.length; at += chunk) found.push(detector.process(samples.slice(at, at + chunk)));
        return [...found.flat(), ...detector.flush()];
    }};
    return [once(), once()];
}}"""
RESAMPLE = f"""async ([wasm, rate, hertz, chunk]) => {{
    const page = new Proxy({{}}, {{ get: () => alert }});
    const {{ instance }} = await WebAssembly.instantiate({TO_BYTES}(wasm), {{ page }});
    const resampler = new spikewake.Resampler(rate, 16000, instance.exports);
    const tone = Float32Array.from({{ length: rate / 4 }}, (_, n) => Math.sin(2 * Math.PI * hertz * n / rate));
    const output = [];
    for (let at = 0; at < tone.length; at += chunk) output.push(...resampler.push([tone.slice(at, at + chunk)])[0]);
    return JSON.stringify(output);
}}"""
TWO = {"low": beep_model("beep"), "high": beep_model("bip", 2000)}


@pytest.fixture
def site(tab, server, tmp_path):
    """Serves a page of the user's own, with a strict policy, where `spikewake` is the module."""

    def site(module, script="", body='<script type="module" src="wake.js"></script>'):
        (tmp_path / "spikewake.js").write_bytes(
            module if isinstance(module, bytes) else web_files(module)["spikewake.js"]
        )
        (tmp_path / "wake.js").write_text(f'import * as all from "./spikewake.js"; window.spikewake = all;\n{script}')
        (tmp_path / "index.html").write_text(
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}"><link rel="icon" href="data:,">{body}'
        )
        tab.goto(server.address)
        return tab

    yield site
    tab.context.clear_permissions()
    assert sorted(line.split()[1] for line in server.requests) == ["/", "/spikewake.js", "/wake.js"]


def hear(page, samples, chunk=160, change=None, **options):
    first, again = page.evaluate(HEAR, [base64.b64encode(samples).decode(), options, chunk, change])
    assert again == first
    return first


def test_the_guides_example_shows_a_refusal_and_then_hears_the_microphone(site):
    blocks = dict(re.findall(r"(?s)```(js|html)\n(.*?)```", (CHECKOUT / "docs/guides/browser.md").read_text("utf-8")))
    page = site({name: Model.load(name) for name in ("alexa", "jarvis")}, blocks["js"], blocks["html"])
    page.click("button")
    page.wait_for_selector("output:has-text('The microphone was refused')")
    page.context.grant_permissions(["microphone"])
    page.click("button")
    page.wait_for_selector("output:has-text('alexa')")
    stop = "({ stop, ended, track }) => (stop(), ended.then(() => track.readyState))"
    assert page.evaluate(f"spikewake.listen(() => {{}}).then({stop})") == "ended"


def test_it_finds_what_python_does_at_each_sensitivity_however_the_stream_is_cut(site):
    models = {name: Model.load(name) for name in ("computer", "alexa-small", "alexa-large")}
    page, random, times = site(models), np.random.default_rng(0), set()
    for threshold in None, "low", "medium", "high", 0.1:
        detector, fields = Detector(models, threshold), ("word", "language", "model", "time", "score", "start", "end")
        expected = [
            {field: pytest.approx(getattr(found, field)) for field in fields} | {"channel": 0}
            for found in detector.process(EXAMPLE_SAMPLES) + detector.flush()
        ]
        found = hear(page, EXAMPLE_SAMPLES, int(random.integers(1, 20_000)), threshold=threshold)
        assert found == expected
        times.add(tuple(each["time"] for each in found))
    assert len(times) > 1


def test_each_word_has_its_own_switch_and_threshold_at_any_rate(site):
    page = site(TWO)
    for rate in 8000, 44100:
        samples = beeps([0.5], 3, rate) + beeps([2], 3, rate, 2000)
        for change, words in (
            (None, ["beep", "bip"]),
            (["enable", "beep", False], ["bip"]),
            (["setThreshold", 0.9999, "bip"], ["beep"]),
        ):
            assert [found["word"] for found in hear(page, samples, 5000, change, sampleRate=rate)] == words


def test_channels_are_merged_as_in_python(site):
    page, sound = site(TWO), np.stack([beeps([0.7, 2], 4), beeps([], 4), beeps([0.5], 4) + beeps([3], 4, hertz=2000)])
    found = page.evaluate(
        """async rows => {
            const detector = await spikewake.Detector.create({ channels: 3 });
            return [...detector.process(rows.map(row => Int16Array.from(JSON.parse(row)))), ...detector.flush()];
        }""",
        [json.dumps(row) for row in sound.tolist()],
    )
    expected = [(x.word, x.time, x.start, x.end) for x in Detector(TWO, channels=3).process(sound.T)]
    assert [(x["word"], x["time"], x["start"], x["end"]) for x in found] == expected
    assert [x["channel"] for x in found] == [2, 0, 2]


def test_wrong_arguments_get_a_reason(site):
    page = site(TWO)
    for call, reason in [
        ("Detector.create({ threshold: 'loud' })", "must be low, medium, high or a score"),
        ("Detector.create({ threshold: 1 })", "must be low, medium, high or a score"),
        ("Detector.create({ sampleRate: 16 })", "The sample rate must be"),
        ("Detector.create().then(it => it.enable('bop'))", "The words are: beep, bip."),
        ("Detector.create().then(it => it.process([0, 0.5]))", "Float32Array or an Int16Array"),
        ("Detector.create().then(it => it.process([new Int16Array(1), new Int16Array(1)]))", "`channels: 2`"),
        ("Detector.create({ channels: 65 })", "from 1 to 64"),
        ("listen(() => {})", "The microphone was refused."),
    ]:
        assert reason in page.evaluate(f"spikewake.{call}.then(() => '', fault => fault.message)")


def test_the_types_name_all_that_it_has(site):
    page, types = site(TWO), web_files(TWO)["spikewake.d.ts"].decode()

    def members(name):
        body = re.search(rf"(?s)export \w+ {name} {{(.*?)\n}}", types)[1]
        return set(re.findall(r"(?m)^  (?:readonly |private )?(\w+)[(:]", body))

    assert set(page.evaluate("Object.keys(spikewake)")) == set(
        re.findall(r"export (?:const|class|function) (\w+)", types)
    )
    assert set(page.evaluate("Object.getOwnPropertyNames(spikewake.Detector.prototype)")) == members("Detector")
    assert set(page.evaluate("spikewake.models[0]")) == members("Model")
    assert set(hear(page, beeps([0.5], 1))[0]) == members("Detection")


def test_every_rate_keeps_speech_and_drops_what_would_alias(site):
    page = site((MODULE_SOURCES / "resampler.js").read_bytes())
    wasm = base64.b64encode((PAGE_SOURCES / "runtime.wasm").read_bytes()).decode()

    def resample(*arguments):
        return np.array(json.loads(page.evaluate(RESAMPLE, [wasm, *arguments])))

    for rate in 8000, 11025, 16000, 22050, 44100, 48000, 192000:
        hertz = 0.42 * min(rate, 16000)
        kept = resample(rate, hertz, 128)
        assert len(kept) == pytest.approx(4000, abs=50)
        assert abs(kept - np.sin(2 * np.pi * hertz * np.arange(len(kept)) / 16000))[50:].max() < 0.003, rate
        assert np.array_equal(kept, resample(rate, hertz, 7)), rate
        if rate > 20000:
            assert abs(resample(rate, 9000, 128)[50:]).max() < 0.003, rate
