import pytest
from beeps import beep_model, beeps
from toy_speech import all_sound_is_speech

from evaluate.folders import write


@pytest.fixture(autouse=True)
def _beeps_are_speech():
    with all_sound_is_speech():
        yield


@pytest.fixture(autouse=True)
def _small_corpus_in_the_working_folder(tmp_path, monkeypatch):
    """Three takes of the beep and one of a lower tone, and negatives that hold the beep twice."""
    monkeypatch.chdir(tmp_path)
    beep_model().save(tmp_path / "beep.model")
    for number in range(3):
        write(f"yes/{number}.wav", beeps([0.3 + number / 10], 1))
    write("yes/low.wav", beeps([0.3], 1, hertz=500))
    write("no/a.wav", beeps([2], 6))
    write("no/b.wav", beeps([5], 12))
