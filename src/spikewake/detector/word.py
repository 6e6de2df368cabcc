"""The settings and the score of one of a detector's words."""

from collections.abc import Sequence
from numbers import Real
from threading import RLock
from unicodedata import normalize

from spikewake._runtime import Channels
from spikewake.errors import ModelError
from spikewake.model import NO_SCORE_Q8, Model, Threshold, checked_threshold, score_from_q8

LONGEST_OPEN_S = 60  # SW_LONGEST_OPEN_MS in the runtime
USUAL_OPEN_S = 5


class Word:
    """One word of one model in a `Detector`. Any thread may read and set it, at any time.

    Attributes:
        text: The word, as the model's card spells it.
        language: Its language, as a tag such as `en`.
        model: Its model's name, as in a `Detection`.
    """

    def __init__(self, name: str, model: Model, index: int, runtime: Channels, number: int, lock: RLock) -> None:
        # `index` counts the model's words, and `number` those of all the models in the runtime.
        self.text, self.language, self.model = model.card.words[index], model.card.languages[index], name
        self._model, self._runtime, self._number, self._lock = model, runtime, number, lock
        self._threshold: Threshold = None
        self._enabled = True
        self._opening: tuple[Word | None, float] = None, USUAL_OPEN_S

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
            self._runtime.set_threshold(self._model.threshold_q8_for(threshold), self._number)

    @property
    def enabled(self) -> bool:
        """Whether it can fire. A word that is off still has its score."""
        return self._enabled

    @enabled.setter
    def enabled(self, enabled: bool) -> None:
        with self._lock:
            self._enabled = bool(enabled)
            self._runtime.enable(self._number, self._enabled)

    def open_after(self, wake_word: "Word | None", seconds: float = USUAL_OPEN_S) -> None:
        """Makes it a command, which fires only for some time after a wake word did, on the same channel.

        Args:
            wake_word: Another word of the same detector, of any model. None opens it for good again.
            seconds: Up to 60.

        Raises:
            ModelError: The time is out of range, or the wake word is itself or does not run with it.
        """
        if not (isinstance(seconds, Real) and 0 < float(seconds) <= LONGEST_OPEN_S):
            raise ModelError(f"a word can be open for over 0 and up to {LONGEST_OPEN_S} seconds, not {seconds!r}")
        if wake_word is not None and (not isinstance(wake_word, Word) or wake_word is self):
            raise ModelError(f'"{self.text}" must wait for another of the detector\'s words, not {wake_word!r}')
        if wake_word and wake_word._runtime is not self._runtime:
            raise ModelError(
                f'"{self.text}" cannot wait for "{wake_word.text}": their models must be in one detector, '
                "take as many microphones, and be among the same 64"
            )
        with self._lock:
            self._opening = wake_word, seconds
            self._runtime.open_after(self._number, wake_word._number if wake_word else -1, round(1000 * seconds))

    @property
    def score(self) -> float:
        """The latest score, the highest among the channels. The word fires when this reaches `threshold`.

        It is 0 before the first, while the model sleeps, and while another word of the model is likelier.
        """
        with self._lock:
            score_q8 = self._runtime.scores()[self._number]
        return 0.0 if score_q8 == NO_SCORE_Q8 else score_from_q8(score_q8)


def words_spelled(words: Sequence[Word], text: str) -> list[Word]:
    """Those that are `text`, however its accents were typed. Raises ModelError if there is none."""
    if found := [word for word in words if normalize("NFC", word.text) == normalize("NFC", text)]:
        return found
    raise ModelError(f'no model has the word "{text}"; they have: {", ".join(dict.fromkeys(x.text for x in words))}')
