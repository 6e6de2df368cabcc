"""What the figures come to, in plain words, and what to do next."""

from collections.abc import Iterator
from typing import Literal, TypedDict

from spikewake.evaluate.conditions import STANDARD_CONDITIONS
from spikewake.evaluate.rates import hours_needed, share_interval
from spikewake.evaluate.summary import Summary, confusions, duration, figure

Grade = Literal["good", "poor", "unsure"]
ENOUGH_RECALL = 0.9
FEWEST_TAKES = 20
WEAK_RECALL = 0.5  # in a condition
COMMAND_TRIGGERS_PER_HOUR = 5  # short words occur in other speech, and are listened for only after a wake word


class Verdict(TypedDict):
    grade: Grade
    headline: str
    findings: list[str]
    next: list[str]
    threshold: str | float | None  # the one that it advises, as `--threshold` takes it


def judge_word(summary: Summary) -> Verdict:
    """For a summary whose first condition is the one as recorded."""
    recorded = next(iter(summary["conditions"].values()))
    hearing, goal = _grade_hearing(summary, recorded), summary["requested"]["per_hour"]
    calm = _grade_false_accepts(summary["false_accepts"], goal)
    headlines: dict[tuple[Grade, Grade], str] = {
        ("good", "good"): "It hears the word, and seldom wakes by mistake.",
        ("good", "poor"): "It hears the word, but wakes by mistake too often.",
        ("good", "unsure"): "It hears the word. It takes more audio with speech to tell how often it wakes by mistake.",
        ("poor", "poor"): "It misses the word too often, and wakes by mistake too often.",
        ("poor", "good"): "It seldom wakes by mistake, but misses the word too often.",
        ("poor", "unsure"): "It misses the word too often.",
        ("unsure", "good"): "It seldom wakes by mistake. It takes more recordings to tell how well it hears the word.",
        ("unsure", "poor"): "It wakes by mistake too often.",
        ("unsure", "unsure"): "There is too little audio to judge it.",
    }
    findings = [f"It heard {recorded['hits']} of {_count(recorded['takes'], 'take')} as they were recorded."]
    if summary["mean_recall"] is not None:
        findings.append(f"In thirteen conditions, most of them harder, it heard {summary['mean_recall']:.0%}.")
    findings += _woke(summary["false_accepts"], goal)
    option, row = _other_threshold(summary, hearing, calm)
    steps = [*_heed_warnings(summary), *_next_for_word(summary, hearing, calm, option, row)]
    advised = summary["threshold"] if hearing == calm == "good" else option
    return Verdict(
        grade=_worst(hearing, calm), headline=headlines[hearing, calm], findings=findings, next=steps, threshold=advised
    )


def judge_commands(summary: Summary) -> Verdict:
    naming = _grade_share(summary["correct"], summary["clips"])
    headlines = {
        "good": "It tells its words apart.",
        "poor": "It gets the word wrong too often.",
        "unsure": "There are too few clips to judge it.",
    }
    headline, grade = headlines[naming], naming
    findings = [f"It named the right word in {summary['correct']:,} of {_count(summary['clips'], 'clip')}."]
    steps = list(_heed_warnings(summary))
    if naming == "unsure":
        steps.append(f"Measure it on {FEWEST_TAKES} clips or more, from people whom it has not learned from.")
    if worst := next(confusions(summary), None):
        findings.append(f"Its commonest mistake: {worst}.")
        steps.append("To do better, train with more voices for the words that it confuses.")
    if not (stream := summary.get("stream")):
        steps.append("These are clips. To see how it does while it listens all the time, add `--negatives`.")
        return Verdict(grade=grade, headline=headline, findings=findings, next=steps, threshold=None)

    clean, triggers = stream["conditions"]["clean"], stream["false_triggers"]
    hearing = _grade_share(clean["hits"], clean["takes"])
    calm = _grade_false_accepts(triggers, COMMAND_TRIGGERS_PER_HOUR)
    findings += [f"In a stream it named {clean['hits']:,} of {clean['takes']:,}."]
    findings += _woke(triggers, COMMAND_TRIGGERS_PER_HOUR)
    faults = ["misses them"] * (hearing == "poor") + ["wakes by mistake"] * (calm == "poor")
    if faults:
        headline += f" In a stream, it {' and '.join(faults)} too often."
        cures = {"misses them": "more voices", "wakes by mistake": "more speech as `--negatives`"}
        steps.append(f"For a stream, train with {' and '.join(cures[fault] for fault in faults)}.")
    elif calm == "unsure":
        headline += " It takes more audio with speech to tell how often it wakes by mistake."
    if calm == "unsure":
        steps.append(_more_speech(triggers["count"], COMMAND_TRIGGERS_PER_HOUR))
    return Verdict(
        grade=_worst(naming, hearing, calm), headline=headline, findings=findings, next=steps, threshold=None
    )


def _worst(*grades: Grade) -> Grade:
    return "poor" if "poor" in grades else "unsure" if "unsure" in grades else "good"


def _grade_share(right: int, total: int) -> Grade:
    """A few takes can show that a model is poor, but not that it is good."""
    if total < FEWEST_TAKES:
        return "poor" if share_interval(right, total)[1] < ENOUGH_RECALL else "unsure"
    return "good" if right / total >= ENOUGH_RECALL else "poor"


def _grade_hearing(summary: Summary, recorded: Summary) -> Grade:
    """The takes that could not be counted may be just those that it misses."""
    return _worst(_grade_share(recorded["hits"], recorded["takes"]), "unsure" if summary["uncounted_files"] else "good")


def _grade_false_accepts(accepts: Summary, per_hour: float) -> Grade:
    """Any sound can show that a model is poor. Only speech can show that it is good."""
    speech = accepts["in_speech"]
    if any(part["hours"] and part["interval_95"][0] > per_hour for part in (accepts, speech)):
        return "poor"
    if speech["hours"] < hours_needed(per_hour):
        return "unsure"
    allowed = per_hour * speech["hours"]
    return "good" if accepts["count"] <= allowed else "poor" if speech["count"] > allowed else "unsure"


def _woke(accepts: Summary, per_hour: float) -> Iterator[str]:
    speech, goal = accepts["in_speech"], f"The goal is at most {per_hour:g} an hour."
    if not speech["hours"]:
        yield f"The {duration(accepts['hours'])} of negatives hold no speech, so they cannot show a rate. {goal}"
    elif not speech["count"]:
        yield f"It never woke by mistake in {duration(speech['hours'])} of speech. {goal}"
    else:
        audio = f"in {duration(speech['hours'])} of speech, which is {figure(speech['per_hour'])} an hour"
        yield f"It woke by mistake {_count(speech['count'], 'time')} {audio}. {goal}"
    if others := accepts["count"] - speech["count"]:
        yield f"It woke {_count(others, 'time')} at sound that is not speech."


def _more_speech(false_accepts: int, per_hour: float) -> str:
    enough = duration(max(3, false_accepts) / per_hour)  # 3 is `hours_needed`, rounded up
    return f"Measure it on {enough} or more of speech, as `--negatives`. Silence, noise and music do not count."


def _heed_warnings(summary: Summary) -> Iterator[str]:
    if summary["warnings"]:
        yield "Read the warnings first. They can make these figures look better or worse than they are."


def _next_for_word(
    summary: Summary, hearing: Grade, calm: Grade, option: str | float | None, row: Summary | None
) -> Iterator[str]:
    """Training again is advised only where the other threshold is no cure."""
    is_cured = False
    if row:
        there = _first_condition(row)
        is_cured = there["recall"] >= ENOUGH_RECALL
        yield (
            f"Try `--threshold {option}`. In this audio it then hears {there['hits']} of "
            f"{_count(there['takes'], 'take')}, and wakes by mistake {_count(row['false_accepts'], 'time')}."
        )
    if calm == "poor" and not is_cured:
        yield "Teach it to ignore what woke it: `spikewake train --from MODEL --negatives DIR`, with such sound."
    if hearing == "poor" and not is_cured:
        yield "Train with more voices like those that it missed: `spikewake train WORD --positives DIR`."
    if files := summary["uncounted_files"]:
        yield f"The takes of {_count(files, 'skipped file')} could not be counted. Cut them into one take a file."
    elif hearing == "unsure":
        yield f"Measure it on {FEWEST_TAKES} takes or more, from people whom it has not learned from."
    if calm == "unsure" or (row and not summary["requested"]["supported"]):
        yield _more_speech(
            row["false_accepts"] if row else summary["false_accepts"]["count"], summary["requested"]["per_hour"]
        )
    if hearing == calm == "good":
        yield "Keep this threshold, and try it in your own room with `spikewake listen`."
    rows = summary["conditions"]
    weak = [each for each in STANDARD_CONDITIONS if each.name in rows and rows[each.name]["recall"] < WEAK_RECALL]
    if weak and hearing == "good":
        worst = min(weak, key=lambda each: rows[each.name]["recall"])
        yield (
            f"It is weakest {worst.description}, where it hears {rows[worst.name]['recall']:.0%}. "
            "If that is like your use, try a large model, or train with recordings made there."
        )


def _first_condition(row: Summary) -> Summary:
    first: Summary = next(iter(row["conditions"].values()))
    return first


def _other_threshold(summary: Summary, hearing: Grade, calm: Grade) -> tuple[str | float | None, Summary | None]:
    """The option and the figures of a threshold that meets the goal and helps, if there is one.

    Of those that hear enough it is the model's own, or else a sensitivity. If none does, it is the one that hears most.
    """
    requested, named, hits = summary["requested"], summary["sensitivities"], _first_condition(summary)["hits"]
    allowed = requested["per_hour"] * summary["false_accepts"]["in_speech"]["hours"]
    is_too_low = calm == "poor" or (calm == "unsure" and requested["supported"])

    def helps(row: Summary) -> bool:
        # Too little speech cannot vouch for a threshold under the one that the rule gives.
        is_shown = requested["supported"] or row["threshold"] >= requested["threshold"]
        if row["threshold"] != requested["threshold"] and not (is_shown and row["false_accepts"] <= allowed):
            return False
        if is_too_low:
            return bool(row["threshold"] > summary["threshold"])
        return hearing == "poor" and _first_condition(row)["hits"] > hits

    options = [*((name, named[name]) for name in ("medium", "high", "low")), (requested["threshold"], requested)]
    if not (helping := [(option, row) for option, row in options if helps(row)]):
        return None, None
    return max(helping, key=lambda each: min(_first_condition(each[1])["recall"], ENOUGH_RECALL))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
