from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tunes
from beeps import beep_model, encode

from spikewake import Detector, Model, ModelError
from spikewake.data.sources import Sources, WordSources
from spikewake.errors import TrainingError
from spikewake.files.fingerprints import fingerprint_of, unpack_fingerprints
from spikewake.model import STEP
from spikewake.train.run import Run
from spikewake.word.fine_tuning import tuning as fine_tuning


@pytest.fixture
def refined(tmp_path, monkeypatch):
    monkeypatch.setitem(fine_tuning.SETTINGS["training"], "steps", 200)

    def refined(model, sounds, word="tune"):
        (tmp_path / "kept").mkdir()
        for number, sound in enumerate(sounds):
            (tmp_path / "kept" / f"{number}.wav").write_bytes(encode(sound))
        sources = Sources([WordSources(word, [])], [tmp_path / "kept"])
        return fine_tuning.fine_tuned(model, sources, Run(tmp_path / "cache", print))

    return refined


def heard(model, sounds):
    return sum(bool(Detector(model).process(sound)) for sound in sounds)


def test_false_accepts_fall_and_the_word_stays(refined):
    """The model is `trained` with seed 12, stored: how it scores lookalikes differs from one processor to the next."""
    trained, rng = Model.load(Path(__file__).with_name("tune.model")), np.random.default_rng(3)
    lookalikes = [tunes.hum(rng, (3, *tunes.WORD[1:])) for _ in range(30)]
    takes = [tunes.hum(rng, tunes.WORD) for _ in range(20)]
    peaks = [np.frombuffer(trained.stream().process(sound), STEP)["score_q8"].max() for sound in lookalikes]
    eager = replace(trained, trigger=replace(trained.trigger, threshold_q8=int(np.percentile(peaks, 15))))
    assert heard(eager, lookalikes[10:]) >= 15
    model = refined(eager, lookalikes[:10])
    assert heard(model, lookalikes[10:]) <= 5
    assert heard(model, takes) >= 18
    assert model.threshold == eager.threshold
    assert "held_out" not in model.card.figures


def test_negatives_with_no_mistake_do_no_harm(trained, refined):
    rng = np.random.default_rng(4)
    assert heard(refined(trained, [np.zeros(32000, np.int16)]), [tunes.hum(rng, tunes.WORD) for _ in range(20)]) >= 18


def test_a_true_word_among_the_clips_is_left_out(trained, refined, tmp_path, capsys):
    rng = np.random.default_rng(5)
    model = refined(
        replace(trained, trigger=replace(trained.trigger, threshold_q8=0)),
        [tunes.hum(rng, (3, 2, 1, 3)), tunes.hum(rng, tunes.WORD)],
    )
    assert '1.wav at 0:00: this negative seems to hold "tune"' in capsys.readouterr().out
    assert unpack_fingerprints(model.card.trained_on) - unpack_fingerprints(trained.card.trained_on) == {
        fingerprint_of(tmp_path / "kept/0.wav")
    }
    assert heard(model, [tunes.hum(rng, tunes.WORD) for _ in range(20)]) >= 18


def test_another_word_is_refused(trained, refined):
    with pytest.raises(TrainingError, match='cannot learn "other"'):
        refined(trained, [], "other")


def test_a_model_that_cannot_rehearse_is_refused(refined):
    with pytest.raises(ModelError, match="would forget"):
        refined(beep_model("tune"), [])
