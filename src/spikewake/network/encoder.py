"""Features to spikes: the learnable two-stage residual encoder, or the threshold encoder."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from spikewake.features.filter_banks import cepstral_matrix
from spikewake.features.log_mel import OCTAVE_DB, db_to_q8
from spikewake.network.operations import operations_for
from spikewake.network.plain import contrast_spikes, encode_from
from spikewake.network.spikes import Spikes, check_shape
from spikewake.recipe_tables import EncoderRecipe


class Encoder(nn.Module):
    """Features [clips, frames, bands], in octaves of power, to spikes [clips, frames // pool, outputs].

    In the residual encoder, a coarse trace chases each band in steps of `softplus(rho)`, and a fine trace chases what
    is left in steps `sigmoid(kappa)` times as large. Each move up or down is a spike.

    The threshold encoder fires where a band exceeds its threshold plus its last excess, and learns nothing.
    """

    cepstra_q9: Tensor | None

    def __init__(self, bands: int, recipe: EncoderRecipe, microphones: int = 1) -> None:
        super().__init__()
        self.bands, self.microphones = bands, microphones
        self.recipe, self.residual = recipe, recipe.kind == "residual"
        self.outputs = microphones * (recipe.cepstra or bands) * ((4 if self.residual else 1) + bool(self.contrast))
        rho = math.log(math.expm1(recipe.coarse_db / OCTAVE_DB))
        kappa = math.log(recipe.fine_db / (recipe.coarse_db - recipe.fine_db)) if self.residual else 0.0
        self.rho = nn.Parameter(torch.tensor(rho), self.residual and recipe.learning_rate > 0)
        self.kappa = nn.Parameter(torch.tensor(kappa), self.residual and recipe.learning_rate > 0)
        matrix = torch.tensor(cepstral_matrix(bands, recipe.cepstra, microphones)).float() if recipe.cepstra else None
        self.register_buffer("cepstra_q9", matrix)

    def extra_repr(self) -> str:
        keys = {"bands": self.bands, "outputs": self.outputs} | self.recipe.model_dump(exclude_defaults=True)
        return ", ".join(f"{key}={value!r}" for key, value in keys.items())

    @property
    def contrast(self) -> float:
        return db_to_q8(self.recipe.contrast_db) / 256

    def steps(self) -> Tensor:
        """The coarse and the fine step, on the runtime's grid so that both give the same spikes."""
        coarse = functional.softplus(self.rho) + 1e-4
        steps = torch.stack([coarse, coarse * torch.sigmoid(self.kappa)])
        return (steps.detach() * 256).round().clamp(1, 4096) / 256 + (steps - steps.detach())

    @torch.no_grad()
    def _excess_spikes(self, state: Tensor | None, features: Tensor) -> tuple[Tensor, Tensor]:
        excess = (features - self.steps()[0]).transpose(0, 1).contiguous()
        residue = torch.zeros_like(excess[0]) if state is None else state[0]
        for frame in excess:
            residue = frame.sub_(residue).relu_()
        streams = [
            excess.sign().transpose(0, 1),
            *([contrast_spikes(features, self.contrast)] if self.contrast else []),
        ]
        return torch.cat(streams, 2).unfold(1, self.recipe.pool, self.recipe.pool).sum(3), residue[None]

    def _coded(self, features: Tensor) -> Tensor:
        if self.cepstra_q9 is None:
            return features
        return (features @ self.cepstra_q9 / 2 + 0.5).floor().clamp(-8192, 16383) / 256

    def forward(self, features: Tensor) -> Spikes:
        check_shape("Encoder", features, "clips", "frames", self.microphones * self.bands)
        if (frames := features.shape[1]) < self.recipe.pool:
            raise ValueError(f"Encoder needs at least {self.recipe.pool} frames for its pool, not {frames}")
        features = self._coded(features)
        if not self.residual:
            return Spikes(self._excess_spikes(None, features)[0])
        return Spikes(operations_for(features).encode(features, self.steps(), self.contrast, self.recipe.pool))

    def step(self, frames: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """One step of `forward`: [clips, pool, bands], or [clips, bands] if `pool` is 1, to [clips, outputs].

        The state is [traces, clips, bands]: the coarse and the fine trace, or the threshold encoder's last excess.
        """
        pool = self.recipe.pool
        check_shape("Encoder.step", frames, "clips", *[pool] * (pool > 1), self.microphones * self.bands)
        features = self._coded(frames.reshape(len(frames), pool, -1))
        if state is not None:
            check_shape("the state of Encoder.step", state, 1 + self.residual, len(frames), features.shape[2])
        if self.residual:
            spikes, state = encode_from(state, features, self.steps(), self.contrast, pool)
        else:
            spikes, state = self._excess_spikes(state, features)
        return spikes[:, 0], state
