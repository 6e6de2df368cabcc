"""Transcribing and aligning, and going on after a stop."""

import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from conftest import CHECKOUT

from spikewake.cli import main
from spikewake.errors import AudioError
from spikewake.trunk.alignment import align
from spikewake.trunk.journal import Labelling, write_labels
from spikewake.trunk.transcription import without_repeats

EXAMPLE = CHECKOUT / "examples" / "alexa.wav"
SAID = "It is getting dark in here. Alexa, turn on the lights."


def rows_of(path):
    return [line.split("\t") for line in Path(path).read_text(encoding="utf-8").splitlines()]


def test_a_stopped_labelling_goes_on_in_other_processes(tmp_path):
    def labeller(stops_at):
        def label(recordings):
            if stops_at in (text for _, text in recordings):
                raise RuntimeError
            return [
                AudioError("bad") if text == "1" else [f"{text}\t{stops_at}\t{os.getpid()}"] for _, text in recordings
            ]

        return Labelling("aligning", lambda: label, 2)

    recordings, out, said = [(tmp_path / f"{n}.wav", str(n)) for n in range(8)], tmp_path / "out.tsv", []
    with pytest.raises(RuntimeError):
        write_labels(labeller("4"), recordings, out, said.append)
    assert not out.exists()
    assert write_labels(labeller("never"), recordings, out, said.append) == 7
    assert [row[:3] for row in rows_of(out)] == [
        [f"{n}.wav", str(n), "4" if n < 4 else "never"] for n in (0, *range(2, 8))
    ]
    assert str(os.getpid()) not in [row[3] for row in rows_of(out)]
    assert (said, list(tmp_path.iterdir())) == (["skipped bad"], [out])


def test_words_are_marked_and_one_unknown_word_costs_only_its_own_labels(tmp_path):
    align([(EXAMPLE, SAID)], whole := tmp_path / "whole.tsv", print)
    align([(EXAMPLE, SAID.replace("Alexa", "Alecksuh"))], partly := tmp_path / "partly.tsv", print)
    starts, others = ({row[4]: float(row[1]) for row in rows_of(x) if row[4:]} for x in (whole, partly))
    assert " ".join(starts) == "it is getting dark in here alexa turn on the lights"
    unknown_at = starts.pop("alexa") + 0.15
    assert others == pytest.approx(starts, abs=0.2)
    assert not [row for row in rows_of(partly) if float(row[1]) < unknown_at < float(row[2])]


def test_labels_do_not_depend_on_the_recordings_before(tmp_path, sample_corpus):
    take = min((sample_corpus / "wake" / "alexa" / "test").iterdir())
    align([(EXAMPLE, SAID)], alone := tmp_path / "alone.tsv", print)
    align([(take, "alexa"), (EXAMPLE, SAID)], later := tmp_path / "later.tsv", print)
    assert later.read_text().removesuffix(alone.read_text()).count("\talexa\n") == 1


@pytest.mark.parametrize(
    ("heard", "kept"),
    [
        ("Turn it on. Turn it on. Turn", "Turn it on."),
        ("He came home late. He came", "He came home late."),
        ("He came home, and he came in.", "He came home, and he came in."),
        ("", ""),
    ],
)
def test_a_text_that_starts_again_is_cut(heard, kept):
    assert without_repeats(heard) == kept


def test_speech_is_written_down_for_the_aligner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("speech").mkdir()
    shutil.copy(EXAMPLE, "speech/ä.wav")
    Path("speech/text.wav").write_text("no sound")
    result = CliRunner().invoke(main, ["data", "transcribe", "speech", "--out", "said.tsv"])
    assert "1 of 2 recordings" in result.stdout, result.output
    assert "skipped speech/text.wav" in result.stderr
    [(name, text)] = rows_of("said.tsv")
    assert (name, "getting dark in here" in text, "turn on the lights" in text) == ("speech/ä.wav", True, True)
    assert "1 of 1" in CliRunner().invoke(main, ["data", "align", "said.tsv", "--out", "phones.tsv"]).stdout
