"""A model's card, and its JSON in the model file."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from spikewake.errors import ModelError
from spikewake.files.fingerprints import unpack_fingerprints

MAX_CARD_BYTES = 1 << 20
_OPTIONAL = "sensitivities", "phones"


@dataclass(frozen=True)
class Card:
    """What a model says about itself. `spikewake info` prints it.

    Attributes:
        words: The words that it detects, in the order of its outputs.
        languages: Each word's language, as a tag such as `en`.
        recipe: The recipe that trained it.
        figures: What was measured when it was trained.
        credits: The sources of its training audio, with their licences.
        trained_on: Packed fingerprints of its training audio, by which that is told from held-out audio.
        sketches: Each word's rehearsal templates, which keep it known through fine-tuning.
        whole_clips: Whether it names a clip's word at the clip's end. Such a model cannot listen to a stream.
        sensitivities: For `low`, `medium` and `high`, the `offset_q8` from the model's threshold, and the `per_hour`
            false accepts for which it was set. `Model.sensitivities` gives them as thresholds.
        phones: Of a trunk, the speech sounds that it learned to name.
    """

    words: list[str]
    languages: list[str]
    recipe: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)
    credits: list[str] = field(default_factory=list)
    trained_on: str = ""
    sketches: list[str] = field(default_factory=list)
    whole_clips: bool = False
    sensitivities: dict[str, dict[str, float]] = field(default_factory=dict)
    phones: list[str] = field(default_factory=list)

    def check_listens(self, name: str) -> None:
        """Raises ModelError, which calls the model by this name, if it cannot listen to a stream."""
        if self.whole_clips:
            raise ModelError(f"{name} names whole clips, and cannot listen to a stream")

    def pack(self) -> bytes:
        """As the JSON in a model file."""
        fields = {name: value for name, value in asdict(self).items() if value or name not in _OPTIONAL}
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()


def _is_sensitivity(stated: object) -> bool:
    return isinstance(stated, dict) and all(isinstance(x, int | float) and abs(x) < 1e6 for x in stated.values())


def parse_card(text: bytes, words: int, name: str) -> Card:
    try:
        card = Card(**json.loads(text))
        unpack_fingerprints(card.trained_on)
        if len(card.pack()) > MAX_CARD_BYTES:  # a stream is made from the model's bytes, so writing it must work too
            raise ValueError
    except (ValueError, TypeError, RecursionError):
        raise ModelError(f"{name} is invalid: its card cannot be read") from None
    lists = card.words, card.languages, card.credits, card.sketches, card.phones
    if not (
        all(isinstance(items, list) and all(isinstance(item, str) for item in items) for items in lists)
        and len(card.words) == len(card.languages) == words
        and isinstance(card.recipe, dict)
        and isinstance(card.figures, dict)
        and isinstance(card.whole_clips, bool)
        and isinstance(card.sensitivities, dict)
        and all(map(_is_sensitivity, card.sensitivities.values()))
    ):
        raise ModelError(f"{name} is invalid: its card does not describe its {words} word(s)")
    return card
