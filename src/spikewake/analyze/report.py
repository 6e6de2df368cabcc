"""An analysis in words, and as a page of plots."""

from collections.abc import Iterator
from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from spikewake.evaluate.commands import cost_lines, cost_table
from spikewake.evaluate.report.commands import about, cost_section
from spikewake.evaluate.report.figures import Theme, empty_chart
from spikewake.evaluate.report.page import header, in_order, messages, note, page, picture, section, tag, tile
from spikewake.evaluate.summary import Summary, aligned, figure

NO_GRADIENT = "The gradient is not analysed in a model with language branches or typed words."


def _shown(correlation: float | None) -> str:
    return "undefined" if correlation is None else f"{correlation:.2f}"


def _correlation_line(summary: Summary, name: str) -> str:
    across, within = map(_shown, summary["gradient_correlation"][name].values())
    return f"Gradient size correlates with {name}: {across} across bands, {within} within clips"


def lines(summary: Summary) -> Iterator[str]:
    probe = summary["probe"]
    yield f"Linear probe on the input spikes: {probe['accuracy']:.1%} ({probe['correct']} of {probe['clips']} clips)"
    yield f"Mean reconstruction error: {summary['reconstruction_error_db']:.2f} dB"
    yield from [_correlation_line(summary, name) for name in summary["gradient_correlation"] or ()] or [NO_GRADIENT]
    if steps := summary["encoder_steps"]:
        first, last = (f"{record['coarse_db']:.2f} and {record['fine_db']:.2f} dB" for record in (steps[0], steps[-1]))
        yield f"The encoder's steps: {first} at the start, {last} at the end"
    yield from cost_lines(summary["cost"])
    yield ""
    yield from aligned(cost_table(summary["cost"]))


def _firing(cost: Summary, theme: Theme) -> Figure:
    chart, axes = empty_chart("", "Share that fires in a step")
    names = [name.replace(" ", "\n") for name in cost["stages"]]
    bars = axes.bar(names, [1 - sparsity for sparsity in cost["sparsity"]], color=theme.series)
    axes.bar_label(bars, [f"{figure(count)}/s" for count in cost["spikes"]], padding=2)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return chart


def _steps(records: list[Summary], theme: Theme) -> Figure:
    chart, axes = empty_chart("Training step", "dB")
    for name, colour in zip(("coarse", "fine"), theme.series, strict=False):
        axes.plot([x["step"] for x in records], [x[f"{name}_db"] for x in records], color=colour, label=name)
    axes.set_ylim(bottom=0)
    chart.legend(loc="outside upper center", ncols=2)
    return chart


def _gradient(bands: Summary, key: str, label: str, theme: Theme) -> Figure:
    chart, axes = empty_chart(label, "Mean size of the gradient")
    dots = axes.scatter(
        bands[key], bands["gradient"], 18, range(len(bands[key])), cmap="viridis", edgecolors=theme.rule
    )
    chart.colorbar(dots, label="Band, from low to high")
    return chart


def render(summary: Summary) -> bytes:
    cost, probe, bands, steps = summary["cost"], summary["probe"], summary["bands"], summary["encoder_steps"]
    correlations = summary["gradient_correlation"]
    tiles = (
        tile("Input spikes a second", figure(cost["spikes"][0]), f"{cost['sparsity'][0]:.1%} sparse"),
        tile("Linear probe", f"{probe['accuracy']:.1%}", f"{probe['correct']} of {probe['clips']} clips"),
        tile("Reconstruction error", f"{summary['reconstruction_error_db']:.2f} dB", "the mean over bands and frames"),
        tile(
            "Gradient against error",
            _shown(correlations["error"]["across_bands"]) if correlations else "none",
            "correlation across bands" if correlations else NO_GRADIENT,
        ),
    )
    plots = (
        section("Spikes", picture("The share of each stage that fires", partial(_firing, cost))),
        section(
            "The two steps over training",
            picture("The coarse and the fine step", partial(_steps, steps)) if steps else note("Not recorded."),
        ),
        *(
            section(
                f"Gradient against {name}",
                picture(f"Each band's gradient by its {name}", partial(_gradient, bands, key, label)),
                note(_correlation_line(summary, name) + "."),
            )
            for name, key, label in (
                ("error", "error_db", "Reconstruction error, dB"),
                ("activity", "activity", "Spikes a frame"),
            )
            if correlations
        ),
    )
    return page(
        "analyze",
        summary["model"],
        header("analyze", in_order(summary["model"]), about(summary)),
        tag("div", *tiles, class_="tiles"),
        tag("div", *plots, class_="pair"),
        cost_section(cost),
        *messages("Skipped files", [skipped["message"] for skipped in summary["skipped"]], "note"),
    )
