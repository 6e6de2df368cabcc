"""The plots. They hold no text from users, since their one font lacks most scripts."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter
from scipy.signal import spectrogram

from spikewake.evaluate.report.trace import Trace
from spikewake.evaluate.results import ConditionResult, WordResult
from spikewake.evaluate.summary import Summary, figure
from spikewake.units import SAMPLE_RATE

TRACE_LEFT, TRACE_RIGHT = 0.62, 0.06  # inches beside the time axis
CHART_INCHES = 4.6, 3.5
RANGE_DB = 60


@dataclass(frozen=True)
class Theme:
    paper: str
    ink: str
    faint: str
    rule: str
    accent: str
    alarm: str
    series: tuple[str, ...]


LIGHT = Theme(
    "#ffffff", "#1b2030", "#5b6478", "#e2e5ec", "#0b7a75", "#c8372d",
    ("#0b7a75", "#2d6fd2", "#7a4fd0", "#c23b94", "#d9641e", "#a98500"),
)  # fmt: skip
DARK = Theme(
    "#151925", "#e9ecf4", "#9aa3b8", "#2a3042", "#4fd8c8", "#ff7d70",
    ("#4fd8c8", "#69a8ff", "#b095ff", "#f57fcb", "#ff9a5c", "#f0d060"),
)  # fmt: skip

Plot = Callable[[Theme], Figure]


def draw(plot: Plot, theme: Theme, form: str, dpi: int = 170) -> bytes:
    """The bytes of an "svg" or a "png" file."""
    settings = {
        "font.size": 9,
        "svg.hashsalt": "spikewake",  # the same plot gives the same bytes
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "legend.frameon": False,
        "xtick.major.size": 0,
        "ytick.major.size": 0,
        "xtick.major.pad": 5,
        "ytick.major.pad": 5,
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], theme.paper),
        **dict.fromkeys(["axes.edgecolor", "grid.color"], theme.rule),
        **dict.fromkeys(["axes.labelcolor", "xtick.color", "ytick.color"], theme.faint),
        "text.color": theme.ink,
    }
    file = io.BytesIO()
    with style.context(["default", settings]):
        plot(theme).savefig(file, format=form, dpi=dpi, metadata={"Date": None})
    return file.getvalue()


def empty_chart(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    chart = Figure(CHART_INCHES, layout="constrained")
    axes = chart.subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid()
    return chart, axes


def _chart(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    chart, axes = empty_chart(x_label, y_label)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return chart, axes


def _by_snr(found: WordResult) -> dict[str, ConditionResult]:
    """The conditions that differ only in noise. A line for each of the others would be too many to read."""
    return {
        name: each for name, each in found.conditions.items() if not each.condition or each.condition.only_adds_noise
    }


def trade_off(found: WordResult, summary: Summary, theme: Theme) -> Figure:
    """Misses against false accepts as the threshold moves, with a dot at the threshold in use."""
    accepts, peaks_q8, of = summary["false_accepts"]["in_speech"], found.negatives.speech_peaks_q8, "speech"
    if not accepts["hours"]:
        accepts, peaks_q8, of = summary["false_accepts"], found.negatives.peaks_q8, "sound with no speech"
    (chart, axes), hours = _chart(f"False accepts an hour of {of}", "Missed"), accepts["hours"]
    most = math.ceil(max(20, 30 * hours, 2 * accepts["count"]))
    # Just above the (n+1)th peak, n false accepts get through. With no peak left, any score at all is heard.
    thresholds_q8 = np.append(peaks_q8, np.iinfo(np.int16).min)[: most + 1] + 1
    rates = np.append(np.arange(len(thresholds_q8)), most) / hours
    highest, colours = 0.1, (*theme.series, theme.faint)
    for index, (name, condition) in enumerate(_by_snr(found).items()):
        colour, takes = colours[index % len(colours)], len(condition.peaks_q8)
        missed = np.searchsorted(np.sort(condition.peaks_q8), thresholds_q8) / takes
        axes.step(rates, np.append(missed, missed[-1]), where="post", color=colour, label=name, clip_on=False)
        now = 1 - condition.hits / takes
        axes.plot(accepts["per_hour"], now, "o", color=colour, mec=theme.paper, clip_on=False, zorder=3)
        highest = max(highest, missed[0], now)
    axes.set_xscale("symlog", linthresh=1 / hours, linscale=0.4)
    decades = range(math.floor(-math.log10(hours)), math.ceil(math.log10(rates[-1])) + 1)
    ticks = [0, *(tick for power in decades for tick in (10**power, 3 * 10**power) if 1 / hours <= tick <= rates[-1])]
    axes.set_xticks(ticks, map(figure, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set(xlim=(0, rates[-1]), ylim=(0, min(1.0, 1.08 * highest)))
    chart.legend(loc="outside upper center", ncols=4, handlelength=0.9, handletextpad=0.4, columnspacing=1)
    return chart


def recall_by_snr(found: WordResult, summary: Summary, theme: Theme) -> Figure:
    chart, axes = _chart("Signal-to-noise ratio", "Recall")
    requested, names = summary["requested"], list(_by_snr(found))
    for part, colour, line, label in (
        (requested, theme.faint, "o--", f"at {requested['threshold']}"),
        (summary, theme.accent, "o-", "at the threshold in use"),
    ):
        recalls = [part["conditions"][name]["recall"] for name in names]
        axes.plot(names, recalls, line, color=colour, ms=5, label=label, clip_on=False)
    axes.set_ylim(0, 1)
    axes.set_xticks(range(len(names)), [name.replace("as ", "as\n") for name in names])
    chart.legend(loc="outside upper center", ncols=2, reverse=True)
    return chart


def anatomy(trace: Trace, size: tuple[float, float], theme: Theme) -> Figure:
    """Sound, spikes and score on one time axis. `size` is in inches."""
    (width, height), layers = size, len(trace.spikes) - 1
    chart = Figure(size)
    margins = {"left": TRACE_LEFT / width, "right": 1 - TRACE_RIGHT / width, "bottom": 0.42 / height, "top": 0.985}
    ratios = [2.8, 2.8, *[3.6 / layers] * layers, 1.7]
    rows: Sequence[Axes] = chart.subplots(layers + 3, sharex=True, height_ratios=ratios, gridspec_kw=margins)
    chart.subplots_adjust(hspace=0.12)
    sound, *rasters, score = rows
    seconds = len(trace.samples) / SAMPLE_RATE
    _spectrogram(sound, trace)

    # A spike is a dash of about one step by one neuron, in points, and stronger when it is higher.
    dash = max(1.0, 0.75 * 72 * (width - TRACE_LEFT - TRACE_RIGHT) / len(trace.times))
    for index, (axes, (name, spikes)) in enumerate(zip(rasters, trace.spikes.items(), strict=True)):
        steps, neurons = np.nonzero(spikes)
        strength = 0.55 + 0.45 * np.sqrt(np.abs(spikes[steps, neurons]) / max(np.abs(spikes).max(), 1))
        colours = np.tile(to_rgba(theme.series[index % len(theme.series)]), (len(steps), 1))
        colours[:, 3] = strength
        row = np.clip(1.5 * 72 * height * axes.get_position().height / spikes.shape[1], 0.4, 3)
        axes.scatter(trace.times[steps], neurons, dash**2, colours, marker="_", linewidths=row, rasterized=True)
        axes.set(ylim=(-1, spikes.shape[1]), yticks=[])
        axes.set_ylabel(
            name.replace("branch ", "branch\n") if index else "input\nspikes", rotation=0, ha="right", va="center"
        )

    _shade_sleep(rasters, trace, theme)
    score.fill_between(trace.times, trace.scores, color=theme.accent, alpha=0.2, linewidth=0)
    score.plot(trace.times, trace.scores, color=theme.accent)
    score.axhline(trace.threshold, color=theme.faint, linestyle="--", linewidth=0.8)
    side = "top" if trace.threshold > 0.6 else "bottom"
    score.text(0.01 * seconds, trace.threshold, "threshold", color=theme.faint, va=side, size=8)
    for time in trace.fired:
        score.axvline(time, color=theme.alarm, linewidth=1.2)
        score.text(time, 0.78, "wakes  ", color=theme.alarm, ha="right", weight="bold")
    score.set(xlim=(0, seconds), ylim=(-0.04, 1.06), yticks=[0, 1], xlabel="seconds")
    score.set_ylabel("score", rotation=0, ha="right", va="center", labelpad=-3)
    return chart


def _shade_sleep(rasters: Sequence[Axes], trace: Trace, theme: Theme) -> None:
    starts = np.append(0, trace.times)
    for start, end in starts[np.flatnonzero(np.diff(trace.asleep, prepend=False, append=False))].reshape(-1, 2):
        for axes in rasters:
            axes.axvspan(start, end, color=theme.rule, alpha=0.6, linewidth=0)
        if end - start > 0.1 * starts[-1]:  # wide enough for the word
            middle = (start + end) / 2, np.mean(rasters[0].get_ylim())
            rasters[0].annotate("asleep", middle, color=theme.faint, ha="center", va="center", size=8)


def _spectrogram(axes: Axes, trace: Trace) -> None:
    hertz, times, power = spectrogram(trace.samples.astype(float), SAMPLE_RATE, "hann", 400, 320, 1024)
    db = 10 * np.log10(power * (1 + hertz[:, None] / 500) + 1e-6)  # the tilt lifts speech's faint treble
    axes.pcolormesh(times, hertz, db, cmap="magma", vmin=db.max() - RANGE_DB, rasterized=True)
    axes.set_yscale("function", functions=(lambda f: np.log1p(f / 700), lambda mel: 700 * np.expm1(mel)))
    axes.set_ylim(60, SAMPLE_RATE / 2)
    axes.set_yticks([500, 2000, 6000], ["0.5 kHz", "2 kHz", "6 kHz"])
