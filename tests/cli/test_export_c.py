from dataclasses import replace
from pathlib import Path

import pytest
from beeps import beep_model

from spikewake.model import Card


@pytest.mark.parametrize(
    ("arguments", "which"),
    [([], "the model"), (["--single-file"], "the model"), (["--for=pico"], "the model"), (["alexa"], "model 1 of 2")],
)
def test_a_model_of_whole_clips_is_refused(run, arguments, which):
    replace(beep_model(), card=Card(["a"], ["en"], whole_clips=True)).save("clips.model")
    result = run("export", "c", "clips.model", *arguments, "--out", "firmware")
    assert result.stderr == f"Error: {which} names whole clips, and cannot listen to a stream\n"
    assert (result.exit_code, Path("firmware").exists()) == (1, False)
