"""The two names that every stage shares."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
SAMPLE_RATE = 16_000
