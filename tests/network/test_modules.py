"""The modules as a researcher uses them: stepped, with another surrogate, and among PyTorch's own."""

import copy
import operator
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from network.agreement import is_clear, sparse_spikes
from spikewake import AudioError, Model, ModelError
from spikewake.audio.pieces import read_pieces
from spikewake.features.log_mel import measure_log_mel
from spikewake.model import STEP
from spikewake.network import Encoder, Rate, Spikes, SpikingLayer, encoder_input, network_of
from spikewake.network.surrogates import ArcTan, FastSigmoid, Sigmoid, Triangle
from spikewake.recipe_tables import EncoderRecipe, FrontEndRecipe, LayerRecipe
from spikewake.train.objective import word_scores

EXAMPLE = Path(__file__).parents[2] / "examples" / "alexa.wav"
INPUTS = 7
LIF = LayerRecipe(width=5, levels=1, filter_taps=1, batch_norm=False)


def layer_and_input(rng):
    """Every option at random, drawn again until rounding can flip no spike."""
    switches = "batch_norm", "learn_threshold", "recurrent", "adaptive"
    while True:
        torch.manual_seed(int(rng.integers(2**31)))
        taps = int(rng.integers(1, 5))
        sizes = {"stride": int(rng.integers(1, taps + 1)), "filter_taps": int(rng.choice([1, 2, 12]))}
        firing = {"levels": int(rng.choice([1, 15])), "reset": str(rng.choice(["zero", "subtract"]))}
        options = sizes | firing | {name: bool(rng.integers(2)) for name in switches}
        layer = SpikingLayer(INPUTS, LayerRecipe(width=int(rng.choice([3, 16])), taps=taps, **options)).eval()
        if layer.recipe.batch_norm:
            layer.mean.normal_(0, 0.1), layer.variance.uniform_(0.2, 1)
        below = sparse_spikes(rng, 3, 9 * sizes["stride"], INPUTS).requires_grad_()
        if is_clear(fired := layer(below)) and fired.values.any():
            return layer, below


def stepped(layer, below, state=None):
    spikes, potentials = [], []
    for inputs in below.split(layer.recipe.stride, 1):
        fired, state = layer.step(inputs.squeeze(1), state)
        spikes.append(fired), potentials.append(state.potential)
    return torch.stack(spikes, 1), torch.stack(potentials, 1), state


def assert_same_gradients(outputs, layers, below):
    probe, found = torch.randn_like(outputs[0]), []
    for output, layer in zip(outputs, layers, strict=True):
        leaves = [below, *(parameter for parameter in layer.parameters() if parameter.requires_grad)]
        found.append(torch.autograd.grad((output * probe).sum(), leaves))
    for wanted, got in zip(*found, strict=True):
        torch.testing.assert_close(got, wanted, rtol=1e-4, atol=2e-4 * float(wanted.abs().max()))


def test_stepping_gives_the_spikes_and_gradients_of_the_fused_call():
    for seed in range(60):
        layer, below = layer_and_input(np.random.default_rng(seed))
        fused, (spikes, potentials, _) = layer(below), stepped(layer, below)
        assert torch.equal(spikes, fused.values)
        torch.testing.assert_close(potentials, fused.potentials, rtol=1e-4, atol=1e-4)
        assert_same_gradients([fused.values, spikes], [layer] * 2, below)


def test_a_detached_state_goes_on_alike_and_passes_no_gradient():
    for seed in range(10):
        layer, below = layer_and_input(np.random.default_rng(seed))
        cut = 4 * layer.recipe.stride
        later, *_ = stepped(layer, below[:, cut:], stepped(layer, below[:, :cut])[2].detach())
        assert torch.equal(later, layer(below).values[:, 4:])
        [gradient] = torch.autograd.grad(later.sum(), below)
        assert gradient[:, cut:].any()
        assert not gradient[:, :cut].any()


def test_a_step_refuses_to_differ_from_a_call_that_measures_the_batch():
    with pytest.raises(ValueError, match=re.escape("call eval()")):
        SpikingLayer(INPUTS, LayerRecipe()).step(torch.ones(2, INPUTS))


def test_the_fast_sigmoid_as_a_surrogate_of_ones_own_is_the_fused_one():
    for seed in range(10):
        fused, below = layer_and_input(np.random.default_rng(seed))
        recipe = fused.recipe.model_copy(update={"surrogate_slope": 50.0})
        (own := SpikingLayer(INPUTS, recipe, FastSigmoid(3)).eval()).load_state_dict(fused.state_dict())
        assert_same_gradients([fused(below).values, own(below).values], [fused, own], below)


@pytest.mark.parametrize(
    ("surrogate", "slopes"),
    [
        (FastSigmoid(2), [0.25, 1, 0.0625]),
        (ArcTan(2), [0.5, 1, 0.1]),
        (Sigmoid(2), [0.7864, 1, 0.1807]),
        (Triangle(), [0.5, 1, 0]),
        (lambda distance: 2 + distance, [1.5, 2, 3.5]),
    ],
)
def test_the_surrogate_is_the_slope_of_a_spike_in_a_call_and_in_a_step(surrogate, slopes):
    layer = SpikingLayer(1, LIF.model_copy(update={"width": 1, "gain": 1.0}), surrogate)
    layer.weights.data.fill_(1)
    potentials = torch.tensor([[0.5], [1.0], [2.5]], requires_grad=True)
    for spikes in layer(potentials[:, None]).values, layer.step(potentials)[0]:
        assert spikes.flatten().tolist() == [0, 1, 1]
        assert torch.autograd.grad(spikes.sum(), potentials)[0].flatten().tolist() == pytest.approx(slopes, abs=1e-4)


def test_a_sequential_network_learns_and_can_be_copied():
    torch.manual_seed(0)
    encoder, wide = Encoder(4, EncoderRecipe(pool=1)), LayerRecipe(width=16)
    layers = SpikingLayer(encoder.outputs, wide), nn.Dropout(0.1), SpikingLayer(16, wide, ArcTan())
    network, rises = nn.Sequential(encoder, *layers, Rate(), nn.Linear(16, 2)), torch.arange(16) % 2
    features = (torch.randn(16, 12, 4) + rises[:, None, None] - 0.5).cumsum(1)
    optimiser = torch.optim.Adam(network[1:].parameters(), 0.03)
    for _ in range(30):
        optimiser.zero_grad()
        (loss := nn.functional.cross_entropy(network(features), rises)).backward()
        optimiser.step()
    assert loss < 0.1
    for twin in copy.deepcopy(network.eval()), pickle.loads(pickle.dumps(network)):
        assert torch.equal(twin(features), network(features))


@pytest.mark.parametrize(
    "after",
    [
        nn.Linear(5, 2),
        nn.Flatten(),
        nn.LayerNorm(5),
        nn.BatchNorm1d(6),
        nn.Conv1d(6, 2, 3),
        Rate(),
        lambda spikes: torch.cat([spikes, spikes], dim=2),
    ],
    ids=lambda after: type(after).__name__,
)
def test_pytorch_takes_spikes_for_their_values(after):
    torch.manual_seed(0)
    spikes = SpikingLayer(INPUTS, LIF)(3 * torch.rand(2, 6, INPUTS))
    assert spikes.values.any()
    assert after(spikes).requires_grad
    torch.testing.assert_close(after(spikes), after(spikes.values))


def test_the_repr_has_the_sizes_and_what_is_not_the_default():
    assert repr(SpikingLayer(INPUTS, LIF, ArcTan(2))) == (
        "SpikingLayer(inputs=7, width=5, filter_taps=1, batch_norm=False, levels=1, surrogate=ArcTan(slope=2))"
    )
    assert repr(Encoder(40, EncoderRecipe(kind="threshold"))) == "Encoder(bands=40, outputs=80, kind='threshold')"


LAYER, STRIDED = SpikingLayer(INPUTS, LIF), SpikingLayer(INPUTS, LIF.model_copy(update={"taps": 3, "stride": 2}))


@pytest.mark.parametrize(
    ("call", "shape", "message"),
    [
        (LAYER, (2, 7, 9), "SpikingLayer takes the shape [clips, steps, 7], not [2, 7, 9]"),
        (LAYER, (9, 7), "[clips, steps, 7], not [9, 7]"),
        (LAYER, (2, 0, 7), "[clips, steps, 7], not [2, 0, 7]"),
        (STRIDED, (2, 1, 7), "at least 2 steps"),
        (LAYER.step, (2, 1, 7), "SpikingLayer.step takes the shape [clips, 7], not [2, 1, 7]"),
        (STRIDED.step, (2, 7), "[clips, 2, 7], not [2, 7]"),
        (lambda x: LAYER.step(x, LAYER.rest(3)), (2, 7), "state.membrane takes the shape [2, 5], not [3, 5]"),
        (Encoder(40, EncoderRecipe()), (2, 40, 9), "Encoder takes the shape [clips, frames, 40], not [2, 40, 9]"),
        (Encoder(40, EncoderRecipe()), (2, 2, 40), "at least 3 frames"),
        (Rate(), (2, 7), "Rate takes the shape [clips, steps, width], not [2, 7]"),
    ],
)
def test_a_wrong_shape_is_named(call, shape, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        call(torch.zeros(shape))


@pytest.mark.parametrize("kind", ["residual", "threshold"])
@pytest.mark.parametrize(("pool", "cepstra", "contrast_db"), [(1, 0, 0), (3, 0, 2.2), (2, 5, 0)])
def test_the_encoders_steps_give_the_spikes_and_gradients_of_the_whole_call(kind, pool, cepstra, contrast_db):
    encoder = Encoder(8, EncoderRecipe(kind=kind, pool=pool, cepstra=cepstra, contrast_db=contrast_db))
    generator, state, steps = torch.Generator().manual_seed(pool), None, []
    features = torch.randint(-300, 300, (3, 12 * pool, 8), generator=generator).cumsum(1) / 256
    for frames in features.split(pool, 1):
        spikes, state = encoder.step(frames.squeeze(1), state)
        steps.append(spikes)
    whole, stepped = encoder(features).values, torch.stack(steps, 1)
    assert whole.any() and torch.equal(whole, stepped)
    if kind == "residual":
        torch.testing.assert_close(
            *(torch.autograd.grad(x.sum(), encoder.rho) for x in (whole, stepped)), rtol=1e-2, atol=0
        )
    with pytest.raises(ValueError, match="state"):
        encoder.step(frames.squeeze(1), state[:, :1])


@pytest.mark.parametrize("name", ["mul", "add", "sub", "truediv", "pow", "eq", "ne", "gt", "le"])
def test_operators_take_spikes_for_their_values(name):
    apply, values = getattr(operator, name), torch.arange(1.0, 7).view(1, 2, 3).requires_grad_()
    spikes = Spikes(values)
    for given, plain in [((spikes, 2), (values, 2)), ((2, spikes), (2, values)), ((spikes, spikes), (values, values))]:
        assert torch.equal(apply(*given), apply(*plain))
    assert (spikes * 2).requires_grad


@pytest.mark.parametrize("name", ["alexa-small", "multilingual"])
def test_a_shipped_model_in_pytorch_scores_a_file_as_the_runtime_does(name):
    model = Model.load(name)
    samples = np.concatenate([np.zeros(16_000, np.int16), next(read_pieces(EXAMPLE))[0], np.zeros(8000, np.int16)])
    response, _ = network_of(name)(encoder_input(samples, model))
    steps = np.frombuffer(model.stream().process_levels(measure_log_mel(model.front_end, samples)), STEP)
    assert response.logits.shape == (1, len(steps), len(model.card.words))
    assert word_scores(response.logits, 1).max().item() == pytest.approx(steps["score_q8"].max() / 256, abs=1)


def test_a_file_and_its_samples_give_the_same_input():
    samples, from_file = next(read_pieces(EXAMPLE))[0], encoder_input(EXAMPLE)
    assert from_file.shape[::2] == (1, 40)
    for same in samples, samples / 32768, torch.tensor(samples), np.stack([0 * samples, samples], 1):
        assert torch.equal(encoder_input(same), from_file)
    assert encoder_input(str(EXAMPLE), FrontEndRecipe(bands=80)).shape[2] == 80


@pytest.mark.parametrize(
    "audio",
    ["nowhere.wav", [], np.zeros(9), np.zeros((1, 999)), np.zeros(999, int), np.full(999, np.nan), np.full(999, 9e3)],
)
def test_audio_that_cannot_be_used_is_refused(audio):
    with pytest.raises(AudioError):
        encoder_input(audio)


def test_a_typed_model_has_no_network():
    with pytest.raises(ModelError, match="typed"):
        network_of(Model.from_text("hey marble", size="small"))
