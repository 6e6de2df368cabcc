"""The message for an optional dependency that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from spikewake.errors import SpikewakeError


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
