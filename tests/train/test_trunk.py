import hashlib
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import tunes
from conftest import CHECKOUT

from spikewake.data.corpus import NO_CLIPS
from spikewake.errors import RecipeError
from spikewake.features.log_mel import db_to_q8
from spikewake.model import Model
from spikewake.network import Network
from spikewake.network.dequantise import network_of
from spikewake.recipe import Recipe
from spikewake.train.checkpoint import Checkpoint
from spikewake.train.checkpoint.migration import _as_first_released
from spikewake.train.trunk import load_trunk
from spikewake.word.trainer import Trainer


@pytest.fixture
def trunk(trained, tmp_path):
    replace(trained, card=replace(trained.card, credits=["the tunes"])).save(path := tmp_path / "trunk.model")
    return str(path)


def test_frozen_layers_stay_and_the_others_learn(trained, trunk, run_training, tmp_path):
    recipe = tunes.recipe(layers=[{"width": 16}] * 3, trunk={"model": trunk, "layers": 2, "frozen": 1})
    model = run_training(recipe, tmp_path / "grafted.model")
    assert model.encoder.pack() == trained.encoder.pack()
    assert model.layers[0].pack() == trained.layers[0].pack()
    assert model.layers[1].pack() != trained.layers[1].pack()
    assert np.corrcoef(model.layers[1].weights.ravel(), trained.layers[1].weights.ravel())[0, 1] > 0.9
    assert model.card.credits == ["the tunes"]
    assert model.card.recipe["trunk"]["model"] == "trunk.model"  # and not where the user keeps it


def test_layers_that_learn_on_start_as_they_were(trained, trunk, training_set_for):
    recipe = tunes.recipe(trunk={"model": trunk, "layers": 2, "frozen": 0})
    trainer = Trainer(recipe, load_trunk(recipe), training_set_for(recipe), trained.card, torch.device("cpu"))
    assert all(layer.variance.ne(1).all() for layer in trainer.network.main.layers)
    for new, old in zip(trainer.model().layers, trained.layers, strict=True):
        assert new.gain_q28 == pytest.approx(old.gain_q28, rel=0.02, abs=2)
        assert new.bias_q10 == pytest.approx(old.bias_q10, rel=0.02, abs=10)


def test_layers_that_learn_on_may_get_other_steps_from_the_encoder(trained, trunk, training_set_for):
    steps, on_trunk = {"coarse_db": 9.0, "fine_db": 3.0}, {"model": trunk, "layers": 2, "frozen": 0}
    found = {}
    for takes_encoder in (True, False):
        recipe = tunes.recipe(encoder=steps, trunk=on_trunk | {"encoder": takes_encoder})
        trainer = Trainer(recipe, load_trunk(recipe), training_set_for(recipe), trained.card, torch.device("cpu"))
        found[takes_encoder] = trainer.model().encoder.coarse_q8
    assert found == {True: trained.encoder.coarse_q8, False: db_to_q8(9.0)}
    with pytest.raises(RecipeError, match="frozen layers need their own encoder"):
        tunes.recipe(trunk=on_trunk | {"frozen": 1, "encoder": False})


@pytest.mark.parametrize("width", [8, 15])
def test_narrower_layers_start_from_neurons_of_the_trunk(trained, trunk, training_set_for, width):
    recipe = tunes.recipe(layers=[{"width": width}] * 2, trunk={"model": trunk, "layers": 2, "frozen": 0})
    trainer = Trainer(recipe, load_trunk(recipe), training_set_for(recipe), trained.card, torch.device("cpu"))
    features = trainer._features(trainer._plan(np.random.default_rng(1)).mix_plan)
    assert all(layer.training for layer in trainer.network.main.layers)
    with torch.no_grad():
        narrow, wide = (x.eval()(features)[0].activity[1].values for x in (trainer.network, network_of(trained)))
    distances = torch.cdist(narrow.flatten(0, 1).T, wide.flatten(0, 1).T).amin(1)
    assert distances.norm() < {8: 0.8, 15: 0.45}[width] * narrow.norm()


@pytest.mark.parametrize(("width", "frozen"), [(17, 0), (15, 1)])
def test_a_wider_layer_is_refused_and_a_narrower_one_that_is_frozen(trunk, width, frozen):
    with pytest.raises(RecipeError, match="layer 2 has a width of 16 there"):
        load_trunk(
            tunes.recipe(
                layers=[{"width": 16}, {"width": width}], trunk={"model": trunk, "layers": 2, "frozen": frozen}
            )
        )


@pytest.mark.parametrize(
    ("changes", "part"),
    [
        ({"front_end": {"low_hz": 100.0}}, "front_end"),
        ({"encoder": {"pool": 2}}, "encoder"),
        ({"layers": [{"width": 16}, {"width": 16, "levels": 1}]}, "first 2 layers"),
    ],
)
def test_a_trunk_of_another_shape_is_refused(trunk, changes, part):
    with pytest.raises(RecipeError, match=f"differ in their {part}"):
        load_trunk(tunes.recipe(trunk={"model": trunk, "layers": 2}, **changes))


def test_the_shipped_trunk_is_the_default_unless_the_recipe_has_its_own_network():
    assert Recipe.from_table({"language": "de"}).trunk.model == "large"
    trunk = load_trunk(Recipe.from_table({"language": "de"}).sized("small"))
    made_by = Recipe.load(CHECKOUT / "zoo" / "recipes" / "small.toml").changed(trunk={"model": "dense.model"})
    assert Recipe.of_card(trunk.card).for_card() == made_by.for_card()
    card = load_trunk(Recipe.from_table({"trunk": {"model": "dense"}})).card
    assert Recipe.from_table(card.recipe | {"credits": card.credits}) == Recipe.load("trunk")
    for name in ("medium", "tonal"):
        card = load_trunk(Recipe.from_table({"trunk": {"model": name}})).card
        assert Recipe.from_table(card.recipe | {"credits": card.credits}) == Recipe.load(f"trunk-{name}")
    assert load_trunk(Recipe.from_table({"trunk": {"model": "speech"}})).layers[0].pack() != trunk.layers[0].pack()
    assert load_trunk(Recipe.from_table({"front_end": {"bands": 20}})) is None


@pytest.fixture
def stopped(trunk, run_training, training_set_for, trained, tmp_path):
    """Leaves a checkpoint of a run on the trunk, and gives what a second run says of it."""
    recipe, out = tunes.recipe(layers=[{"width": 16}] * 3, trunk={"model": trunk, "layers": 2}), tmp_path / "a.model"
    training_set = training_set_for(recipe)
    (trainer := Trainer(recipe, load_trunk(recipe), training_set, trained.card, torch.device("cpu"))).step()
    (checkpoint := Checkpoint(out, recipe, load_trunk(recipe), training_set)).save(trainer.state())
    first_key = hashlib.sha256(
        (_as_first_released(recipe).model_dump_json(exclude_defaults=True) + training_set.fingerprint()).encode()
    )

    def resumes():
        run_training(recipe, out, (said := []).append)
        return any(line.startswith("resuming at step 1") for line in said)

    return checkpoint.path, tmp_path / f"a.model.{first_key.hexdigest()[:8]}.checkpoint", resumes


@pytest.mark.parametrize("is_of_the_first_release", [False, True])
def test_a_checkpoint_resumes_only_on_its_own_trunk(stopped, trained, trunk, is_of_the_first_release):
    (path, first_name, resumes), own = stopped, Path(trunk).read_bytes()
    if is_of_the_first_release:
        path.rename(first_name)
    other = replace(trained.layers[1], weights=np.roll(trained.layers[1].weights, 1))
    replace(trained, layers=(trained.layers[0], other)).save(Path(trunk))
    assert not resumes()
    Path(trunk).write_bytes(own)
    assert resumes()
    assert not list(path.parent.glob("*.checkpoint"))


def test_a_checkpoint_of_another_shape_does_not_resume(stopped):
    path, _, resumes = stopped
    state = torch.load(path)
    state["network"]["main.layers.2.weights"] = torch.zeros(16, 8)
    torch.save(state, path)
    assert not resumes()


def test_dropout_silences_neurons_of_the_frozen_top_only_while_learning(trunk, trained, training_set_for):
    recipe = tunes.recipe(layers=[{"width": 16}] * 3, trunk={"model": trunk, "layers": 2, "dropout": 0.5})
    network = Trainer(recipe, load_trunk(recipe), training_set_for(recipe), trained.card, torch.device("cpu")).network
    features = 8 * torch.rand(30, 90, recipe.front_end.bands, generator=torch.Generator().manual_seed(0))
    dropped, whole = network(features)[0].activity[1].values, network.eval()(features)[0].activity[1].values
    is_live, is_kept = whole.any(1), dropped.any(1)
    assert 0.35 < is_kept.sum() / is_live.sum() < 0.65


def test_a_model_from_before_dropout_says_that_it_had_none():
    card = Model.load("alexa-small").card
    older = replace(card, recipe=card.recipe | {"trunk": {"model": "small"}})
    assert (Recipe.of_card(older).trunk.dropout, Recipe().trunk.dropout) == (0, 0.12)


def test_the_usual_thresholds_do_not_orphan_a_checkpoint(tmp_path):
    recipe, training_set = Recipe.load("trunk"), SimpleNamespace(negatives=NO_CLIPS, fingerprint=lambda: "audio")
    trunk, without = load_trunk(recipe), Recipe.from_table(recipe.model_dump(exclude={"for_words"}))
    released = replace(trunk, card=replace(trunk.card, recipe={**trunk.card.recipe}))
    del released.card.recipe["for_words"]
    named = without.model_dump_json(exclude_defaults=True).encode() + b"audio" + released.to_bytes(version=1)
    assert hashlib.sha256(named).hexdigest()[:8] in Checkpoint(tmp_path / "a", recipe, trunk, training_set).path.name


def test_a_checkpoint_from_when_small_was_the_default_resumes_with_that_size(tmp_path):
    training_set, said = SimpleNamespace(negatives=NO_CLIPS, fingerprint=lambda: "audio"), []
    small, large = (Recipe.resolve("default", size) for size in ("small", None))
    old, new = (Checkpoint(tmp_path / "a", x, load_trunk(x), training_set) for x in (small, large))
    assert small.model_dump_json(exclude_defaults=True) == "{}"  # which is what named it
    old.save({"steps_done": 7, "network": Network(small).state_dict()})
    assert new.load(Network(large), said.append) is None
    assert said == [f"starting afresh, since {old.path} is of a small model; --size small resumes it"]
    assert old.load(Network(small), pytest.fail)["steps_done"] == 7
