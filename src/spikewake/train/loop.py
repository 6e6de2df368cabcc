"""Runs a training's steps, with progress, checkpoints and checks of the layers' health."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

from spikewake.network import Spikes
from spikewake.progress import Say, count, expect
from spikewake.recipe import Recipe
from spikewake.train import processes
from spikewake.train.checkpoint import Checkpoint
from spikewake.train.learner import Learner

CHECKPOINT_EVERY_S = 20
CHECK_EVERY_STEPS = 50
FEWEST_CHECKS = 10
WIDE_ABOVE = 256  # neurons in a layer; such a network always learns with `quick_products`
NEURON_STEP_S, SCREENING_S, MEASURING_S = 7e-5, 15, 10  # roughly, to say how long is left
DEAD_BELOW = 0.0005
SATURATED_ABOVE = 0.6


def firing_rates(activity: list[Spikes]) -> list[float]:
    """The share of each layer's neurons that fire in a step."""
    return [float(spikes.values.count_nonzero()) / spikes.values.numel() for spikes in activity]


def diagnose(rates: list[float], recipe: Recipe) -> list[str]:
    """Names the layers that cannot learn. `rates` has the main layers', and then the listener's or each branch's."""
    others = ("branches", recipe.branches.layers) if recipe.has_branches else ("listener", recipe.listener.layers)
    findings = []
    for number, rate in enumerate(rates):
        beyond = number - len(recipe.layers)
        name = f"layers[{number}]" if beyond < 0 else f"{others[0]}.layers[{beyond % len(others[1])}]"
        if rate < DEAD_BELOW:
            findings.append(
                f"{name} is dead: lower its threshold, raise its gain or leak, or lower training.activity_penalty"
            )
        elif rate > SATURATED_ABOVE:
            findings.append(
                f"{name} is saturated: raise its threshold, lower its gain or leak, or raise training.activity_penalty"
            )
    return findings


def expect_training(recipe: Recipe) -> None:
    expect("training", recipe.training.steps * sum(layer.width for layer in recipe.layers) * NEURON_STEP_S)
    expect("screening", SCREENING_S)
    expect("measuring", MEASURING_S)


@contextmanager
def quick_products() -> Iterator[None]:
    """Lets matrices multiply in 16 bits, where the processor can."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def _run(learner: Learner, checkpoint: Checkpoint | None, say: Say) -> None:
    saved_at, losses, told, status = time.monotonic(), [], set[str](), ""
    while learner.steps_done < learner.steps:
        loss, activity = learner.step()
        losses.append(loss)
        done = learner.steps_done
        if learner.has_ended_one_of(FEWEST_CHECKS) or done % CHECK_EVERY_STEPS == 0:
            rates, losses = firing_rates(activity), losses[-CHECK_EVERY_STEPS:]
            status = f"loss {torch.stack(losses).mean():.3f}, layers firing " + " ".join(
                f"{rate:.0%}" for rate in rates
            )
            for finding in sorted(set(diagnose(rates, learner.recipe)) - told):
                told.add(finding)
                say(f"warning: at step {done}, {finding}")
        count("training", done, learner.steps, status)
        if checkpoint and processes.rank() == 0 and time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
            checkpoint.save(learner.state())
            saved_at = time.monotonic()


def optimise(learner: Learner, checkpoint: Checkpoint | None, say: Say) -> None:
    """Goes on from the checkpoint, if there is one, and leaves the last step's state in it."""
    is_first, is_wide = processes.rank() == 0, any(layer.width > WIDE_ABOVE for layer in learner.recipe.layers)
    if checkpoint and (state := processes.from_first(checkpoint.load(learner.network, say) if is_first else None)):
        learner.restore(state)
        say(f"resuming at step {learner.steps_done} from {checkpoint.path}")
    try:
        with quick_products() if is_wide else nullcontext():
            _run(learner, checkpoint, say)
    except KeyboardInterrupt:
        if checkpoint and checkpoint.path.exists():
            say("stopped; the same command resumes")
        raise
    if checkpoint and is_first:
        checkpoint.save(learner.state())
