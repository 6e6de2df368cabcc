"""Distillation: a network also learns how likely a larger model finds each word."""

from torch import Tensor
from torch.nn import functional

from spikewake.errors import RecipeError
from spikewake.features.filter_banks import design
from spikewake.model import Model
from spikewake.recipe import Recipe

TEMPERATURE = 3


def load_teacher(recipe: Recipe, words: list[str]) -> Model | None:
    """The recipe's teacher, once it is known to fit."""
    if not (name := recipe.teacher.model):
        return None
    teacher = Model.load(name)
    if teacher.card.words != words:
        raise RecipeError(f"the teacher {name} must know the same words, and it knows {', '.join(teacher.card.words)}")
    if teacher.branches:
        raise RecipeError(f"the teacher {name} must have no branches")
    if teacher.front_end.pack() != design(recipe.front_end).pack():
        raise RecipeError(f"the recipe and the teacher {name} differ in their front_end")
    return teacher


def _softened(logits: Tensor) -> Tensor:
    """Only each word's peak counts, so the two may answer at different steps. "No word" has a logit of 0."""
    return (functional.pad(logits.amax(1), (1, 0)) / TEMPERATURE).log_softmax(1)


def distillation_losses(logits: Tensor, taught: Tensor) -> Tensor:
    """One for each window. The factor keeps the gradient's size at any temperature."""
    divergence = functional.kl_div(_softened(logits), _softened(taught), reduction="none", log_target=True)
    return TEMPERATURE**2 * divergence.sum(1)
