import pytest

from spikewake.cli.display.progress import Display
from spikewake.progress import Progress, count, expect, reporting_to


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    return now


def test_the_estimate_is_the_stages_own_pace_and_what_is_expected_after_it(clock):
    events = []
    with reporting_to(events.append):
        expect("synthesising", 50)
        expect("training", 100)
        for stage, done, seconds in (
            ("synthesising", 0, 0),
            ("synthesising", 5, 10),
            ("training", 1, 21),
            ("training", 2, 24),
        ):
            clock[0] = seconds
            count(stage, done, 10)
    assert [event.seconds_left for event in events] == [150, 110, 90, 24]


def test_one_bar_spans_the_stages_and_never_goes_back(clock, monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with Display() as display:
        for clock[0], stage, left in (30, "synthesising", 90), (40, "decoding", 290), (300, "training", 10):
            display(Progress("", stage, 1, 2, left))
            display(Progress("a sentence"))
    lines = [line.split("|") for line in capsys.readouterr().err.split("\r") if "left" in line]
    assert [(share.strip(), text.strip()) for share, _, text in lines] == [
        ("25%", "synthesising, about 2 minutes left"),
        ("28%", "decoding, about 5 minutes left"),
        ("97%", "training, about 10 s left"),
    ]
