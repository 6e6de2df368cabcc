"""The page for a model of several words: its confusion matrix and its cost."""

from xml.etree.ElementTree import Element

from spikewake.evaluate.commands import cost_lines, cost_table, stream_lines
from spikewake.evaluate.report import terms
from spikewake.evaluate.report.page import (
    header,
    in_order,
    messages,
    note,
    page,
    section,
    spoken,
    table,
    tag,
    terms_section,
    tile,
    verdict_section,
)
from spikewake.evaluate.summary import Summary, figure


def render(summary: Summary) -> bytes:
    low, high = summary["interval_95"]
    cost, stream = summary["cost"], [tag("p", line) for line in stream_lines(summary)]
    return page(
        "evaluate",
        summary["model"],
        header("evaluate", in_order(summary["model"]), about(summary)),
        verdict_section(summary["verdict"]),
        *messages("Warnings", summary["warnings"], "warning"),
        tag(
            "div",
            tile("Accuracy", f"{summary['accuracy']:.1%}", f"95% interval {low:.1%} to {high:.1%}"),
            tile("Mistakes", f"{summary['clips'] - summary['correct']:,}", f"in {summary['clips']:,} clips"),
            tile(
                "Spikes a second", figure(sum(cost["spikes"])), f"{figure(cost['spikes'][0])} of them from the encoder"
            ),
            tile("Energy a second", f"{figure(cost['microjoules'])} µJ", "estimated, at 45 nm"),
            class_="tiles",
        ),
        section("Confusion", note("Each row is the word that was said, and each column the answer."), _matrix(summary)),
        *([section("In a stream", *stream)] if stream else []),
        cost_section(cost),
        terms_section(terms.OF_COMMANDS),
        *messages("Skipped files", [skipped["message"] for skipped in summary["skipped"]], "note"),
    )


def about(summary: Summary) -> Element:
    languages = ", ".join(dict.fromkeys(summary["languages"]))
    return note(in_order(f"{len(summary['words'])} words ({languages}), on the {summary['split']} split"))


def cost_section(cost: Summary) -> Element:
    return section(
        "Cost",
        *(tag("p", line) for line in cost_lines(cost)),
        table(cost_table(cost)),
        note("An addition counts as 0.9 pJ and a multiply-add as 4.6 pJ. Memory traffic is not counted."),
    )


def _matrix(summary: Summary) -> Element:
    """A table and not a plot, so that words in any script can be read."""

    def cell(count: int, clips: int, is_right: bool) -> Element:
        colour, strength = ("accent", 40 * count / clips) if is_right else ("alarm", min(70, 400 * count / clips))
        shade = f"background: color-mix(in srgb, var(--{colour}) {strength:.0f}%, transparent)"
        return tag("td", str(count or ""), style=shade)

    def heading(word: str, language: str, scope: str) -> Element:
        label: list[Element | str] = [" ", tag("small", language)] if len(set(summary["languages"])) > 1 else []
        return tag("th", spoken(word, language), *label, scope=scope)

    words, rows = list(zip(summary["words"], summary["languages"], strict=True)), []
    for said, (word, counts) in enumerate(zip(words, summary["confusion"], strict=True)):
        cells = (cell(count, max(1, sum(counts)), heard == said) for heard, count in enumerate(counts))
        rows.append(tag("tr", heading(*word, "row"), *cells))
    head = tag("thead", tag("tr", tag("td"), *(heading(*word, "col") for word in words)))
    return tag("div", tag("table", head, tag("tbody", *rows), class_="matrix"), class_="scroll", tabindex="0")
