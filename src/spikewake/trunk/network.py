"""A network with what pre-training adds to it."""

from torch import nn

from spikewake.network import Network
from spikewake.network.search import SearchReadout
from spikewake.recipe import Recipe
from spikewake.text import ENGLISH


class TrunkNetwork(Network):
    """No model keeps the heads that name phones. The search, if there is one, takes the place of the words' readout."""

    def __init__(self, recipe: Recipe, words: int, phones: int) -> None:
        super().__init__(recipe, words)
        self.phones = nn.ModuleList(nn.Linear(recipe.layers[number].width, phones) for number in recipe.phones.layers)
        self.search = SearchReadout(recipe.layers[-1].width, len(ENGLISH)) if recipe.search.weight else None
        self.main.readout.requires_grad_(not self.search)
