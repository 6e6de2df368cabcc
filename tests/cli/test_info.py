import json
from dataclasses import replace
from pathlib import Path

from beeps import beep_model

from spikewake.model import Card

CARD = Card(["北京"], ["zh"], {"layers": [{"width": 1}]}, {"held_out": {"recall": 0.5}}, ["one\x1b[2J", "two"])


def test_json(run):
    model = replace(beep_model(), card=CARD)
    model.save(Path("a.model"))
    shown = {key: getattr(CARD, key) for key in ("words", "languages", "recipe", "figures", "credits")}
    assert json.loads(run("info", "a.model", "--json").stdout) == shown | {
        "threshold": 0.5,
        "parameters": 53,
        "bytes": Path("a.model").stat().st_size,
        "state_bytes": model.stream().state_size(),
    }


def test_text(run):
    replace(beep_model(), card=CARD).save(Path("a.model"))
    lines = run("info", "a.model").stdout.splitlines()
    assert {"words: 北京 (zh)", "parameters: 53", "    - width: 1", "    recall: 0.5", "  - one\\x1b[2J"} <= set(lines)


def test_a_damaged_model_is_one_line_on_stderr(run):
    Path("a.model").write_bytes(Path("beep.model").read_bytes()[:-1])
    result = run("info", "a.model")
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr == "Error: a.model is damaged: its length or checksum is wrong\n"
