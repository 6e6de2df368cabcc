"""Always-on wake words on spiking neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING

from spikewake.errors import AudioError, ModelError, SpikewakeError

if TYPE_CHECKING:
    from spikewake.detector import Detection, Detector
    from spikewake.model import Model

__all__ = ["AudioError", "Detection", "Detector", "Model", "ModelError", "SpikewakeError"]
_LAZY = {"Detection": "detector", "Detector": "detector", "Model": "model"}


def __getattr__(name: str) -> object:
    """Loads NumPy and FFmpeg on first use, so that the command line can set them up or do without them."""
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
