"""said_by_kokoro.npz has Kokoro's frames, and its own vocoder's sound of them. Ours did not learn from it."""

import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import helper

from spikewake.errors import TrainingError
from spikewake.synthesis.hub import load_session
from spikewake.synthesis.vocoder import CHANNELS, FRAME_SAMPLES, RATE, Vocoder

CLIP = Path(__file__).with_name("said_by_kokoro.npz")
ZOO = runpy.run_path(str(Path(__file__).parents[2] / "zoo" / "vocoder.py"))


def test_the_shipped_one_sounds_as_kokoro_s_own_does():
    clip, vocoder = ZOO["read_clip"](CLIP), Vocoder.shipped()
    torch.manual_seed(0)
    assert ZOO["error_db"](vocoder, [clip]) < 3
    assert ZOO["error_db"](vocoder, [clip._replace(frames=clip.frames.roll(4, 2))]) > 6  # 50 ms late


@pytest.mark.parametrize("pitch_hz", [80, 120, 200, 300])
def test_its_voice_has_the_pitch_that_it_is_given(pitch_hz):
    frames, own_hz, style, _ = ZOO["read_clip"](CLIP)
    given = frames.float().numpy(), np.full(own_hz.shape, pitch_hz, np.float32), style.numpy()
    sound, period = Vocoder.shipped().sound(*given, np.random.default_rng(0)), RATE // pitch_hz
    lags = np.arange(period * 2 // 3, period * 3 // 2)
    assert lags[np.argmax([sound[lag:] @ sound[:-lag] for lag in lags])] == pytest.approx(period, abs=1)


@pytest.mark.parametrize("seed", range(5))
def test_any_frames_and_pitch_give_finite_sound_of_their_length(seed):
    rng, vocoder = np.random.default_rng(seed), Vocoder.shipped()
    count = int(rng.integers(2, 60))
    shapes = {(1, CHANNELS, count): 3, (1, count): 300, (1, 256): 0.3}
    given = [scale * rng.standard_normal(shape, np.float32) for shape, scale in shapes.items()]
    sound = vocoder.sound(*given, np.random.default_rng(0))
    assert sound.shape == (count * FRAME_SAMPLES,)
    assert np.isfinite(sound).all()
    assert np.array_equal(sound, vocoder.sound(*given, np.random.default_rng(0)))


def test_its_training_brings_it_nearer(monkeypatch):
    monkeypatch.setitem(ZOO["train"].__globals__, "STEPS", 30)
    monkeypatch.setitem(ZOO["train"].__globals__, "BATCH", 1)
    clips = [ZOO["read_clip"](CLIP)]
    assert ZOO["error_db"](ZOO["train"](clips), clips) < ZOO["error_db"](Vocoder(), clips) / 2


def test_a_network_can_be_cut_at_an_inner_tensor(tmp_path):
    given, last = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in ("given", "last"))
    nodes = [helper.make_node("Neg", ["given"], ["inner"]), helper.make_node("Relu", ["inner"], ["last"])]
    graph, opsets = helper.make_graph(nodes, "two", [given], [last]), [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path := tmp_path / "a.onnx")
    inputs = {"given": np.float32([2])}
    assert [load_session(path, 1, x).run(None, inputs)[0].item() for x in ([], ["inner"])] == [0, -2]
    with pytest.raises(TrainingError, match=r"a\.onnx is damaged"):
        load_session(path, 1, ["absent"])
