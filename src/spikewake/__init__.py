"""Always-on wake words on spiking neural networks."""

from contextlib import nullcontext
from importlib import import_module
from typing import TYPE_CHECKING

from spikewake.errors import (
    AudioError,
    DownloadError,
    ModelError,
    PhraseWarning,
    RecipeError,
    SpikewakeError,
    TextError,
    TrainingError,
    needs_extra,
)

if TYPE_CHECKING:
    from spikewake.detector import Detection, Detector, Word
    from spikewake.live.live_detector import LiveDetector
    from spikewake.live.utterance import Utterance
    from spikewake.model import Model
    from spikewake.progress import Progress as Progress
    from spikewake.train.result import Trained as Trained
    from spikewake.train.result import TrainingFailed as TrainingFailed
    from spikewake.trunk.pretraining import pretrain_trunk as pretrain_trunk
    from spikewake.word.api import train_commands as train_commands
    from spikewake.word.api import train_languages as train_languages
    from spikewake.word.api import train_word as train_word
    from spikewake.word.fine_tuning.api import fine_tune as fine_tune

# Without the names of training, so that `import *` works without the extra `train`.
__all__ = [
    "AudioError",
    "Detection",
    "Detector",
    "DownloadError",
    "LiveDetector",
    "Model",
    "ModelError",
    "PhraseWarning",
    "RecipeError",
    "SpikewakeError",
    "TextError",
    "TrainingError",
    "Utterance",
    "Word",
]
_LAZY = {
    "detector": ("Detection", "Detector", "Word"),
    "live.live_detector": ("LiveDetector",),
    "live.utterance": ("Utterance",),
    "model": ("Model",),
    "progress": ("Progress",),
    "word.fine_tuning.api": ("fine_tune",),
    "word.api": ("train_commands", "train_languages", "train_word"),
    "trunk.pretraining": ("pretrain_trunk",),
    "train.result": ("Trained", "TrainingFailed"),
}


def __getattr__(name: str) -> object:
    """Loads NumPy, FFmpeg and PyTorch on first use, so that the command line can set them up or do without them."""
    for module, names in _LAZY.items():
        if name in names:
            with needs_extra("train") if module.startswith(("train", "word")) else nullcontext():
                return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
