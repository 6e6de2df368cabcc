"""Turns Kokoro's frames into sound, in place of its own vocoder, which takes nine tenths of its time.

A small network shapes the spectra of a pulse train and of noise. zoo/vocoder.py teaches it to match Kokoro's own.
"""

from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spikewake.synthesis.kokoro import MELODY
from spikewake.units import Array

WEIGHTS = Path(__file__).with_name("vocoder.npz")
RATE, FRAME_SAMPLES, CHANNELS = 24_000, 300, 512  # Kokoro's
TIMBRE = MELODY.start  # the half of a style before it
WIDTH, BLOCKS, BANDS = 160, 3, 56
HOPS_A_FRAME, WINDOW = 2, 512
LOWEST_HZ, USUAL_HZ = 50, 150  # Kokoro's pitch falls to 0 where there is no voice
QUIET = -6.0  # the log gain of a network that has learned nothing


def mel_triangles(bands: int, window: int, high_hz: float) -> Tensor:
    """[bands, bins], which sum to 1 in each bin up to `high_hz`."""
    places = (bands - 1) * torch.log1p(torch.fft.rfftfreq(window, 1 / RATE) / 700) / np.log1p(high_hz / 700)
    return torch.relu(1 - (places - torch.arange(bands)[:, None]).abs())


def _pulses(pitch_hz: Tensor) -> Tensor:
    """Every harmonic under half the rate, at the same power whatever the pitch. The sum has a closed form."""
    hz = functional.interpolate(pitch_hz[:, None].clamp(min=LOWEST_HZ), scale_factor=FRAME_SAMPLES, mode="linear")[:, 0]
    turns = (hz.double() / RATE).cumsum(1)
    turns, harmonics = (turns - turns.round()).float(), (RATE / 2 / hz).floor()
    summed = (2 * harmonics + 1) * torch.sinc((2 * harmonics + 1) * turns) / torch.sinc(turns) - 1
    return summed / (2 * harmonics).sqrt()


class _Residual(nn.Module):
    """It also sees the mean of the utterance, by which Kokoro's own vocoder normalises."""

    def __init__(self) -> None:
        super().__init__()
        self.over_time = nn.Conv1d(WIDTH, WIDTH, 7, padding=3, groups=WIDTH)
        self.by_voice = nn.Linear(TIMBRE + WIDTH, 2 * WIDTH)
        self.mix = nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH))

    def forward(self, hidden: Tensor, timbre: Tensor) -> Tensor:
        scale, shift = self.by_voice(torch.cat([timbre, hidden.mean(1)], 1))[:, None].chunk(2, 2)
        around = functional.layer_norm(self.over_time(hidden.mT).mT, [WIDTH])
        return hidden + torch.as_tensor(self.mix(around * (1 + scale) + shift))


class Vocoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(CHANNELS + 1, WIDTH)
        self.blocks = nn.ModuleList(_Residual() for _ in range(BLOCKS))
        self.last = nn.Linear(WIDTH, 2 * HOPS_A_FRAME * BANDS)
        self._spread, self._window = mel_triangles(BANDS, WINDOW, RATE / 2), torch.hann_window(WINDOW)

    @classmethod
    def shipped(cls) -> Self:
        vocoder = cls()
        with np.load(WEIGHTS) as weights:
            vocoder.load_state_dict({name: torch.from_numpy(x) for name, x in weights.items()})
        return vocoder.requires_grad_(False)

    def forward(self, frames: Tensor, pitch_hz: Tensor, style: Tensor, noise: Tensor) -> Tensor:
        """From [clips, CHANNELS, frames] to the shape of `noise`, which is white: [clips, FRAME_SAMPLES * frames]."""
        pitch = (pitch_hz.clamp(min=LOWEST_HZ) / USUAL_HZ).log()
        hidden = self.first(torch.cat([frames.mT, pitch[..., None]], 2))
        for block in self.blocks:
            hidden = block(hidden, style[:, :TIMBRE])
        levels = self.last(hidden).view(len(frames), -1, 2, BANDS).permute(2, 0, 1, 3) + QUIET
        hop, sources = FRAME_SAMPLES // HOPS_A_FRAME, torch.cat([_pulses(pitch_hz), noise])
        spectra = torch.stft(sources, WINDOW, hop, window=self._window, return_complex=True)[..., :-1]
        shaped = (torch.unflatten(spectra, 0, (2, -1)) * (levels.exp() @ self._spread).mT).sum(0)
        return torch.istft(shaped, WINDOW, hop, window=self._window, length=noise.shape[1])

    def sound(self, frames: Array, pitch_hz: Array, style: Array, rng: np.random.Generator) -> Array:
        """Of one clip, with the shapes that `forward` takes."""
        noise = rng.standard_normal((1, FRAME_SAMPLES * frames.shape[2]), np.float32)
        return self.forward(*map(torch.from_numpy, (frames, pitch_hz, style, noise)))[0].numpy()
