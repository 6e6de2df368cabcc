"""Makes src/spikewake/synthesis/vocoder.npz, by teaching that network to sound as Kokoro's own vocoder does.

OMP_NUM_THREADS=1 python zoo/vocoder.py VOICES work/

VOICES is Kokoro's folder in the cache, or any in which to download it. What Kokoro says is kept in the last folder.
"""

import re
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from spikewake.features.log_mel import OCTAVE_DB
from spikewake.synthesis import kokoro
from spikewake.synthesis.accents import pronounced
from spikewake.synthesis.hub import load_session
from spikewake.synthesis.language import Language
from spikewake.synthesis.speakers import kokoro_inputs
from spikewake.synthesis.vocoder import FRAME_SAMPLES, WEIGHTS, Vocoder, mel_triangles
from spikewake.units import Array

NEVER_SAID = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "corpus.py"))["NEVER_IN_A_TRUNK"]
LANGUAGES = {"en": 0.8, "zh": 0.08, "es": 0.03, "fr": 0.03, "hi": 0.03, "ja": 0.03}
CLIPS, HELD_OUT, WORDS, ACCENT = 1400, 40, (1, 2, 2, 3, 4, 5), 0.6
COMMON_SHARE = 0.3  # of the clips draw their words by frequency
STEPS, BATCH, LEARNING_RATE, WEIGHT_DECAY, MOMENTUM = 2000, 6, 0.005, 0.05, 0.9
HIGH_HZ, FLOOR = 9000, 1e-8  # a take may be played a tenth slower, and then keeps 8 kHz
SCALES = [(x, mel_triangles(bands, x, HIGH_HZ)) for x, bands in ((256, 24), (600, 48), (1200, 160))]


class Clip(NamedTuple):
    frames: Tensor
    pitch_hz: Tensor
    style: Tensor
    levels: list[Tensor]


def said_by_kokoro(folder: Path) -> Iterator[dict[str, Array]]:
    rng, languages = np.random.default_rng(1), {tag: Language(tag) for tag in LANGUAGES}
    voices = {tag: x for tag, language in languages.items() if (x := kokoro.find_kokoro(language, folder, print))}
    session = load_session(voices["en"].path, torch.get_num_threads(), ["waveform", *kokoro.BEFORE_ITS_VOCODER])
    while True:
        language = languages[tag := rng.choice(list(LANGUAGES), p=list(LANGUAGES.values()))]
        count, chances = rng.choice(WORDS), np.array(list(language.shares.values())) ** 0.7
        words = rng.choice(
            list(language.shares), count, p=chances / chances.sum() if rng.random() < COMMON_SHARE else None
        )
        if not re.search(NEVER_SAID, text := " ".join(words), re.IGNORECASE):
            inputs, _ = kokoro_inputs(voices[tag], pronounced(text, language, ACCENT, rng), rng)
            [sound], [frames], [[pitch_hz]] = session.run(None, inputs)
            halves = {"sound": sound.astype(np.float16), "frames": frames.astype(np.float16)}
            yield halves | {"pitch_hz": pitch_hz, "style": inputs["style"][0]}


def levels_of(sound: Tensor) -> list[Tensor]:
    """In dB. The short windows show onsets, and the long ones harmonics."""
    levels = []
    for window, bands in SCALES:
        spectra = torch.stft(sound, window, window // 2, window=torch.hann_window(window), return_complex=True)
        powers = bands @ torch.view_as_real(spectra).square().sum(-1) / bands.sum(1, True) / window
        levels.append(OCTAVE_DB * (powers + FLOOR).log2())
    return levels


def read_clip(file: Path) -> Clip:
    with np.load(file) as saved:
        parts = {name: torch.from_numpy(x)[None] for name, x in saved.items()}
    return Clip(parts["frames"], parts["pitch_hz"], parts["style"], levels_of(parts["sound"].float()))


def error_db(vocoder: Vocoder, clips: list[Clip]) -> Tensor:
    errors = []
    for frames, pitch_hz, style, levels in clips:
        sound = vocoder(frames.float(), pitch_hz, style, torch.randn(1, FRAME_SAMPLES * frames.shape[2]))
        errors += [(own - wanted).abs().mean() for own, wanted in zip(levels_of(sound), levels, strict=True)]
    return torch.stack(errors).mean()


def orthogonal(matrix: Tensor) -> Tensor:
    """Muon's step, by Newton and Schulz. PyTorch's own is in bfloat16, which many processors lack."""
    if len(matrix) > len(matrix.T):
        return orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * square @ square - 4.775 * square) @ matrix
    return matrix


def train(clips: list[Clip]) -> Vocoder:
    torch.manual_seed(0)
    vocoder, rng = Vocoder(), np.random.default_rng(0)
    momenta = {weights: torch.zeros_like(weights) for weights in vocoder.parameters() if weights.ndim == 2}
    adam = torch.optim.Adam([weights for weights in vocoder.parameters() if weights.ndim != 2])
    for step in tqdm(range(STEPS), "training", disable=None):
        adam.param_groups[0]["lr"] = rate = LEARNING_RATE * min(20 * (step + 1) / STEPS, 1 - step / STEPS)
        vocoder.zero_grad()
        torch.autograd.backward(error_db(vocoder, [clips[x] for x in rng.integers(len(clips), size=BATCH)]))
        nn.utils.clip_grad_norm_(vocoder.parameters(), 1)
        adam.step()
        for weights, momentum in momenta.items():
            gradient = torch.as_tensor(weights.grad)
            update = orthogonal(gradient.lerp(momentum.lerp_(gradient, 1 - MOMENTUM), MOMENTUM))
            weights.data -= rate * (WEIGHT_DECAY * weights.data + 0.2 * max(weights.shape) ** 0.5 * update)
    return vocoder


@click.command(help=__doc__)
@click.argument("voices", type=click.Path(file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
def main(voices: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    if not (files := [work / f"{number:05}.npz" for number in range(CLIPS)])[-1].exists():
        for file, parts in zip(tqdm(files, "synthesising", disable=None), said_by_kokoro(voices), strict=False):
            np.savez(file, allow_pickle=False, **parts)
    clips = list(map(read_clip, files))
    weights = {name: x.half().numpy() for name, x in train(clips[HELD_OUT:]).state_dict().items()}
    np.savez(WEIGHTS, allow_pickle=False, **weights)
    print(
        f"it is {error_db(Vocoder.shipped(), clips[:HELD_OUT]):.2f} dB from Kokoro's own, in {HELD_OUT} held-out clips"
    )


if __name__ == "__main__":
    main()
