"""The report: one page that holds its own plots and audio. It is built as a tree, so users' text stays text."""

import base64
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from string import Template
from xml.etree.ElementTree import Element, tostring

from scipy.io import wavfile

from spikewake.evaluate import figures
from spikewake.evaluate.figures import DARK, LIGHT, Plot, Theme
from spikewake.evaluate.results import NO_SCORE_Q8, MomentClip, Result, TakeClip, WordResult, condition_name
from spikewake.evaluate.summary import Summary, advice, duration, figure, setting, table
from spikewake.evaluate.trace import trace
from spikewake.model import Model, score_from_q8
from spikewake.stages import SAMPLE_RATE, Array

TEMPLATE = Path(__file__).with_name("report.html")
NARROW, NIGHT = "(max-width: 720px)", "(prefers-color-scheme: dark)"
WIDE_INCHES, NARROW_INCHES = (10.0, 5.6), (4.4, 5.2)
LEAD_SAMPLES = SAMPLE_RATE  # of a take's clip, on each side of the word


def render(model: Model, result: Result, summary: Summary) -> bytes:
    """The page for the summary's word. `result` must have been measured with `clips`."""
    word = summary["word"]
    found = result.words[word]
    main = _tag(
        "main",
        _tag(
            "header",
            _tag("p", "spikewake evaluate", class_="brand"),
            _tag("h1", _tag("bdi", word)),
            _note(f"{len(found.takes)} takes at {setting(summary)}"),
            *([_note("Model: ", _tag("bdi", summary["model"]))] if "model" in summary else []),
        ),
        *_messages("Warnings", result.warnings, "warning"),
        _tiles(summary),
        _charts(found, summary),
        _table(summary),
        *_example(model, result, word),
        _clips(found, result.threshold_q8),
        *_messages("Skipped files", list(result.skipped.values()), "note"),
        _note("This page holds clips of the audio that was measured. Share it only if you may share them."),
    )
    page = Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        title=_html(_tag("title", f"{word} · spikewake evaluate")),
        main=_html(main),
        light=_variables(LIGHT),
        dark=_variables(DARK),
        narrow=NARROW,
        wide_left=f"{figures.TRACE_LEFT / WIDE_INCHES[0]:.2%}",
        wide_right=f"{figures.TRACE_RIGHT / WIDE_INCHES[0]:.2%}",
        narrow_left=f"{figures.TRACE_LEFT / NARROW_INCHES[0]:.2%}",
        narrow_right=f"{figures.TRACE_RIGHT / NARROW_INCHES[0]:.2%}",
    )
    return page.encode(errors="backslashreplace")  # a file's name need not be valid Unicode


def _tiles(summary: Summary) -> Element:
    def tile(label: str, value: str, detail: str) -> Element:
        return _tag("div", _tag("small", label), _tag("b", value), _tag("small", detail), class_="tile")

    accepts, work, delay = summary["false_accepts"], summary["per_second"], summary["median_delay_ms"]
    name, first = next(iter(summary["conditions"].items()))
    low, high = map(figure, accepts["interval_95"])
    return _tag(
        "div",
        tile(f"Recall, {name}", f"{first['recall']:.1%}", f"{first['hits']} of {first['takes']} takes"),
        tile(
            "False accepts an hour",
            figure(accepts["per_hour"]),
            f"{accepts['count']} in {duration(accepts['hours'])}; 95% interval {low} to {high}",
        ),
        tile("Median delay", "none" if delay is None else f"{delay} ms", "after the word's end"),
        tile(
            "Spikes a second",
            figure(work["input_spikes"] + work["hidden_spikes"]),
            f"{figure(work['synaptic_operations'])} synaptic and {figure(work['neuron_operations'])} neuron operations",
        ),
        class_="tiles",
    )


def _charts(found: WordResult, summary: Summary) -> Element:
    trade_off = _section(
        "Misses against false accepts",
        _picture("The share of takes missed, by false accepts an hour", partial(figures.trade_off, found, summary)),
        _note("The threshold falls from left to right. Dots mark the one in use."),
    )
    recall = _section(
        "Recall against noise",
        _picture("Recall by signal-to-noise ratio, as in the table", partial(figures.recall_by_snr, summary)),
        _note("At 0 dB, the noise is as loud as the word."),
    )
    return _tag("div", trade_off, recall, class_="pair")


def _table(summary: Summary) -> Element:
    heading, *rows = table(summary)
    head = _tag("thead", _tag("tr", *(_tag("th", cell) for cell in heading)))
    body = _tag("tbody", *(_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows))
    return _section(
        "Choosing a threshold",
        _tag("p", " ".join(advice(summary))),
        _tag("div", _tag("table", head, body), class_="scroll", tabindex="0"),
        _note("A repeat is a second detection of one take. A stray is a detection away from the word."),
    )


def _example(model: Model, result: Result, word: str) -> Iterator[Element]:
    if clip := result.words[word].strongest:
        samples = _near_word(clip)
        steps = trace(model, samples, model.card.words.index(word), result.threshold_q8)
        wide, narrow = (partial(figures.anatomy, steps, size) for size in (WIDE_INCHES, NARROW_INCHES))
        picture = _picture("A spectrogram above the spikes of each layer and the score", wide, narrow)
        yield _section(
            "From sound to spikes to a score",
            _tag("div", picture, _tag("div", class_="playhead", hidden=""), class_="timeline"),
            _audio(samples, "The take in the picture", id="example"),
            _note("The take with the best score, ", _tag("bdi", str(clip.path)), ". Each dash is one neuron's spike."),
        )


def _clips(found: WordResult, threshold_q8: int) -> Element:
    def item(verdict: str, bad: bool, score_q8: int, samples: Array, *source: Element | str) -> Element:
        score = "no score" if score_q8 <= NO_SCORE_Q8 else f"score {score_from_q8(score_q8):.3f}"
        heading = _tag("p", _tag("b", verdict, class_="bad" if bad else ""), f" · {score}")
        return _tag("li", heading, _note(*source), _audio(samples, verdict))

    def take(clip: TakeClip) -> Element:
        verdict = f"{'Heard' if clip.heard else 'Missed'}, {condition_name(clip.snr_db)}"
        return item(verdict, not clip.heard, clip.peak_q8, _near_word(clip), _tag("bdi", str(clip.path)))

    def peak(clip: MomentClip) -> Element:
        moment, over = clip.moment, clip.moment.score_q8 >= threshold_q8
        after: list[Element | str] = [", just after ", _tag("bdi", str(moment.follows))] if moment.follows else []
        source = _tag("bdi", str(moment.path)), f" at {moment.time:.1f} s", *after
        return item(
            "Over the threshold" if over else "Under the threshold", over, moment.score_q8, clip.samples, *source
        )

    misses = _section(
        "Worst misses",
        _note("The takes that were missed in the least noise, then the closest calls."),
        _tag("ul", *map(take, found.weakest), class_="clips"),
    )
    peaks = found.negatives.clips
    accepts = _section(
        "Worst false accepts",
        _note("The highest scores in the negatives, each near its clip's end." if peaks else "Nothing had a score."),
        _tag("ul", *map(peak, peaks), class_="clips"),
    )
    return _tag("div", misses, accepts, class_="pair")


def _near_word(clip: TakeClip) -> Array:
    return clip.samples[clip.word.start - LEAD_SAMPLES : clip.word.stop + LEAD_SAMPLES]


def _messages(title: str, messages: list[str], kind: str) -> Iterator[Element]:
    if messages:
        yield _tag("section", _tag("h2", title), _tag("ul", *(_tag("li", text) for text in messages)), class_=kind)


def _picture(description: str, plot: Plot, narrow: Plot | None = None) -> Element:
    def drawn(plot: Plot, theme: Theme) -> str:
        return _data_url("image/svg+xml", figures.draw(plot, theme, "svg"))

    choices = [(f"{NARROW} and {NIGHT}", narrow, DARK), (NARROW, narrow, LIGHT), (NIGHT, plot, DARK)]
    sources = (_tag("source", media=media, srcset=drawn(each, theme)) for media, each, theme in choices if each)
    return _tag("picture", *sources, _tag("img", alt=description, src=drawn(plot, LIGHT)))


def _audio(samples: Array, label: str, **attributes: str) -> Element:
    file = io.BytesIO()
    wavfile.write(file, SAMPLE_RATE, samples)
    return _tag("audio", controls="", aria_label=label, src=_data_url("audio/wav", file.getvalue()), **attributes)


def _data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _variables(theme: Theme) -> str:
    return " ".join(
        f"--{name}: {getattr(theme, name)};" for name in ("paper", "ink", "faint", "rule", "accent", "alarm")
    )


def _section(title: str, *content: Element) -> Element:
    return _tag("section", _tag("h2", title), *content)


def _note(*content: Element | str) -> Element:
    return _tag("p", *content, class_="note")


def _tag(name: str, /, *content: Element | str, **attributes: str) -> Element:
    element = Element(name, {key.rstrip("_").replace("_", "-"): value for key, value in attributes.items()})
    for part in content:
        if isinstance(part, Element):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + part
        else:
            element.text = (element.text or "") + part
    return element


def _html(element: Element) -> str:
    return tostring(element, "unicode", "html")
