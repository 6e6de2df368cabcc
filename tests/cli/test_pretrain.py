import shutil
from pathlib import Path

import pytest
import tunes

from spikewake import Model
from spikewake.recipe import Recipe
from spikewake.train.trunk import load_trunk

EXAMPLE = Path(__file__).parents[2] / "examples" / "alexa.wav"
AUDIO = "--speech", "other", "--data", "commands", "--cache", "cache", "--steps", "3"


@pytest.fixture
def corpus(tmp_path):
    tunes.write_commands(tunes.write_corpus(tmp_path) / "commands")
    Path("phones.tsv").write_text("".join(f"other/{n:02}.wav\t0.1\t2\t{'AB'[n % 2]}\n" for n in range(20)))


def test_phones_are_found_and_what_does_not_align_is_named(run):
    for name in ("a b.wav", "digit.wav", "long text.wav"):
        shutil.copy(EXAMPLE, name)
    lines = '"a b.wav"\tAlexa!', "digit.wav\tAlexa 2", "long text.wav\t" + "strengths " * 60, "gone.wav\talexa", ""
    Path("said.tsv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    Path("elsewhere").mkdir()
    result = run("data", "align", "said.tsv", "--out", "elsewhere/phones.tsv")
    assert "1 of 4 recordings" in result.stdout
    assert [line.split(":")[0] for line in result.stderr.splitlines()] == [
        f"skipped {name}.wav" for name in ("digit", "long text", "gone")
    ]
    rows = [line.split("\t") for line in Path("elsewhere/phones.tsv").read_text().splitlines()]
    assert {row[0] for row in rows} == {"../a b.wav"}
    assert " ".join(row[3] for row in rows if row[3] != "SIL") == "AH L EH K S AH"
    assert run("data", "align", "said.tsv", "--out", "elsewhere/phones.tsv").exit_code == 2
    Path("said.tsv").write_text("a b.wav,alexa\n")
    assert "line 1: expected a file, a tab" in run("data", "align", "said.tsv", "--out", "new.tsv").stderr


def test_mandarin_is_aligned_with_its_tones(run, sample_corpus):
    takes = sorted((sample_corpus / "words" / "zh" / "test" / "北京").iterdir())
    Path("said.tsv").write_text("".join(f"{take}\t北京。\n" for take in takes), encoding="utf-8")
    assert run("data", "align", "said.tsv", "--out", "phones.tsv").exit_code == 0
    labels = [line.split("\t")[3] for line in Path("phones.tsv").read_text(encoding="utf-8").splitlines()]
    said = " ".join(label for label in labels if label != "SIL")
    assert said.count("B EY3 JH IY1 NG1") == said.count("B") > len(takes) / 2


def test_a_trunk_is_made_that_a_recipe_can_name(run, corpus):
    assert run("pretrain", *AUDIO, "--phones", "phones.tsv").exit_code == 0
    own, shipped = (load_trunk(Recipe.from_table({"trunk": {"model": name}})) for name in ("trunk.model", "small"))
    assert own.layers[0].pack() != shipped.layers[0].pack()
    assert Model.load("trunk.model").card.sketches == []


def test_pretraining_says_what_it_lacks(run, corpus):
    assert "`spikewake data align`" in run("pretrain", *AUDIO).stderr
    assert "not frozen" in run("pretrain", *AUDIO, "--phones", "phones.tsv", "--recipe", "default").stderr
