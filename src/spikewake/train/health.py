"""Names the layers that cannot learn, with the remedy."""

from spikewake.network import Spikes

DEAD_BELOW = 0.0005
SATURATED_ABOVE = 0.6


def firing_rates(activity: list[Spikes]) -> list[float]:
    """The share of each layer's neurons that fire in a step."""
    return [float(spikes.values.count_nonzero()) / spikes.values.numel() for spikes in activity]


def diagnose(rates: list[float], main_layers: int) -> list[str]:
    """`rates` has the main layers', and then the listener's."""
    findings = []
    for number, rate in enumerate(rates):
        name = f"layers[{number}]" if number < main_layers else f"listener.layers[{number - main_layers}]"
        if rate < DEAD_BELOW:
            findings.append(
                f"{name} is dead: lower its threshold, raise its gain or leak, or lower training.activity_penalty"
            )
        elif rate > SATURATED_ABOVE:
            findings.append(
                f"{name} is saturated: raise its threshold, lower its gain or leak, or raise training.activity_penalty"
            )
    return findings
