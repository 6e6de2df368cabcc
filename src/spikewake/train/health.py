"""Names the layers that cannot learn, with the remedy."""

from spikewake.network import Spikes
from spikewake.recipe import Recipe

DEAD_BELOW = 0.0005
SATURATED_ABOVE = 0.6


def firing_rates(activity: list[Spikes]) -> list[float]:
    """The share of each layer's neurons that fire in a step."""
    return [float(spikes.values.count_nonzero()) / spikes.values.numel() for spikes in activity]


def diagnose(rates: list[float], recipe: Recipe) -> list[str]:
    """`rates` has the main layers', and then the listener's or each branch's."""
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
