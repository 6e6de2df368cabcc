"""The settings and the score of one of a detector's words."""

from collections.abc import Sequence
from threading import RLock
from unicodedata import normalize

from spikewake._runtime import Stream
from spikewake.errors import ModelError
from spikewake.model import NO_SCORE_Q8, Model, Threshold, checked_threshold, score_from_q8


class Word:
    """One word of one model in a `Detector`. Any thread may read and set it, at any time.

    Attributes:
        text: The word, as the model's card spells it.
        language: Its language, as a tag such as `en`.
        model: Its model's name, as in a `Detection`.
    """

    def __init__(
        self, name: str, model: Model, index: int, streams: Sequence[Stream], number: int, lock: RLock
    ) -> None:
        # `index` counts the model's words, and `number` those of all the models in the streams.
        self.text, self.language, self.model = model.card.words[index], model.card.languages[index], name
        self._model, self._streams, self._number, self._lock = model, streams, number, lock
        self._threshold: Threshold = None
        self._enabled = True

    def __repr__(self) -> str:
        return f"Word({self.text!r}, model={self.model!r}, threshold={self.threshold:.3g}, enabled={self.enabled})"

    @property
    def threshold(self) -> float:
        """The score that fires. Set it to a score, to `"low"`, `"medium"` or `"high"`, or to None for the model's."""
        return self._model.threshold_for(self._threshold)

    @threshold.setter
    def threshold(self, threshold: Threshold) -> None:
        with self._lock:
            self._threshold = checked_threshold(threshold)
            for stream in self._streams:
                stream.set_threshold(self._model.threshold_q8_for(threshold), self._number)

    @property
    def enabled(self) -> bool:
        """Whether it can fire. A word that is off still has its score."""
        return self._enabled

    @enabled.setter
    def enabled(self, enabled: bool) -> None:
        with self._lock:
            self._enabled = bool(enabled)
            for stream in self._streams:
                stream.enable(self._number, self._enabled)

    @property
    def score(self) -> float:
        """The latest score, the highest among the channels. The word fires when this reaches `threshold`.

        It is 0 before the first, while the model sleeps, and while another word of the model is likelier.
        """
        with self._lock:
            score_q8 = max([stream.scores()[self._number] for stream in self._streams])
        return 0.0 if score_q8 == NO_SCORE_Q8 else score_from_q8(score_q8)


def words_spelled(words: Sequence[Word], text: str) -> list[Word]:
    """Those that are `text`, however its accents were typed. Raises ModelError if there is none."""
    if found := [word for word in words if normalize("NFC", word.text) == normalize("NFC", text)]:
        return found
    raise ModelError(f'no model has the word "{text}"; they have: {", ".join(dict.fromkeys(x.text for x in words))}')
