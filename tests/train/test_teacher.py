from dataclasses import replace

import numpy as np
import pytest
import torch
import tunes

from spikewake.errors import RecipeError
from spikewake.model import STEP
from spikewake.recipe import Recipe
from spikewake.train.teacher import distillation_losses, load_teacher


@pytest.fixture
def teacher(trained, tmp_path):
    trained.save(path := tmp_path / "teacher.model")
    return str(path)


def test_the_loss_is_nothing_where_only_the_time_of_a_peak_differs():
    taught = 5 * torch.randn(4, 20, 3, generator=torch.Generator().manual_seed(0))
    assert distillation_losses(taught.roll(7, 1), taught).abs().max() < 1e-5
    assert distillation_losses(taught.roll(1, 2), taught).min() > 0.01
    assert distillation_losses(taught - 10, taught).min() > 0.01


def test_a_network_follows_its_teacher_even_against_the_labels(trained, teacher, run_training, tmp_path):
    output = trained.readout.output
    keen = replace(trained.readout, output=replace(output, bias_q8=output.bias_q8 + 40 * 256))
    replace(trained, readout=keen).save(path := tmp_path / "keen.model")

    def score_of_other_tunes(model):
        recipe = tunes.recipe(teacher={"model": str(model), "weight": 10.0}, training={"steps": 40})
        stream = run_training(recipe, tmp_path / "pupil.model").stream()
        return np.frombuffer(stream.process(tunes.chatter(np.random.default_rng(0), 20)), STEP)["score_q8"].max()

    assert score_of_other_tunes(path) > score_of_other_tunes(teacher) + 3 * 256


def test_a_teacher_of_other_words_or_another_front_end_is_refused(trained, teacher):
    with pytest.raises(RecipeError, match="must know the same words"):
        load_teacher(tunes.recipe(teacher={"model": teacher}), ["another"])
    with pytest.raises(RecipeError, match="differ in their front_end"):
        load_teacher(tunes.recipe(teacher={"model": teacher}, front_end={"bands": 20}), trained.card.words)


def test_a_card_names_a_teacher_without_its_folder(teacher):
    assert tunes.recipe(teacher={"model": teacher}).for_card()["teacher"]["model"] == "teacher.model"
    assert "teacher" not in Recipe().for_card()
