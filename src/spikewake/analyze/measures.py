"""What an encoder keeps of the sound, and what the task asks of it."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spikewake.data.word_folders import read_word_folders
from spikewake.errors import ModelError
from spikewake.evaluate.clips import as_heard, fitted
from spikewake.evaluate.commands import Clips, check_commands
from spikewake.evaluate.summary import Summary
from spikewake.features.log_mel import OCTAVE_DB, features_of
from spikewake.files.fingerprints import spread
from spikewake.model import Model
from spikewake.model.stages import Readout
from spikewake.network import Network
from spikewake.network.dequantise import network_of
from spikewake.network.operations import operations_for
from spikewake.train.objective import word_scores
from spikewake.units import SAMPLE_RATE, Array

CLIPS_A_WORD, GRADIENT_CLIPS, BATCH_CLIPS = 400, 500, 50
PROBE_BINS, PROBE_DECAY, PROBE_ITERATIONS = 10, 0.02, 60


def _second_of(model: Model, log_mel: Array) -> Array:
    return fitted(log_mel, SAMPLE_RATE // model.front_end.hop, model.front_end)


def _steps(model: Model) -> Tensor:
    return torch.tensor([model.encoder.coarse_q8, model.encoder.fine_q8]) / 256


@torch.no_grad()
def _binned_spikes(model: Model, clips: Clips) -> Tensor:
    """Each stream's mean in each tenth of the clip's loudest second."""
    rows = []
    for first in range(0, len(clips.log_mel), BATCH_CLIPS):
        log_mel = np.stack([_second_of(model, clip) for clip in clips.log_mel[first : first + BATCH_CLIPS]])
        features, encoder = torch.from_numpy(features_of(model.front_end, log_mel)), model.encoder
        spikes = operations_for(features).encode(features, _steps(model), encoder.contrast_q8 / 256, encoder.pool)
        rows.append(functional.adaptive_avg_pool1d(spikes.transpose(1, 2), PROBE_BINS).flatten(1))
    return torch.cat(rows)


def linear_probe(train: Tensor, train_words: Tensor, test: Tensor) -> Tensor:
    """The words that a logistic regression on standardised rows gives to the rows of `test`."""
    deviation, mean = torch.std_mean(train, 0, correction=0)
    train, test = ((rows - mean) / (deviation + 0.1 * deviation.mean() + 1e-9) for rows in (train, test))
    weights = torch.zeros(int(train_words.max()) + 1, train.shape[1], requires_grad=True)
    biases = torch.zeros(len(weights), requires_grad=True)
    optimiser = torch.optim.LBFGS([weights, biases], max_iter=PROBE_ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = functional.cross_entropy(functional.linear(train, weights, biases), train_words)
        torch.autograd.backward(value := value + PROBE_DECAY * weights.square().sum())
        return value

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return functional.linear(test, weights, biases).argmax(1)


@torch.no_grad()
def reconstruct(features: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
    """The sum of the residual encoder's two traces, and its spikes in each band: both like `features`."""
    spikes = operations_for(features).encode(features, steps, 0, 1).reshape(*features.shape[:2], 2, 2, -1)
    moves = (spikes[:, :, :, 0] - spikes[:, :, :, 1]) * steps[:, None]
    return features[:, :1] + moves.sum(2).cumsum(1), spikes.sum((2, 3))


def _gradient(network: Network, features: Tensor, words: Array) -> Tensor:
    scores = word_scores(network(features.requires_grad_())[0].logits, 1).amax(1)
    return torch.autograd.grad(functional.softplus(-scores[range(len(words)), words]).sum(), features)[0]


def _by_clip_and_band(network: Network | None, model: Model, clips: Clips) -> dict[str, Tensor]:
    """Means over time, [clips, bands], of the error in dB, the spikes and, with a network, the size of its gradient."""
    chosen, parts = list(spread(range(len(clips.log_mel)), GRADIENT_CLIPS)), []
    for numbers in np.array_split(chosen, -(-len(chosen) // BATCH_CLIPS)):
        # A model of whole clips has its own length. The others get a second each, so that they stack.
        cropped = (clips.log_mel[n] if model.card.whole_clips else _second_of(model, clips.log_mel[n]) for n in numbers)
        features = torch.from_numpy(features_of(model.front_end, np.stack([as_heard(model, clip) for clip in cropped])))
        traces, spikes = reconstruct(features, _steps(model))
        measures = [OCTAVE_DB * (features - traces), spikes]
        measures += [_gradient(network, features, clips.words[numbers])] if network else []
        parts.append(torch.stack(measures).abs().mean(2))
    return dict(zip(("error_db", "activity", "gradient"), torch.cat(parts, 1), strict=False))


def _correlation(some: Tensor, others: Tensor) -> float | None:
    """None if either does not vary."""
    value = torch.corrcoef(torch.stack([some.flatten(), others.flatten()]).double())[0, 1]
    return float(value) if value.isfinite() else None


def _gradient_correlations(means: dict[str, Tensor]) -> Summary:
    # A clip's loss sets the scale of its whole gradient, which would drown the differences between its bands.
    shares = means["gradient"] / means["gradient"].mean(1, keepdim=True).clamp(min=1e-30)
    return {
        name: {
            "across_bands": _correlation(means["gradient"].mean(0), means[key].mean(0)),
            "within_clips": _correlation(shares, means[key] - means[key].mean(1, keepdim=True)),
        }
        for name, key in (("error", "error_db"), ("activity", "activity"))
    }


def _steps_db(model: Model) -> list[dict[str, float]]:
    try:
        return [
            {"step": int(step), "coarse_db": coarse / 256 * OCTAVE_DB, "fine_db": fine / 256 * OCTAVE_DB}
            for step, coarse, fine in model.card.figures.get("encoder_steps_q8", ())
        ]
    except (TypeError, ValueError, OverflowError):
        raise ModelError("the model's record of its encoder's steps cannot be read") from None


def analyze(model: Model, root: Path, split: str = "test") -> Summary:
    """docs/reference/evaluation.md lists the keys."""
    check_commands(model)
    if not model.encoder.residual or model.encoder.cepstra_q9 is not None:
        raise ModelError("the analyses are of the residual encoder on bands, and this model has another encoder")
    # The gradient needs the float network, which is rebuilt only for a model with one plain readout.
    network, folders = network_of(model) if isinstance(model.readout, Readout) else None, read_word_folders(root)
    train, test = (Clips(model, files, CLIPS_A_WORD) for files in (folders.train, getattr(folders, split)))
    rows = [_binned_spikes(model, clips) for clips in (train, test)]
    correct = int((linear_probe(rows[0], torch.from_numpy(train.words), rows[1]).numpy() == test.words).sum())
    means = _by_clip_and_band(network, model, test)
    return {
        "split": split,
        "words": model.card.words,
        "languages": model.card.languages,
        "cost": test.cost(model),
        "probe": {
            "accuracy": correct / len(rows[1]),
            "correct": correct,
            "clips": len(rows[1]),
            "trained_on": len(rows[0]),
        },
        "reconstruction_error_db": float(means["error_db"].mean()),
        "gradient_correlation": _gradient_correlations(means) if network else None,
        "bands": {name: values.mean(0).tolist() for name, values in means.items()},
        "encoder_steps": _steps_db(model),
        "skipped": [{"file": str(path), "message": text} for path, text in (train.skipped | test.skipped).items()],
    }
