"""The errors that bad input raises. Each message is written for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class SpikewakeError(Exception):
    """The base of every error here. The command line prints its message without a traceback."""


class AudioError(SpikewakeError, ValueError):
    """A file, a device or an array that cannot be read as audio, or not in full. It is also a `ValueError`."""


class ModelError(SpikewakeError, ValueError):
    """A model that is missing, damaged, too new or unfit for its use, or a wrong threshold. Also a `ValueError`."""


class RecipeError(SpikewakeError, ValueError):
    """A recipe that is missing or has a wrong key or value. It is also a `ValueError`."""


class TextError(SpikewakeError, ValueError):
    """Typed text that cannot be pronounced. It is also a `ValueError`."""


class DownloadError(SpikewakeError):
    """A download that failed, or that is not what it should be."""


class TrainingError(SpikewakeError):
    """Training that cannot start or go on."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the imports that only work with an extra installed."""
    try:
        yield
    except ModuleNotFoundError as fault:
        raise SpikewakeError(
            f'this needs the extra "{extra}" ({fault.name} is missing): '
            f'in the spikewake checkout, run pip install ".[{extra}]"'
        ) from None
