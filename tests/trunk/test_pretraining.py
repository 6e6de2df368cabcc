import runpy
from pathlib import Path

import numpy as np
import pytest
import tunes
from conftest import CHECKOUT

from spikewake import Detector, Model, pretrain_trunk
from spikewake.data.corpus import CLIP
from spikewake.data.phones import PhoneLabels
from spikewake.errors import TrainingError
from spikewake.recipe import Recipe
from spikewake.text import ENGLISH
from spikewake.train import loop
from spikewake.train.trunk import load_trunk
from spikewake.trunk import planner, pretrainer, thresholds

OWN = {
    "front_end": {"bands": 24},
    "encoder": {"pool": 2},
    "layers": [{"width": 32, "filter_decay": 0.5}, {"width": 144, "filter_taps": 5}, {"width": 16}],
    "batch": {"words": 2, "speech": 6, "part_words": 0, "mined": 0},
    "augment": {"word_variants": 0, "spliced": 0, "echo": 0.3, "drawn_out": 0.3, "paused": 0.3},
    "phones": {"layers": [1, 2], "back": [0, -1]},
    "training": {"steps": 6},
}


@pytest.fixture
def pretrain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pretrainer, "HELD_OUT_BATCHES", 2)
    tunes.write_commands(tunes.write_corpus(tmp_path) / "commands")
    rows = "0\t0.1\tSIL", "0.1\t1\tB\tbee", "1\t2\tA\ta"
    Path("phones.tsv").write_text("".join(f"other/{x.name}\t{row}\n" for x in Path("other").iterdir() for row in rows))
    options = {"phones": "phones.tsv", "cache": "cache", "recipe": Recipe.from_table(OWN)}
    return lambda out, **more: pretrain_trunk("other", "commands", out=out, **options | more)


def test_a_recipe_needs_only_the_name_of_a_trunk_of_any_shape(pretrain):
    trained = pretrain("own.model")
    assert trained.model.card.phones == ["A", "B", "SIL"]
    assert min(trained.figures["held_out"]["phones"]) > 0
    assert "held-out steps" in trained.summary[0]
    recipe = Recipe.from_table({"trunk": {"model": "own.model"}})
    assert [(layer.width, layer.filter_taps) for layer in recipe.layers] == [(32, 12), (144, 5), (72, 20)]
    assert (recipe.front_end.bands, recipe.encoder.pool, recipe.trunk.frozen_layers) == (24, 2, 2)
    assert load_trunk(recipe).to_bytes() == trained.model.to_bytes()


def test_a_resumed_run_gives_the_same_trunk(pretrain, monkeypatch):
    whole, step, said = pretrain("whole.model"), pretrainer.Pretrainer.step, []

    def step_until_stopped(learner):
        if learner.steps_done == 3:
            raise KeyboardInterrupt
        return step(learner)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
        patch.setattr(pretrainer.Pretrainer, "step", step_until_stopped)
        pretrain("resumed.model")
    assert pretrain("resumed.model", progress=said.append).model.to_bytes() == whole.model.to_bytes()
    assert any("resuming at step 3" in event.message for event in said)


def test_only_the_silence_around_labelled_speech_is_trimmed():
    starts, labels = np.array([-1, 0, 100, 150, 170, 200, 400, 900, 905, 1000]), [-1, 0, 1, 0, 1, 0, -1, 0, 1, -1]
    clips = np.array(
        [(start, frames, 0, 0, True, False, -1, (0, 0)) for start, frames in [(0, 400), (400, 500), (900, 100)]], CLIP
    )
    kept = planner.trimmed(clips, PhoneLabels(2, starts, np.array(labels), ["SIL", "A"]), 100)
    assert kept[["start", "frames"]].tolist() == [(80, 155), (400, 500), (900, 100)]


def write_english_phones():
    rng, files = np.random.default_rng(0), sorted(Path("other").iterdir())
    rows = [(x, n / 10, rng.choice(ENGLISH), "\tword" * (n % 3 == 0)) for x in files for n in range(30)]
    Path("phones.tsv").write_text("".join(f"{x}\t{t}\t{t + 0.1}\t{phone}{word}\n" for x, t, phone, word in rows))


def test_a_trunk_with_a_search_is_a_typed_model_and_goes_on_from_one(pretrain, monkeypatch):
    monkeypatch.setattr(thresholds, "PHRASES", 60)
    write_english_phones()
    recipe = Recipe.from_table(OWN | {"search": {"weight": 0.2}})
    first = pretrain("first.model", recipe=recipe)
    assert first.figures["held_out"]["phrases"] > 0 and "phrases above their rivals" in first.summary[1]
    trunk = Model.load("first.model")
    assert trunk.readout.names == ENGLISH and trunk.readout.worth_q8.any()
    assert not Detector(trunk).process(np.zeros(16_000, np.int16))
    slow = recipe.changed(trunk={"model": "first.model", "layers": 3, "frozen": 0}, training={"learning_rate": 1e-9})
    assert (pretrain("second.model", recipe=slow).model.readout.tables.weights == trunk.readout.tables.weights).all()


def test_a_search_needs_english_phones(pretrain):
    Path("phones.tsv").write_text(Path("phones.tsv").read_text().replace("\tB\t", "\tb\t"))
    with pytest.raises(TrainingError, match="English phones"):
        pretrain("own.model", recipe=Recipe.from_table(OWN | {"search": {"weight": 1}}))


def test_a_stage_that_learns_only_its_search_names_no_phones(pretrain, monkeypatch):
    monkeypatch.setattr(thresholds, "PHRASES", 60)
    write_english_phones()
    recipe = Recipe.from_table(OWN | {"search": {"weight": 1}}).changed(phones={"weight": 0, "last_weight": 0})
    trained = pretrain("own.model", recipe=recipe)
    assert list(trained.figures["held_out"]) == ["phrases", "phrases_found", "firing"]
    assert ["phrases above their rivals" in line for line in trained.summary] == [True]


def test_the_contrastive_benchmark_makes_a_trunk_with_no_labels(pretrain):
    learn = runpy.run_path(str(CHECKOUT / "benchmarks" / "contrastive.py"))["pretrain_contrastively"]
    first, later = (
        learn(tunes.sources(Path()), Recipe.from_table(OWN).changed(training={"steps": steps}), cache="cache").model
        for steps in (1, 6)
    )
    assert (first.layers[0].weights != later.layers[0].weights).any()
