"""Shared layers, a router for each language, and a branch for each language that has words."""

import itertools
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from spikewake.model.branching import EMBEDDING_SPIKES_A_LOGIT, MAX_EMBEDDING_SPIKES
from spikewake.network.layer import SpikingLayer
from spikewake.network.readout import CountReadout
from spikewake.network.spikes import Spikes
from spikewake.network.stack import Response, Stack
from spikewake.recipe import Recipe

EMBEDDING_GAIN = 1 / 8  # its spikes are high and lasting, so its weights learn more slowly than the others


class LanguageRouter(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        settings = recipe.branches
        self.widths = [layer.width for layer in recipe.layers[settings.routed_after :]]
        self.readout = CountReadout(recipe.layers[settings.routed_after - 1].width, 1, settings.router_readout)
        self.embedding = nn.Parameter(torch.zeros(sum(self.widths)), settings.embedding and bool(self.widths))

    def weights_into(self, layer: int) -> Tensor:
        """`layer` counts from the first one above the router."""
        return EMBEDDING_GAIN * self.embedding[sum(self.widths[:layer]) :][: self.widths[layer]]


class Branches(nn.Module):
    """The routers learn only from the languages' labels, or they would become more detectors of the words."""

    def __init__(self, inputs: int, recipe: Recipe) -> None:
        super().__init__()
        self.settings, widths = recipe.branches, [inputs, *(layer.width for layer in recipe.layers)]
        self.layers = cast(Sequence[SpikingLayer], nn.ModuleList(map(SpikingLayer, widths, recipe.layers)))
        routers = [LanguageRouter(recipe) for _ in recipe.languages] if self.settings.router else []
        self.routers = cast(Sequence[LanguageRouter], nn.ModuleList(routers))
        self.languages = [number for number, language in enumerate(recipe.languages) if language.words]
        stacks = [
            Stack(widths[-1], self.settings.layers, recipe.readout, len(language.words), recipe.training)
            for language in recipe.languages
            if language.words
        ]
        self.branches = cast(Sequence[Stack], nn.ModuleList(stacks))

    def _share(self, spikes: Spikes) -> tuple[list[Spikes], Tensor | None]:
        """Each shared layer's spikes, and the routers' logits [clips, steps, languages]."""
        activity, routes = [], None
        for number, layer in enumerate(self.layers):
            if routes is None:
                spikes = layer(spikes)
            else:
                heard = (EMBEDDING_SPIKES_A_LOGIT * routes.detach()).floor().clamp(0, MAX_EMBEDDING_SPIKES)
                weights = [router.weights_into(number - self.settings.routed_after) for router in self.routers]
                spikes = layer(spikes, (heard, torch.stack(weights)))
            activity.append(spikes)
            if self.routers and number + 1 == self.settings.routed_after:
                routes = torch.cat([router.readout(spikes) for router in self.routers], 2)
        return activity, routes

    def forward(self, spikes: Spikes) -> Response:
        shared, routes = self._share(spikes)
        responses: list[Response] = [branch(shared[-1]) for branch in self.branches]
        logits = [response.logits for response in responses]
        if routes is not None:
            doubts = self.settings.gate * routes.detach().clamp(max=0)
            logits = [own + doubts[..., n, None] for own, n in zip(logits, self.languages, strict=True)]
        activity = [*shared, *itertools.chain(*(response.activity for response in responses))]
        answers = [response.activity[-1].values for response in responses]
        return Response(torch.cat(logits, 2), activity, language_logits=routes, branch_spikes=answers)
