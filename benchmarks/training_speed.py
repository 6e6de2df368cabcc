"""Forward plus backward for one network with one set of weights, in spikewake, snnTorch and SpikingJelly.

The peers need: pip install --no-deps snntorch==1.0.0 spikingjelly==2.0.0 loguru
"""

import hashlib
import importlib.metadata
import json
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import click
import torch
from torch import Tensor, nn
from torch.nn import functional

from spikewake import _kernels
from spikewake.network import Encoder, Spikes, SpikingLayer, plain
from spikewake.network.readout import CountReadout
from spikewake.recipe import Recipe
from spikewake.recipe_tables import LayerRecipe, ReadoutRecipe

FRAMES, INPUT_RATE = 100, 0.07
NARROW_REACH = 0.1  # thresholds; another learning rule, so it has rows of its own
LEAK = 0.8  # one for a whole layer, which is all that SpikingJelly learns
FUSABLE = {"levels": 1, "surrogate_slope": 2, "surrogate_reach": 64}  # SpikingJelly has GPU kernels for these
AGREEMENT = 0.1  # gradients agree to 1e-6, or to a few percent if rounding flips a spike


class Shape(NamedTuple):
    inputs: int
    layers: list[LayerRecipe]
    readout: ReadoutRecipe
    words: int

    @property
    def pooled(self) -> bool:
        """Whether the readout sees one mean over the clip, as in the paper."""
        return self.readout.hidden > 0


def paper_shape(widths: list[int], head: int, reach: float = 64) -> Shape:
    options = {"filter_taps": 1, "batch_norm": False, "gain": 1, "levels": 1, "leak": [LEAK, LEAK], "recurrent": True}
    layers = [
        LayerRecipe(width=width, learn_threshold=True, surrogate_slope=5, surrogate_reach=reach, **options)
        for width in widths
    ]
    return Shape(320, layers, ReadoutRecipe(window=1, hidden=head), 35)


def trunk_shape(size: str, **options: object) -> Shape:
    recipe = Recipe().sized(size)
    layers = [x.model_copy(update={"leak": [statistics.mean(x.leak)] * 2, **options}) for x in recipe.layers[:-1]]
    return Shape(Encoder(recipe.front_end.bands, recipe.encoder).outputs, layers, recipe.readout, 1)


SHAPES = {
    "Tiny": paper_shape([64, 48], 48),
    "Large": paper_shape([896, 448], 256),
    "Trunk small": trunk_shape("small"),
    "Trunk large, fusable": trunk_shape("large", **FUSABLE),
    "No filter or norm, fusable": trunk_shape("large", filter_taps=1, batch_norm=False, gain=1, **FUSABLE),
    "Tiny, narrow surrogate": paper_shape([64, 48], 48, NARROW_REACH),
    "Large, narrow surrogate": paper_shape([896, 448], 256, NARROW_REACH),
}


class Ours(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        widths = [shape.inputs, *(layer.width for layer in shape.layers)]
        self.layers = nn.Sequential(*map(SpikingLayer, widths, shape.layers))
        self.readout, self.pooled = CountReadout(widths[-1], shape.words, shape.readout), shape.pooled

    def forward(self, inputs: Tensor) -> Tensor:
        spikes = self.layers(inputs)
        return self.readout(Spikes(spikes.counts[:, None] / FRAMES) if self.pooled else spikes)

    def first_gradient(self) -> Tensor:
        return self.layers[0].weights.grad

    @torch.no_grad()
    def calibrate(self, inputs: Tensor, rate: float) -> tuple[list[float], list[float]]:
        """Bisects each layer's bias until `rate` of its neurons fire in a step.

        Gives each layer's share of neurons that fire, and of those whose surrogate is not 0.
        """
        spikes, rates, live = inputs, [], []
        for layer in self.layers:
            low, high = -3.0, 3.0
            for _ in range(16):
                layer.bias.fill_(middle := (low + high) / 2)
                fired = layer(spikes)
                reached = int(fired.values.count_nonzero()) / fired.values.numel()
                if abs(reached / rate - 1) < 0.01:
                    break
                low, high = (middle, high) if reached < rate else (low, middle)
            spikes = fired
            rates.append(reached)
            live.append(float((fired.potentials == fired.potentials.clamp(*layer.firing.live)).float().mean()))
        return rates, live


class Spike(torch.autograd.Function):
    """The layer's spikes and surrogate, from the potential less the threshold. Both peers take such a function."""

    @staticmethod
    def forward(ctx, excess: Tensor, recipe: LayerRecipe) -> Tensor:
        ctx.save_for_backward(excess)
        ctx.recipe = recipe
        return (excess >= 0).float() if recipe.levels == 1 else excess.floor().add_(1).clamp_(0, recipe.levels)

    @staticmethod
    def backward(ctx, grad: Tensor) -> tuple[Tensor, None]:
        (excess,), recipe = ctx.saved_tensors, ctx.recipe
        distance = (excess if recipe.levels == 1 else excess - excess.clamp(0, recipe.levels - 1)).abs()
        if recipe.surrogate_reach == NARROW_REACH:
            grad = grad * (distance <= NARROW_REACH)
        return grad / distance.mul_(recipe.surrogate_slope).add_(1).square_(), None


class PeerLayer(nn.Module):
    """A copy of one of our layers, over [time, clips, width]. Whatever has no state runs on all steps at once."""

    def __init__(self, layer: SpikingLayer) -> None:
        super().__init__()
        self.recipe, (inputs, width) = layer.recipe, layer.weights.shape
        self.leak = torch.sigmoid(layer.leak_logit.detach())
        self.linear, self.recurrent, self.filter = nn.Linear(inputs, width, not self.recipe.batch_norm), None, None
        self.linear.weight.data = layer.weights.detach().T.contiguous()
        if self.recipe.batch_norm:
            self.filter = nn.Conv1d(width, width, self.recipe.filter_taps, groups=width, bias=False)
            self.filter.weight.data = layer.filter.detach().flip(0).T[:, None].contiguous()
            self.norm, factor = nn.BatchNorm1d(width, plain.NORM_EPSILON), self.recipe.gain * (1 - self.leak)
            self.norm.weight.data, self.norm.bias.data = factor * layer.gain.detach(), factor * layer.bias.detach()
        else:
            self.linear.bias.data = layer.bias.detach().clone()
        if layer.recurrent is not None:
            self.recurrent = nn.Linear(width, width, bias=False)
            self.recurrent.weight.data = layer.recurrent.detach().T.contiguous()

    def currents(self, spikes: Tensor) -> Tensor:
        currents = self.linear(spikes)
        if self.filter is None:
            return currents
        padded = functional.pad(currents.permute(1, 2, 0), (self.recipe.filter_taps - 1, 0))
        return self.norm(self.filter(padded)).permute(2, 0, 1).contiguous()


class SnnTorchLayer(PeerLayer):
    def __init__(self, layer: SpikingLayer) -> None:
        import snntorch

        super().__init__(layer)
        width = self.recipe.width
        options = {"beta": self.leak, "learn_beta": True, "spike_grad": lambda excess: Spike.apply(excess, self.recipe)}
        options |= {"threshold": torch.ones(width), "learn_threshold": self.recipe.learn_threshold}
        # Its own subtraction comes after the leak. Ours comes before, so `forward` does it, at the same cost.
        if self.recurrent is None:
            self.neurons = snntorch.Leaky(reset_mechanism="none", **options)
        else:
            self.neurons = snntorch.RLeaky(linear_features=width, reset_mechanism="none", **options)
            self.neurons.recurrent = self.recurrent

    def forward(self, below: Tensor) -> Tensor:
        currents, record = self.currents(below), []
        spikes = membrane = torch.zeros_like(currents[0])
        for current in currents.unbind():
            state = (membrane,) if self.recurrent is None else (spikes, membrane)
            spikes, membrane = self.neurons(current, *state)
            membrane = membrane - spikes.detach()
            record.append(spikes)
        return torch.stack(record)


class SpikingJellyLayer(PeerLayer):
    """In multi-step mode where it can be. Recurrence needs single steps, and the threshold is not learned."""

    def __init__(self, layer: SpikingLayer) -> None:
        from spikingjelly.activation_based import neuron, surrogate

        super().__init__(layer)
        recipe = self.recipe
        is_fusable = recipe.model_dump(include=set(FUSABLE)) == FUSABLE

        class Surrogate(surrogate.SurrogateFunctionBase):
            @staticmethod
            def spiking_function(excess: Tensor) -> Tensor:
                return Spike.apply(excess, recipe)

        self.neurons = neuron.ParametricLIFNode(
            init_tau=1 / (1 - float(self.leak[0])),
            decay_input=False,
            v_reset=None,
            surrogate_function=surrogate.SoftSign(2.0) if is_fusable else Surrogate(),
            detach_reset=True,
            step_mode="m" if self.recurrent is None else "s",
        )

    def forward(self, below: Tensor) -> Tensor:
        self.neurons.reset()
        currents = self.currents(below)
        if self.recurrent is None:
            return self.neurons(currents)
        record = [torch.zeros_like(currents[0])]
        for current in currents.unbind():
            record.append(self.neurons(current + self.recurrent(record[-1])))
        return torch.stack(record[1:])


class Peer(nn.Module):
    def __init__(self, ours: Ours, layer_type: type[PeerLayer]) -> None:
        super().__init__()
        self.layers = nn.Sequential(*map(layer_type, ours.layers))
        self.readout, self.pooled = ours.readout, ours.pooled

    def forward(self, inputs: Tensor) -> Tensor:
        spikes = self.layers(inputs)
        return self.readout(Spikes(spikes.mean(0)[:, None] if self.pooled else spikes.transpose(0, 1)))

    def first_gradient(self) -> Tensor:
        return self.layers[0].linear.weight.grad.T


PEERS = {"snnTorch": SnnTorchLayer, "SpikingJelly": SpikingJellyLayer}


class Race:
    """Our network and its copies, checked to give the same gradient."""

    def __init__(self, shape: Shape, rate: float, peers: list[str], device: torch.device, clips: int) -> None:
        torch.manual_seed(0)
        ours = Ours(shape).to(device)
        inputs = (torch.rand(clips, FRAMES, shape.inputs) < INPUT_RATE).float().to(device)
        self.rates, self.live = ours.calibrate(inputs, rate)
        self.target = torch.randn(clips, 1 if shape.pooled else FRAMES, shape.words).to(device)
        time_first = inputs.transpose(0, 1).contiguous()
        self.runners = [(ours, inputs), *((Peer(ours, PEERS[name]).to(device), time_first) for name in peers)]
        for name, (network, given) in zip(["spikewake", *peers], self.runners, strict=True):
            self.step(network, given)
            mismatch = float((network.first_gradient() - ours.first_gradient()).norm() / ours.first_gradient().norm())
            if not mismatch < AGREEMENT:
                raise click.ClickException(f"{name}'s gradient differs by {mismatch:.1%}: not the same network")

    def step(self, network: nn.Module, inputs: Tensor) -> None:
        network.zero_grad()
        functional.mse_loss(network(inputs), self.target).backward()
        if inputs.is_cuda:
            torch.cuda.synchronize()

    def run(self, seconds: float, clock: Callable[[], float]) -> list[float]:
        """Each one's median seconds a step. They take turns, so that other load falls on all alike."""
        times: list[list[float]] = [[] for _ in self.runners]
        deadline, rounds = time.perf_counter() + seconds, 0
        while rounds < 3 or time.perf_counter() < deadline:
            rounds += 1
            for record, runner in zip(times, self.runners, strict=True):
                # A turn is several steps, as in training, where no other network empties the cache in between.
                turn_ends = clock() + 0.1
                while (start := clock()) < turn_ends:
                    self.step(*runner)
                    record.append(clock() - start)
        return [statistics.median(record) for record in times]


def cores_are_free(threads: int) -> bool:
    """Threads that share a core wait for each other at every operation, which would flatter whoever has fewest."""
    data, wall, cpu = bytes(4 << 20), time.perf_counter(), time.process_time()

    def keep_busy(_: int) -> None:
        while time.perf_counter() < wall + 0.5:
            hashlib.sha256(data)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(keep_busy, range(threads)))
    return (time.process_time() - cpu) / (time.perf_counter() - wall) > threads - 0.4


def percentages(shares: list[float]) -> str:
    return ", ".join(f"{100 * share:.1f}" for share in shares)


def versions(peers: list[str]) -> str:
    try:
        return ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ["torch", *peers])
    except importlib.metadata.PackageNotFoundError as missing:
        raise click.ClickException(f"{missing.name} is not installed. {__doc__.splitlines()[-1]}") from None


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help='Tiny at 3% against snnTorch on one thread; ends with {"ratio": X}.')
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True)
@click.option("--only", type=click.Choice(list(SHAPES)), multiple=True, help="Time these networks alone.")
@click.option("--threads", "thread_counts", type=click.IntRange(1), multiple=True, default=[1, 2], show_default=True)
@click.option("--clips", type=click.IntRange(1), default=64, show_default=True)
def main(quick: bool, device: str, only: tuple[str, ...], thread_counts: tuple[int, ...], clips: int) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise click.ClickException("PyTorch sees no CUDA device")
    peers = ["snnTorch"] if quick else list(PEERS)
    hardware = torch.cuda.get_device_name() if device == "cuda" else _kernels.instruction_set_in_use()
    click.echo(f"{versions(peers)}, {hardware}. Median ms a step: {clips} clips of {FRAMES} frames.\n")
    click.echo(f"| Network | Firing, % | Threads | spikewake | {' | '.join(peers)} |\n|{'---|' * (4 + len(peers))}")
    torch.set_flush_denormal(True)  # for the peers' sake: our kernels do it for themselves
    for name in ["Tiny"] if quick else only or SHAPES:
        narrow = SHAPES[name].layers[0].surrogate_reach == NARROW_REACH
        for rate in [0.03] if quick or narrow or device == "cuda" else [0.03, 0.1]:
            torch.set_num_threads(1)
            race = Race(SHAPES[name], rate, peers, torch.device(device), clips)
            for threads in [1] if quick or device == "cuda" else thread_counts:
                if threads > 1 and not cores_are_free(threads):
                    click.echo(f"{name} is not timed on {threads} threads: that many cores are not free", err=True)
                    continue
                torch.set_num_threads(threads)
                # One thread's CPU time is its wall time, less the waits for other programs.
                clock = time.thread_time if threads == 1 and device == "cpu" else time.perf_counter
                ours, *others = race.run(10 if quick else 1 if device == "cuda" else 3, clock)
                label = f"{name} ({percentages(race.live)}% live)" if narrow else name
                cells = [label, percentages(race.rates), str(threads)]
                cells += [f"{1e3 * ours:.1f}", *(f"{1e3 * other:.1f} ({other / ours:.1f}x)" for other in others)]
                click.echo(f"| {' | '.join(cells)} |")
    if quick:
        click.echo(json.dumps({"ratio": round(others[0] / ours, 2)}))


if __name__ == "__main__":
    main()
