"""The loader against docs/reference/model-file.md."""

from dataclasses import replace

import numpy as np
import pytest

from spikewake import _runtime
from spikewake.model import FORMAT_VERSION, Model
from spikewake.model.branching import Branch, Branching, Router
from spikewake.model.search import TABLES, Chain, Search
from spikewake.model.stages import Dense, EncoderStage, FrontEnd, Layer, Listener, Readout, Silence, Sleep, Trigger

from .damage import mended, with_word
from .random_models import ALL_SEEDS, card, case

# Each setting's lowest and highest value, with the others as `build` has them.
LIMITS = {
    "window": (16, 512),
    "hop": (16, 32),
    "bands": (1, 128),
    "smooth": (0, 1),
    "rise": (0, 4096),
    "fall": (0, 4096),
    "minimum": (0, 16383),
    "margin": (-8192, 2048),
    "relative": (0, 256),
    "first_bin": (0, 255),
    "bin_count": (1, 256),
    "coarse": (1, 4096),
    "fine": (1, 9),
    "contrast": (0, 4096),
    "pool": (1, 16),
    "layers": (1, 8),
    "width": (1, 2048),
    "taps": (1, 16),
    "stride": (1, 3),
    "filter_taps": (1, 24),
    "levels": (1, 31),
    "reset_to_zero": (0, 1),
    "words": (1, 256),
    "readout_window": (1, 255),
    "hidden": (0, 1024),
    "threshold": (-32768, 32767),
    "hold": (1, 100),
    "refractory": (0, 10000),
    "microphones": (1, 2),
    "residual": (0, 1),
    "wake": (-32768, 32767),
    "past": (1, 255),
    "awake": (1, 10000),
    "quiet_spikes": (0, 32767),
    "mute_after": (0, 10000),
    "reset_every": (0, 10000),
    "reset_after": (0, 10000),
    "keep_q15": (0, 32767),
    "keep": (0, 4096),
    "take": (0, 4096),
    "sooner": (0, 10000),
    "sleep_after": (0, 10000),
    "sleep_past": (0, 16),
    "sleep_margin": (0, 4096),
    "settle": (0, 255),
    "branches": (1, 32),
    "language": (0, 0),
    "routed_after": (1, 1),
    "gate": (0, 1024),
    "phones": (1, 127),
    "typed_words": (1, 256),
    "search_window": (1, 255),
    "chains": (0, 4096),
    "spare": (0, 4096),
    "chain_word": (-1, 0),
    "chain_length": (1, 64),
    "phone": (1, 1),
}
OF_A_SEARCH = {"phones", "typed_words", "search_window", "chains", "spare", "chain_word", "chain_length", "phone"}
NEVER_NEGATIVE = "taper", "leak", "adapt_leak"


def build(**changes):
    """The bytes of a small model whose arrays all have the sizes that its fields say."""
    lowest = {name: low for name, (low, _) in LIMITS.items()} | dict.fromkeys(NEVER_NEGATIVE, 0)
    value = lowest | {"window": 32, "coarse": 9, "taps": 3, "cepstra": 0, "routers": 1, "chains": 1} | changes
    bands, width, hidden, words = value["bands"], value["width"], value["hidden"], value["words"]

    def table(name, size):
        return np.full(size, value[name], np.int16)

    def dense(inputs, outputs):
        return Dense(np.ones((inputs, outputs), np.int8), np.ones(outputs, np.int32), np.ones(outputs, np.int16))

    def layer(inputs):
        weights = np.ones((value["taps"], inputs, width), np.int8), np.ones((value["filter_taps"], width), np.int8)
        gain, ones = np.ones(width, np.int32), np.ones(width, np.int16)
        options = value["stride"], value["levels"], value["reset_to_zero"]
        return Layer(*options, *weights, gain, ones, table("leak", width), None, (ones, table("adapt_leak", width)))

    front_end = FrontEnd(
        *(value[name] for name in ("hop", "smooth", "rise", "fall", "minimum", "margin", "relative")),
        *(table("taper", value["window"]), table("first_bin", bands), table("bin_count", bands)),
        *(np.ones(bands, np.int16), np.ones(bands * value["bin_count"], np.uint8), value["microphones"]),
    )
    cepstra = np.ones((front_end.frame_size, value["cepstra"]), np.int8) if value["cepstra"] else None
    encoder = EncoderStage(value["coarse"], value["fine"], value["contrast"], value["pool"], value["residual"], cepstra)
    layers = tuple(layer(width if index else encoder.outputs(front_end.frame_size)) for index in range(value["layers"]))
    readout = Readout(value["readout_window"], dense(width, hidden) if hidden else None, dense(hidden or width, words))
    trigger = Trigger(value["threshold"], value["hold"], value["refractory"], value["keep"], value["take"])
    trigger, sleep = replace(trigger, sooner=value["sooner"]), Sleep(*(value[n] for n in LIMITS if "sleep" in n))
    silence = Silence(*(value[n] for n in ("quiet_spikes", "mute_after", "reset_every", "reset_after", "keep_q15")))
    staged = changes.keys() & {"wake", "past", "awake"}
    listener = Listener(layers, readout, value["wake"], value["past"], value["awake"]) if staged else None
    if changes.keys() & {"branches", "language", "routed_after", "gate", "routers"}:
        routers = (Router(Readout(1, None, dense(width, 1)), np.ones(0, np.int8)),) * value["routers"]
        branches = (Branch(value["language"], (layer(width),), readout),) * value["branches"]
        readout = Branching(routers, branches, value["routed_after"], value["gate"])
    if changes.keys() & OF_A_SEARCH:
        entries, chain = (
            value["phones"] + 1,
            Chain(value["chain_word"], bytes([value["phone"]] * value["chain_length"])),
        )
        tables = ("A",) * value["phones"], dense(width, TABLES * entries), np.ones((entries, entries), np.int16)
        chains = (chain,) * value["chains"]
        readout = Search(*tables, value["search_window"], value["typed_words"], chains, value["spare"])
    model = Model(front_end, encoder, layers, readout, trigger, card(words), silence, listener, sleep, value["settle"])
    return model.to_bytes()


def assert_refused(data, reason):
    with pytest.raises(ValueError, match=reason):
        _runtime.Stream(data)


@pytest.mark.parametrize("name", LIMITS)
def test_each_limit_is_exact(name):
    low, high = LIMITS[name]
    for allowed in (low, high):
        assert _runtime.Stream(build(**{name: allowed})).state_size() > 0
    for outside in (high + 1,) if name in ("hidden", "chains") else (low - 1, high + 1):
        assert_refused(build(**{name: outside}), "out of range")


@pytest.mark.parametrize("name", NEVER_NEGATIVE)
def test_negative_tables(name):
    assert_refused(build(**{name: -1}), "out of range")


@pytest.mark.parametrize(
    ("allowed", "beyond"),
    [
        ({"first_bin": 200, "bin_count": 56}, {"bin_count": 57}),
        ({"microphones": 2, "bands": 64}, {"bands": 65}),
        ({"bands": 5, "cepstra": 5}, {"cepstra": 6}),
        ({"past": 4}, {"stride": 2}),
        ({"sleep_after": 4}, {"stride": 2}),
        ({"sleep_after": 4}, {"hop": 20}),
        ({"routers": 2, "language": 1}, {"routers": 1}),
        ({"routers": 32}, {"routers": 33}),
        ({"branches": 2, "words": 128}, {"words": 129}),
        ({"routers": 0}, {"stride": 2}),
        ({"branches": 2}, {"past": 4}),
        ({"branches": 2}, {"mute_after": 1}),
        ({"branches": 2}, {"reset_every": 1}),
        ({"phones": 2}, {"past": 4}),
        ({"phones": 2, "phone": 130}, {"phone": 131}),
        ({"phone": 129}, {"phone": 128}),
    ],
)
def test_limits_that_depend_on_another_field(allowed, beyond):
    assert _runtime.Stream(build(**allowed)).state_size() > 0
    assert_refused(build(**allowed | beyond), "out of range")


@pytest.mark.parametrize("data", [build(), build(phones=1)], ids=["trained", "typed"])
def test_every_truncation(data):
    for size in range(len(data)):
        assert_refused(data[:size], "damaged" if size >= 4 else "not a spikewake model")
        if size >= 16:
            assert_refused(mended(data[:size]), "invalid")


def test_trailing_bytes():
    assert_refused(build() + bytes(4), "damaged")
    assert_refused(mended(build() + bytes(4)), "invalid")


def test_every_flipped_bit():
    data = build()
    for bit in range(8 * len(data)):
        flipped = bytearray(data)
        flipped[bit // 8] ^= 1 << bit % 8
        version = int.from_bytes(flipped[4:8], "little")
        reason = "newer" if version > FORMAT_VERSION else "invalid" if version == 3 else "damaged"
        assert_refused(bytes(flipped), "not a spikewake model" if bit < 32 else reason)


def test_a_newer_version_is_named_whatever_follows():
    assert_refused(with_word(build(), 4, FORMAT_VERSION + 1), "newer")
    assert_refused(with_word(build(), 4, FORMAT_VERSION + 1)[:16] + b"another layout", "newer")


def test_the_version_must_be_that_of_the_layout():
    """The checksum does not cover it."""
    model = case(0).model
    assert_refused(with_word(model.to_bytes(version=1), 4, 2), "invalid")
    assert_refused(with_word(model.to_bytes(), 4, 1), "invalid")
    assert_refused(with_word(model.to_bytes(), 4, 3), "invalid")
    assert_refused(with_word(build(phones=1), 4, 2), "invalid")


def test_only_a_search_takes_format_3():
    """Released runtimes go on reading every other model."""
    assert (build()[4], case(0).model.to_bytes(version=3)[4], build(phones=1)[4]) == (2, 2, 3)


def test_python_keeps_any_bytes_in_a_phones_name():
    data = mended(build(phones=1).replace(b"A\0\0\0", b"\xff\0\xe9 "))
    assert Model.from_bytes(data).to_bytes() == data != build(phones=1)


@pytest.mark.parametrize("seed", ALL_SEEDS)
def test_python_reads_what_it_wrote(seed):
    model = case(seed).model
    assert Model.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()
