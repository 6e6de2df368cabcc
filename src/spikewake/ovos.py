"""The OpenVoiceOS wake-word plug-in."""

from pathlib import Path
from typing import Any

from ovos_config import Configuration  # type: ignore[import-untyped]
from ovos_plugin_manager.templates.hotwords import HotWordEngine

from spikewake.detector import Detector
from spikewake.errors import ModelError
from spikewake.model import Model, checked_threshold
from spikewake.model.names import DEFAULT_SIZE
from spikewake.units import SAMPLE_RATE


class SpikewakeEngine(HotWordEngine):  # type: ignore[misc]  # the base has no annotations
    """Takes the keys `model` and `size`, or `text`, `say`, `not` and `takes`; and `word` and `threshold`.

    Without `model` or `text`, the hotword's name is the model's.
    """

    def __init__(self, key_phrase: str, config: dict[str, Any] | None = None, lang: str | None = None) -> None:
        """The stable channel passes `lang`, which a model does not need."""
        super().__init__(key_phrase, config)
        source, model = self._typed() if "text" in self.config else self._loaded()
        threshold, word = checked_threshold(self.config.get("threshold")), self.config.get("word")
        if word is not None and word not in model.card.words:
            raise ModelError(f"{source} does not know the word {word}; it has: {', '.join(model.card.words)}")
        self._words = model.card.words if word is None else [word]
        sample_rate = Configuration().get("listener", {}).get("sample_rate", SAMPLE_RATE)
        self._detector = Detector({source: model}, threshold, sample_rate)
        self._found = False

    def _loaded(self) -> tuple[str, Model]:
        source = self.config.get("model") or self.key_phrase.replace("_", "-").replace(" ", "-")
        if not isinstance(source, str):
            raise ModelError(f'in the hotword {self.key_phrase}, "model" must be a string')
        return source, Model.load(_from_home(source), self.config.get("size"))

    def _typed(self) -> tuple[str, Model]:
        if self.config.get("model"):
            raise ModelError(f'in the hotword {self.key_phrase}, "text" goes without "model"')
        say, ignored, takes = (self.config.get(key, ()) for key in ("say", "not", "takes"))
        text, size = self.config["text"], self.config.get("size") or DEFAULT_SIZE
        return self.key_phrase, Model.from_text(text, say=say, ignored=ignored, takes=_from_home(takes), size=size)

    def update(self, chunk: bytes) -> None:
        self._found |= any(detection.word in self._words for detection in self._detector.process(chunk))

    def found_wake_word(self, _heard: bytes = b"") -> bool:
        """True once for each word. The stable channel passes the audio that `update` has had already."""
        found, self._found = self._found, False
        return found

    def reset(self) -> None:
        """Forgets the audio too: the listener skips the command, so the next chunk does not follow the last."""
        self._detector.reset()
        self._found = False

    def stop(self) -> None:
        self.reset()


def _from_home(source: Any) -> Any:
    return Path(source).expanduser() if isinstance(source, str) and source.startswith("~") else source
