from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import tunes

from spikewake import Detector, Model
from spikewake.data.corpus import CLIP
from spikewake.errors import TrainingError
from spikewake.evaluate.rates import Evidence
from spikewake.files.fingerprints import fingerprint_of, unpack_fingerprints
from spikewake.model import STEP
from spikewake.recipe import Recipe
from spikewake.train import loop
from spikewake.train.quantise import silence_stage
from spikewake.train.trunk import load_trunk, usual_thresholds
from spikewake.word import calibrate
from spikewake.word.trainer import Trainer

SMALL = Recipe().sized("small")


def test_it_learns_the_word_and_ignores_other_tunes(trained):
    rng = np.random.default_rng(1)
    takes = np.concatenate([tunes.hum(rng, tunes.WORD, 0.8) for _ in range(20)])
    assert 18 <= len(Detector(trained).process(takes)) <= 20
    assert len(Detector(trained).process(tunes.chatter(rng, 100))) <= 8


def test_the_card_says_what_was_done(trained, corpus):
    card, figures = trained.card, trained.card.figures["held_out"]
    assert (card.words, card.languages, card.recipe["training"]["steps"]) == (["tune"], ["en"], 400)
    assert figures["takes"] in ([4], [5])
    assert figures["per_hour_95"][0] <= figures["false_accepts"] / figures["hours"] < figures["per_hour_95"][1]
    assert fingerprint_of(corpus / "word" / "00.wav") in unpack_fingerprints(card.trained_on)
    assert str(corpus).encode() not in trained.to_bytes()


def test_the_sensitivities_lie_where_the_tail_gives_their_rates(trained, training_set_for, monkeypatch):
    assert [x.false_accepts_per_hour for x in trained.sensitivities.values()] == [None] * 3  # it has too little speech
    recipe, peaks = tunes.recipe(trigger={"false_accepts_per_hour": 400}), -100 * np.log(np.arange(0.5, 200))
    monkeypatch.setattr(calibrate, "_evidence", lambda *_: Evidence(peaks, peaks, 1))
    named = calibrate.with_sensitivities(trained, recipe, training_set_for(recipe), 1).sensitivities
    offsets = [x.threshold_q8 - trained.trigger.threshold_q8 for x in named.values()]
    assert offsets == pytest.approx([100 * np.log(4), 0, -100 * np.log(4)], abs=20)


def learned_from(hours):
    """A training set with synthetic speech, so many hours of recorded speech, and none that is held out."""
    speech = SimpleNamespace(lasts=lambda _, least: hours >= least, hours_in=lambda _: np.zeros(1))
    negatives = np.ones(1, CLIP)
    return SimpleNamespace(
        negatives=negatives, held_out=SimpleNamespace(negatives=negatives, speech=speech), cache=None
    )


@pytest.mark.parametrize(
    ("stated", "hours", "threshold"),
    [({"threshold": 0.3, "threshold_without_speech": 0.6}, x, y) for x, y in [(10, 0.3), (0, 0.6)]]
    + [(None, 10, 0.82)],
)
def test_the_usual_threshold_is_the_one_on_the_trunks_card(stated, hours, threshold, tmp_path, monkeypatch):
    monkeypatch.setattr(calibrate, "_evidence", lambda *_: Evidence(np.empty(0, int), np.empty(0, int), 0))
    trunk = load_trunk(SMALL)
    recipe = {key: x for key, x in (trunk.card.recipe | {"for_words": stated}).items() if x is not None}
    replace(trunk, card=replace(trunk.card, recipe=recipe)).save(path := tmp_path / "mine.model")
    own = SMALL.changed(trunk={"model": str(path)})
    model = calibrate.with_thresholds(Model.load("alexa-small"), own, learned_from(hours), 1)
    assert model.threshold == pytest.approx(threshold, abs=0.005)


def test_a_word_that_is_added_takes_the_usual_threshold_of_the_models_trunk():
    assert usual_thresholds(SMALL, Model.load("alexa-large")) == Recipe.load("trunk-large").for_words


@pytest.mark.parametrize(("highest", "threshold_q8"), [([900, -300], 48), ([900, 200], 201)])
def test_one_chance_peak_does_not_raise_the_usual_threshold(highest, threshold_q8, monkeypatch):
    peaks = np.array([*highest, *range(-400, -3300, -100)])
    monkeypatch.setattr(calibrate, "_evidence", lambda *_: Evidence(peaks, peaks, 1.8))
    audio = learned_from(hours=10)
    assert calibrate.with_thresholds(Model.load("alexa-small"), SMALL, audio, 1).trigger.threshold_q8 == threshold_q8


def test_a_seed_gives_the_same_model_twice(run_training, tmp_path):
    recipes = [tunes.recipe(training={"seed": seed}, readout={"hidden": 8, "dropout": 0.2}) for seed in (1, 1, 2)]
    first, again, other = (run_training(recipe, tmp_path / "a.model") for recipe in recipes)
    assert first.to_bytes() == again.to_bytes()
    assert first.layers[0].pack() != other.layers[0].pack()


@pytest.fixture
def interrupted(run_training, tmp_path, monkeypatch):
    """A run of 12 steps that was stopped in its tenth, after it had mined."""
    recipe, step = tunes.recipe(training={"steps": 12}), Trainer.step

    def step_until_stopped(trainer):
        if trainer.steps_done == 9:
            raise KeyboardInterrupt
        return step(trainer)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
        patch.setattr(Trainer, "step", step_until_stopped)
        run_training(recipe, tmp_path / "a.model")
    [checkpoint] = tmp_path.iterdir()
    return recipe, checkpoint


def test_a_resumed_run_gives_the_model_of_an_unbroken_one(interrupted, run_training, tmp_path):
    (recipe, checkpoint), said = interrupted, []
    run_training(recipe, tmp_path / "a.model", said.append)
    assert any(line.startswith("resuming at step 9") for line in said)
    assert not checkpoint.exists()
    assert Model.load(tmp_path / "a.model").to_bytes() == run_training(recipe, tmp_path / "b.model").to_bytes()


def test_another_recipe_leaves_the_checkpoint_alone(interrupted, run_training, tmp_path):
    said = []
    run_training(tunes.recipe(training={"steps": 11}), tmp_path / "a.model", said.append)
    assert interrupted[1].exists()
    assert not any("resuming" in line for line in said)


@pytest.mark.parametrize("spoil", [lambda data: data[:500], lambda data: b"", lambda data: b"not a checkpoint"])
def test_a_damaged_checkpoint_is_named(interrupted, run_training, tmp_path, spoil):
    recipe, checkpoint = interrupted
    checkpoint.write_bytes(spoil(checkpoint.read_bytes()))
    with pytest.raises(TrainingError, match=f"{checkpoint.name} is damaged"):
        run_training(recipe, tmp_path / "a.model")


def test_a_checkpoint_runs_no_code(interrupted, run_training, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    torch.save({"format": 1, "trap": Trap()}, interrupted[1])
    with pytest.raises(TrainingError, match="damaged"):
        run_training(interrupted[0], tmp_path / "a.model")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("layer", "finding"),
    [
        ({"threshold": 100}, "layers[1] is dead: lower its threshold"),
        (
            {"batch_norm": False, "threshold": 0.01, "gain": 32, "leak": [0.9, 0.95]},
            "layers[1] is saturated: raise its",
        ),
    ],
)
def test_a_sick_layer_is_named_with_its_remedy(run_training, tmp_path, monkeypatch, layer, finding):
    monkeypatch.setattr("spikewake.train.loop.SATURATED_ABOVE", 0.3)  # random weights drive only half the neurons
    said = []
    run_training(tunes.recipe(layers=[{"width": 16}, {"width": 16, **layer}]), tmp_path / "a.model", said.append)
    assert sum(finding in line for line in said) == 1


def test_ctc_and_a_listener_learn_too(run_training, tmp_path):
    recipe = tunes.recipe(
        training={"steps": 400, "loss": "ctc"},
        trigger={"smoothing_ms": 30, "false_accepts_per_hour": 400},
        listener={"layers": [{"width": 16}], "wakes_per_hour": 800},
    )
    model, rng = run_training(recipe, tmp_path / "a.model"), np.random.default_rng(1)
    assert len(Detector(model).process(np.concatenate([tunes.hum(rng, tunes.WORD, 0.8) for _ in range(20)]))) >= 15
    assert len(Detector(model).process(tunes.chatter(rng, 100))) <= 15
    assert [x.false_accepts_per_hour for x in model.sensitivities.values()] == [100, 400, 1600]


def test_hiss_is_muted_and_the_word_is_not(trained):
    rng, silence = np.random.default_rng(2), {"quiet_spikes_per_s": 1000, "mute_after_s": 0.3}  # for 16 bands
    model = replace(trained, silence=silence_stage(tunes.recipe(silence=silence)))
    hiss = rng.normal(0, 18, 160_000).astype(np.int16)
    assert (np.frombuffer(model.stream().process(hiss), STEP)["score_q8"] == -32768).mean() > 0.85
    assert len(Detector(model).process(np.concatenate([tunes.hum(rng, tunes.WORD, 1) for _ in range(20)]))) >= 18
