"""The page for a wake word: its plots, and its worst misses and false accepts to listen to."""

import io
from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element

from scipy.io import wavfile

from spikewake.evaluate.report import figures, terms
from spikewake.evaluate.report.page import (
    NARROW_INCHES,
    WIDE_INCHES,
    data_url,
    header,
    in_order,
    messages,
    note,
    page,
    picture,
    section,
    spoken,
    table,
    tag,
    terms_section,
    tile,
    verdict_section,
)
from spikewake.evaluate.report.trace import trace
from spikewake.evaluate.results import (
    AS_RECORDED,
    PlaceClip,
    Result,
    TakeClip,
    WordResult,
)
from spikewake.evaluate.summary import (
    Summary,
    advice,
    audio_notes,
    duration,
    figure,
    recall_table,
    sensitivity_table,
    setting,
)
from spikewake.model import NO_SCORE_Q8, Model, score_from_q8
from spikewake.units import SAMPLE_RATE, Array

LEAD_SAMPLES = SAMPLE_RATE  # of a take's clip, on each side of the word


def render(model: Model, result: Result, summary: Summary) -> bytes:
    """The page for the summary's word. `result` must have been measured with `clips`."""
    word = summary["word"]
    found = result.words[word]
    return page(
        "evaluate",
        word,
        header(
            "evaluate",
            spoken(word, found.language),
            note("Language: ", in_order(found.language)),
            note(f"{len(found.takes)} takes at {setting(summary)}"),
            *([note("Model: ", in_order(summary["model"]))] if "model" in summary else []),
        ),
        verdict_section(summary["verdict"]),
        *messages("Warnings", result.warnings, "warning"),
        _tiles(summary),
        _sensitivities(summary),
        _table(found, summary),
        _charts(found, summary),
        *_example(model, result, word),
        _clips(found),
        terms_section(terms.OF_A_WORD),
        *messages("Skipped files", list(result.skipped.values()), "note"),
        note("This page holds clips of the audio that was measured. Share it only if you may share them."),
    )


def _tiles(summary: Summary) -> Element:
    accepts, work, delay = summary["false_accepts"], summary["per_second"], summary["median_delay_ms"]
    name, first = next(iter(summary["conditions"].items()))
    takes = f"{first['hits']} of {first['takes']} takes"
    if summary["mean_recall"] is None:
        recall = tile(f"Takes heard (recall), {name}", f"{first['recall']:.1%}", takes)
    else:
        recall = tile(
            "Takes heard (mean recall)", f"{summary['mean_recall']:.1%}", f"in thirteen conditions; {name}, {takes}"
        )
    return tag(
        "div",
        recall,
        _false_accepts_tile(accepts),
        tile("Median delay", "none" if delay is None else f"{delay} ms", "after the word's end"),
        tile(
            "Spikes a second",
            figure(work["input_spikes"] + work["hidden_spikes"]),
            f"{figure(work['synaptic_operations'])} synaptic and {figure(work['neuron_operations'])} neuron "
            f"operations; asleep {summary['asleep']:.0%} of the time",
        ),
        class_="tiles",
    )


def _false_accepts_tile(accepts: Summary) -> Element:
    speech, title = accepts["in_speech"], "Wakes by mistake (false accepts) an hour of speech"
    in_all = f"{accepts['count']} in all {duration(accepts['hours'])} of the negatives"
    if not speech["hours"]:
        return tile(title, "unknown", f"there is no speech; {in_all}")
    low, high = map(figure, speech["interval_95"])
    counted = f"{speech['count']} in {duration(speech['hours'])}; 95% interval {low} to {high}"
    return tile(title, figure(speech["per_hour"]), f"{counted}; {in_all}")


def _sensitivities(summary: Summary) -> Element:
    rates = {name: row["set_for_per_hour"] for name, row in summary["sensitivities"].items()}
    stated = ", ".join(f"{name} for {rate:g}" for name, rate in rates.items() if rate is not None)
    return section(
        "The three sensitivities",
        table(sensitivity_table(summary)),
        note("Each stands beside its threshold. Give one by its name, as in ", tag("code", "--threshold high"), "."),
        *([note(f"They were set on other speech, in false accepts an hour: {stated}.")] if stated else []),
        tag("p", " ".join(advice(summary))),
    )


def _charts(found: WordResult, summary: Summary) -> Element:
    trade_off = section(
        "Misses against false accepts",
        picture("The share of takes missed, by false accepts an hour", partial(figures.trade_off, found, summary)),
        note("The threshold falls from left to right. Dots mark the one in use."),
    )
    recall = section(
        "Recall against noise",
        picture("Recall by signal-to-noise ratio, as in the table", partial(figures.recall_by_snr, found, summary)),
        note("At 0 dB, the noise is as loud as the word."),
    )
    return tag("div", trade_off, recall, class_="pair")


def _table(found: WordResult, summary: Summary) -> Element:
    conditions = [each.condition for each in found.conditions.values() if each.condition]
    return section(
        "Recall in each condition",
        table(recall_table(summary)),
        *map(note, audio_notes(summary)),
        note(" ".join(f"“{each.name}”: {each.description}." for each in conditions if not each.only_adds_noise)),
    )


def _example(model: Model, result: Result, word: str) -> Iterator[Element]:
    if clip := result.words[word].strongest:
        samples = _near_word(clip)
        steps = trace(model, samples, model.card.words.index(word), result.threshold_q8)
        wide, narrow = (partial(figures.anatomy, steps, size) for size in (WIDE_INCHES, NARROW_INCHES))
        image = picture("A spectrogram above the spikes of each layer and the score", wide, narrow)
        yield section(
            "From sound to spikes to a score",
            tag("div", image, tag("div", class_="playhead", hidden=""), class_="timeline"),
            _audio(samples, "The take in the picture", id="example"),
            note("The take with the best score, ", in_order(str(clip.path)), ". Each dash is one neuron's spike."),
            *([note("In the shaded steps, the model was asleep.")] if steps.asleep.any() else []),
            *([note("Only the word's own branch is drawn.")] if model.branches else []),
        )


def _clips(found: WordResult) -> Element:
    def item(verdict: str, bad: bool, score_q8: int, samples: Array, *source: Element | str) -> Element:
        score = "no score" if score_q8 <= NO_SCORE_Q8 else f"highest score {score_from_q8(score_q8):.3f}"
        heading = tag("p", tag("b", verdict, class_="bad" if bad else ""), f" · {score}")
        return tag("li", heading, note(*source), _audio(samples, verdict))

    def take(clip: TakeClip) -> Element:
        if not clip.condition:
            verdict = "Missed as recorded"
        elif clip.heard:
            verdict = f"Heard {clip.condition.description}"
        else:
            lost = "Heard as recorded, but not" if AS_RECORDED in found.conditions else "Lost"
            verdict = f"{lost} {clip.condition.description}"
        source = in_order(str(clip.path)), f" at {clip.time:.1f} s"
        return item(verdict, not clip.heard, clip.peak_q8, _near_word(clip), *source)

    def negative(clip: PlaceClip) -> Element:
        place = clip.place
        after: list[Element | str] = [", just after ", in_order(str(place.follows))] if place.follows else []
        source = in_order(str(place.path)), f" at {place.time:.1f} s", *after
        verdict = "Accepted" if clip.accepted else "Not accepted"
        return item(verdict, clip.accepted, place.score_q8, clip.samples, *source)

    def listed(title: str, text: str, items: list[Element]) -> list[Element]:
        return [section(title, note(text), tag("ul", *items, class_="clips"))] if items else []

    takes = listed(
        "Weakest takes",
        "Those missed as recorded, then in the least noise, then in other conditions, and then the closest calls.",
        [*map(take, found.weakest)],
    )
    accepts = listed(
        "Worst false accepts",
        "The detections in the negatives that scored highest, each near its clip's end.",
        [negative(clip) for clip in found.negatives.clips if clip.accepted],
    )
    calls = listed(
        "Closest calls in the negatives",
        "The highest scores that stayed under the threshold, each near its clip's end.",
        [negative(clip) for clip in found.negatives.clips if not clip.accepted],
    )
    return tag("div", *takes, *accepts, *calls, class_="pair")


def _near_word(clip: TakeClip) -> Array:
    return clip.samples[max(clip.word.start - LEAD_SAMPLES, 0) : clip.word.stop + LEAD_SAMPLES]


def _audio(samples: Array, label: str, **attributes: str) -> Element:
    file = io.BytesIO()
    wavfile.write(file, SAMPLE_RATE, samples)
    return tag("audio", controls="", aria_label=label, src=data_url("audio/wav", file.getvalue()), **attributes)
