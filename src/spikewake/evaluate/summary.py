"""One word's figures, as the JSON object and as the sentences and table that the terminal and the page share."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from spikewake.evaluate.conditions import STANDARD_CONDITIONS
from spikewake.evaluate.rates import Evidence, choose_threshold, hours_needed, rate_interval
from spikewake.evaluate.results import ConditionResult, Result, WordResult
from spikewake.model import score_from_q8, score_to_q8
from spikewake.units import Array

Summary = dict[str, Any]  # docs/reference/evaluation.md lists the keys
STANDARD_NAMES = [condition.name for condition in STANDARD_CONDITIONS]


def summarise(result: Result, word: str, per_hour: float) -> Summary:
    """`per_hour` is the rate of false accepts to find a threshold for."""
    conditions, negatives = result.words[word].conditions, result.words[word].negatives
    evidence = Evidence(negatives.peaks_q8, negatives.speech_peaks_q8, result.speech_hours, result.with_speech_hours)
    wanted_q8 = choose_threshold(evidence, per_hour, result.own_threshold_q8)
    rows = {
        name: {
            "snr_db": condition.snr_db,
            **_recall(condition.hits, condition),
            "median_delay_ms": _median_ms(condition.delays),
            "repeats": condition.repeats,
            "strays": condition.extra_detections,
        }
        for name, condition in conditions.items()
    }
    return {
        "word": word,
        "language": result.words[word].language,
        "threshold": _short_score(result.threshold_q8),
        "noise_files": result.noise_files,
        "rooms": result.rooms,
        "reverb_files": result.reverb_files,
        "talker_files": result.talker_files,
        "conditions": rows,
        "mean_recall": _mean_recall(rows),
        "median_delay_ms": _median_ms(np.concatenate([condition.delays for condition in conditions.values()])),
        "false_accepts": {
            **rate_of(negatives.false_accepts, result.hours),
            "in_speech": rate_of(negatives.speech_false_accepts, result.speech_hours),
            "first": [
                {
                    "file": str(place.path),
                    "time": place.time,
                    "score": score_from_q8(place.score_q8),
                    "follows": place.follows and str(place.follows),
                }
                for place in negatives.first_false_accepts
            ],
        },
        **work_in(result),
        "sensitivities": {
            name: {"set_for_per_hour": each.false_accepts_per_hour, **_at(each.threshold_q8, result.words[word])}
            for name, each in result.sensitivities.items()
        },
        "requested": {
            "per_hour": per_hour,
            "supported": result.speech_hours >= hours_needed(per_hour),
            "is_the_models": wanted_q8 == result.own_threshold_q8,
            "hours_needed": hours_needed(per_hour),
            **_at(wanted_q8, result.words[word]),
        },
        "uncounted_files": result.words[word].uncounted,
        "skipped": [{"file": str(path), "message": message} for path, message in result.skipped.items()],
        "warnings": result.warnings,
    }


def rate_of(count: int, hours: float) -> Summary:
    """No audio shows no rate."""
    per_hour, interval = (count / hours, rate_interval(count, hours)) if hours else (None, None)
    return {"count": count, "hours": hours, "per_hour": per_hour, "interval_95": interval}


def work_in(result: Result) -> Summary:
    return {"per_second": result.work_per_second._asdict(), "asleep": result.asleep}


def _at(threshold_q8: int, found: WordResult) -> Summary:
    """The figures at another threshold, by the peak scores."""
    rows = {name: _recall(each.hits_at(threshold_q8), each) for name, each in found.conditions.items()}
    return {
        "threshold": _short_score(threshold_q8),
        "false_accepts": int((found.negatives.peaks_q8 >= threshold_q8).sum()),
        "speech_false_accepts": int((found.negatives.speech_peaks_q8 >= threshold_q8).sum()),
        "conditions": rows,
        "mean_recall": _mean_recall(rows),
    }


def _recall(hits: int, condition: ConditionResult) -> dict[str, float]:
    return {"recall": hits / len(condition.peaks_q8), "hits": hits, "takes": len(condition.peaks_q8)}


def _mean_recall(rows: dict[str, Summary]) -> float | None:
    """Over the standard conditions. A mean of only some of them would compare with nothing."""
    if set(STANDARD_NAMES) - set(rows):
        return None
    return float(np.mean([rows[name]["recall"] for name in STANDARD_NAMES]))


def _median_ms(delays: Array) -> int | None:
    return round(1000 * float(np.median(delays[np.isfinite(delays)]))) if np.isfinite(delays).any() else None


def _short_score(score_q8: int) -> float:
    """The fewest decimals that `--threshold` turns back into the same integer."""
    score = min(max(score_from_q8(score_q8), math.ulp(0)), math.nextafter(1, 0))
    shortened = (round(score, digits) for digits in range(1, 17))
    return next((short for short in shortened if 0 < short < 1 and score_to_q8(short) == score_q8), score)


def figure(value: float) -> str:
    """Three significant digits or a whole number, with no exponent."""
    return f"{value:,.0f}" if value >= 100 else np.format_float_positional(value, 3, fractional=False, trim="-")


def duration(hours: float) -> str:
    amount, unit = (
        (hours, "hours") if hours >= 1 else (60 * hours, "minutes") if hours >= 1 / 60 else (3600 * hours, "seconds")
    )
    return f"{figure(amount)} {unit[:-1] if figure(amount) == '1' else unit}"


def aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)


def setting(summary: Summary) -> str:
    noise = f"noise from {summary['noise_files']} file(s)" if summary["noise_files"] else "pink noise"
    rooms = f", in {summary['rooms']} room response(s)" if summary["rooms"] else ""
    return f"threshold {summary['threshold']}, with {noise}{rooms}"


def audio_notes(summary: Summary) -> Iterator[str]:
    """What stood in for audio that was not given, since the figures depend on it."""
    if not summary["noise_files"]:
        yield "The noise is pink. Give --noise to use recordings of your own."
    if summary["rooms"]:
        yield "All the audio is heard through --rooms, so these figures do not compare with published ones."
    elif "room" in summary["conditions"] and not summary["reverb_files"]:
        yield 'The rooms of the condition "room" are simulated. Give --reverb to use measured responses.'
    if "other talker" in summary["conditions"] and not summary["talker_files"]:
        yield "Other talkers are cut from the negatives. If those are not mostly speech, give --talkers."


def recall_table(summary: Summary) -> list[list[str]]:
    """The heading, the standard conditions, their mean, and then any others. The last column is for the suggested
    threshold, if that is another."""
    requested, conditions = summary["requested"], summary["conditions"]

    def cells(name: str) -> list[str]:
        row, there = conditions[name], requested["conditions"][name]
        delay = "-" if row["median_delay_ms"] is None else f"{row['median_delay_ms']} ms"
        return [name, _share(row), delay, str(row["repeats"]), str(row["strays"]), _share(there)]

    rows = [["Condition", "Recall", "Delay", "Repeats", "Extra", f"Recall at {requested['threshold']}"]]
    rows += [cells(name) for name in STANDARD_NAMES if name in conditions]
    if summary["mean_recall"] is not None:
        now, there = (f"{part['mean_recall']:.1%}" for part in (summary, requested))
        rows.append([f"Mean of these {len(STANDARD_NAMES)}", now, "", "", "", there])
    rows += [cells(name) for name in conditions if name not in STANDARD_NAMES]
    return [row[:-1] for row in rows] if requested["threshold"] == summary["threshold"] else rows


def sensitivity_table(summary: Summary) -> list[list[str]]:
    hours, first = summary["false_accepts"]["in_speech"]["hours"], next(iter(summary["conditions"]))
    rows = [["Sensitivity", f"Recall, {first}", "Mean recall", "False accepts", "An hour of speech"]]
    for name, row in summary["sensitivities"].items():
        label = f"{name}, {row['threshold']}" + (" (in use)" if row["threshold"] == summary["threshold"] else "")
        mean = "-" if row["mean_recall"] is None else f"{row['mean_recall']:.1%}"
        rate = figure(row["speech_false_accepts"] / hours) if hours else "-"
        rows.append([label, _share(row["conditions"][first]), mean, str(row["false_accepts"]), rate])
    return rows


def _share(row: dict[str, float]) -> str:
    return f"{row['recall']:.1%} ({row['hits']}/{row['takes']})"


def rate_lines(heading: str, accepts: Summary) -> Iterator[str]:
    """The rate in the speech, which is the one that is promised, and that in all the negatives."""
    for where, part in ("in the speech", accepts["in_speech"]), ("in all the negatives", accepts):
        if not part["hours"]:
            yield f"{heading} in speech: unknown, since the negatives hold none"
            continue
        low, high = map(figure, part["interval_95"])
        yield (
            f"{heading} {where}: {figure(part['per_hour'])} an hour "
            f"({part['count']} in {duration(part['hours'])}; 95% interval {low} to {high})"
        )


def advice(summary: Summary) -> Iterator[str]:
    """What the negatives show. It says which threshold to use only where the verdict does not."""
    requested, hours = summary["requested"], summary["false_accepts"]["in_speech"]["hours"]
    rate, threshold = f"{requested['per_hour']:g} false accepts an hour of speech", requested["threshold"]
    effect = f"which lets {requested['false_accepts']} through in this audio"
    if requested["supported"]:
        yield f"A rate of {rate} lies at the threshold {threshold}, {effect}."
        return
    yield (
        f"With {f'{duration(hours)} of' if hours else 'no'} speech, the negatives are too short to set a threshold "
        f"for {rate}, which needs {duration(requested['hours_needed'])}."
    )
    if not requested["is_the_models"]:
        yield "They wake it more often than so little speech allows, so the model's own is too low to rely on."
    if summary["verdict"]["threshold"] is None:
        start = "Keep the model's own," if requested["is_the_models"] else "Use at least"
        yield f"{start} {threshold}, {effect}."


def confusions(summary: Summary) -> Iterator[str]:
    """The three commonest mistakes of a model of several words."""
    words = summary["words"]
    mistakes = np.array(summary["confusion"]) * (1 - np.eye(len(words), dtype=int))
    for said, heard in zip(*np.unravel_index(np.argsort(-mistakes, None, "stable")[:3], mistakes.shape), strict=True):
        if count := mistakes[said, heard]:
            yield f'"{words[said]}" was taken for "{words[heard]}" in {count} of {sum(summary["confusion"][said])}'


def work_lines(summary: Summary) -> Iterator[str]:
    work = {name: figure(count) for name, count in summary["per_second"].items()}
    yield f"In the negatives it sleeps for {summary['asleep']:.1%} of the time, and a second takes on average:"
    yield f"  {work['input_spikes']} input and {work['hidden_spikes']} hidden spikes"
    yield f"  {work['synaptic_operations']} synaptic and {work['neuron_operations']} neuron operations"


def lines(summary: Summary) -> Iterator[str]:
    """For the terminal."""
    yield f"{summary['word']} ({summary['language']}): {setting(summary)}"
    yield ""
    yield from aligned(recall_table(summary))
    yield ""
    yield from aligned(sensitivity_table(summary))
    yield ""
    if notes := list(audio_notes(summary)):
        yield from (*notes, "")
    yield from rate_lines("False accepts", summary["false_accepts"])
    if summary["median_delay_ms"] is not None:
        yield f"Median delay: {summary['median_delay_ms']} ms after the word's end"
    yield from work_lines(summary)
    yield from advice(summary)
    yield ""
    yield summary["verdict"]["headline"]
    yield from (f"- {step}" for step in summary["verdict"]["next"])
