"""A model: its integer stages and its card, in one checksummed file."""

import math
import os
import struct
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import Self

import numpy as np

from spikewake import _runtime
from spikewake.errors import ModelError
from spikewake.files import write_atomically
from spikewake.model.branching import Branch, Branching
from spikewake.model.card import Card as Card
from spikewake.model.card import parse_card
from spikewake.model.names import DEFAULT_SIZE, SIZES, shipped_files, sized_words, whole_file
from spikewake.model.names import SHIPPED as SHIPPED
from spikewake.model.names import Size as Size
from spikewake.model.names import shipped_models as shipped_models
from spikewake.model.search import MARK, Search
from spikewake.model.stages import (
    EncoderStage,
    FrontEnd,
    Layer,
    Listener,
    Reader,
    Readout,
    Silence,
    Sleep,
    Trigger,
    pack_array,
    pack_fields,
    pack_layers,
    read_layers,
)
from spikewake.units import SAMPLE_RATE

FORMAT_VERSION = 3
MAX_FILE_BYTES = 64 << 20
SETTLE_SAMPLES, MAX_SETTLE = 2 * SAMPLE_RATE, 255
# A step's record. Its `score_q8` is the step's margin, of which `_runtime.held` makes the score.
STEP = np.dtype([("clock", "i8"), ("score_q8", "i4"), ("word", "i2"), ("fired", "i2")])
NO_SCORE_Q8 = -32768  # a step's score while the network is asleep or muted: SW_NO_SCORE in the runtime
SENSITIVITIES = {"low": 256, "medium": 0, "high": -256}  # each one's offset_q8, where a card gives none
Threshold = float | str | None  # a score, the name of a sensitivity, or None for the model's own
Texts = str | Sequence[str]
Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_HEADER = struct.Struct("<4sIII")


def score_from_q8(score_q8: int) -> float:
    """The runtime's log-odds as a score from 0 to 1."""
    return 1 / (1 + math.exp(-score_q8 / 256))


def score_to_q8(score: float) -> int:
    """The inverse of `score_from_q8`, for a score strictly between 0 and 1."""
    return round(256 * math.log(score / (1 - score)))


def checked_threshold(threshold: object) -> Threshold:
    if threshold is None or (isinstance(threshold, str) and threshold in SENSITIVITIES):
        return threshold
    if isinstance(threshold, Real) and 0 < float(threshold) < 1:
        return float(threshold)
    raise ModelError(f"the threshold must be low, medium, high or a score strictly between 0 and 1, not {threshold!r}")


@dataclass(frozen=True)
class Sensitivity:
    """A threshold that has a name.

    Attributes:
        threshold_q8: The log-odds that fire, as the runtime takes them.
        false_accepts_per_hour: The rate in speech for which it was set, or None if the model had no audio to set it by.
    """

    threshold_q8: int
    false_accepts_per_hour: float | None

    @property
    def threshold(self) -> float:
        """The score that fires, from 0 to 1."""
        return score_from_q8(self.threshold_q8)


@dataclass(frozen=True)
class Model:
    """A trained network in integers, with its card. It holds no audio, so any number of detectors can share one.

    Get one from `Model.load` or `Model.from_text`.

    Attributes:
        front_end: Turns samples into log-mel features.
        encoder: Turns features into spikes.
        layers: The spiking layers that all the words share.
        readout: Turns spikes into each word's score, directly, through a branch for each language, or by a search
            for its phones.
        trigger: Turns scores into detections.
        card: Its words, recipe, figures and credits.
        silence: When the network is reset or muted in silence.
        listener: A small first stage that wakes the layers, if there is one.
        sleep: When steady sound is skipped.
        settle: The steps with no input that the network takes before a stream starts.
    """

    front_end: FrontEnd
    encoder: EncoderStage
    layers: tuple[Layer, ...]
    readout: Readout | Branching | Search
    trigger: Trigger
    card: Card
    silence: Silence = field(default_factory=Silence)
    listener: Listener | None = None
    sleep: Sleep = field(default_factory=Sleep)
    settle: int = 0

    @property
    def branches(self) -> tuple[Branch, ...]:
        """The language branches, if it has any."""
        return self.readout.branches if isinstance(self.readout, Branching) else ()

    @property
    def all_layers(self) -> tuple[Layer, ...]:
        """The shared layers, then each branch's."""
        return self.layers + tuple(layer for branch in self.branches for layer in branch.layers)

    @property
    def threshold(self) -> float:
        """The score, from 0 to 1, that fires unless a detector sets another."""
        return score_from_q8(self.trigger.threshold_q8)

    @property
    def sensitivities(self) -> dict[str, Sensitivity]:
        """`low`, `medium` and `high`. Medium is the model's own threshold, and high hears more and errs more."""
        found = {}
        for name, usual_q8 in SENSITIVITIES.items():
            stated = self.card.sensitivities.get(name, {})
            threshold_q8 = self.trigger.threshold_q8 + int(stated.get("offset_q8", usual_q8))
            found[name] = Sensitivity(min(max(threshold_q8, NO_SCORE_Q8 + 1), 32767), stated.get("per_hour"))
        return found

    @property
    def parameters(self) -> int:
        """How many numbers it learned."""
        layers = self.all_layers + (self.listener.layers if self.listener else ())
        readouts = self.readout.parameters + (self.listener.readout.parameters if self.listener else 0)
        return 2 + readouts + sum(layer.parameters for layer in layers)

    @property
    def step_samples(self) -> int:
        """Samples from one score to the next."""
        return self.front_end.hop * self.encoder.pool * math.prod(layer.stride for layer in self.layers)

    def threshold_for(self, threshold: Threshold) -> float:
        """The score that a threshold stands for.

        Args:
            threshold: The sensitivity `low`, `medium` or `high`; a score; or None for the model's own.

        Raises:
            ModelError: It is none of these.
        """
        checked = checked_threshold(threshold)
        return checked if isinstance(checked, float) else score_from_q8(self.threshold_q8_for(checked))

    def threshold_q8_for(self, threshold: Threshold) -> int:
        """`threshold_for` as the log-odds that the runtime takes."""
        checked = checked_threshold(threshold)
        if isinstance(checked, str):
            return self.sensitivities[checked].threshold_q8
        return self.trigger.threshold_q8 if checked is None else score_to_q8(checked)

    def settled(self) -> Self:
        """A copy that hears from a stream's first sample. One that names whole clips keeps the start that it knows."""
        steps = min(math.ceil(SETTLE_SAMPLES / self.step_samples), MAX_SETTLE)
        return replace(self, settle=0 if self.card.whole_clips else steps)

    def stream(self) -> _runtime.Stream:
        """A new stream of the C runtime, for 16 kHz int16 samples. Most programs want a `Detector`."""
        return _unused_stream(self.to_bytes()).sibling()

    def to_bytes(self, version: int = 2) -> bytes:
        """The content of a model file.

        Args:
            version: The file format. Format 1 leaves `settle` out, and format 3 is for typed words, always and only.
        """
        version = 3 if isinstance(self.readout, Search) else min(version, 2)
        card = self.card.pack()
        body = self.front_end.pack() + self.encoder.pack() + pack_layers(self.layers)
        body += pack_fields(0) * isinstance(self.readout, Readout) + self.readout.pack()
        body += self.listener.pack() if self.listener else pack_fields(0)
        body += self.silence.pack() + self.sleep.pack() + self.trigger.pack()
        body += pack_fields(self.settle) if version > 1 else b""
        body += pack_fields(len(card)) + pack_array(np.frombuffer(card, "u1"), "u1")
        return _HEADER.pack(b"SPKW", version, _HEADER.size + len(body), zlib.crc32(body)) + body

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file. A file that is there is replaced whole, or not at all.

        Args:
            path: Where to write it.

        Raises:
            OSError: It cannot be written.
        """
        write_atomically(Path(path), self.to_bytes())

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "the model") -> Self:
        """Reads the content of a model file.

        Args:
            data: The whole file.
            name: What errors call it.

        Raises:
            ModelError: It is no model, is damaged, or is in a newer format.
        """
        try:
            _runtime.Stream(data)
        except ValueError as fault:
            raise ModelError(f"{name} {fault}") from None
        reader = Reader(data, _HEADER.size)
        front_end = FrontEnd.read(reader)
        encoder = EncoderStage.read(reader, front_end.frame_size)
        inputs = encoder.outputs(front_end.frame_size)
        layers = read_layers(reader, inputs)
        readout = _read_top(reader, layers)
        listener = Listener.read(reader, inputs)
        silence, sleep, trigger = Silence(*reader.fields(5)), Sleep(*reader.fields(3)), Trigger(*reader.fields(6))
        version = _HEADER.unpack_from(data)[1]
        settle = reader.fields(1)[0] if version > 1 else 0
        card = parse_card(reader.array("u1", *reader.fields(1)).tobytes(), readout.words, name)
        model = cls(front_end, encoder, layers, readout, trigger, card, silence, listener, sleep, settle)
        return model.settled() if version == 1 and card.recipe else model  # as training would write it today

    @classmethod
    def load(cls, source: str | os.PathLike[str], size: Size | None = None) -> Self:
        """Opens a shipped model or a model file.

        Args:
            source: A shipped model's name, such as `"alexa"`, or else a path.
            size: Which of a shipped wake word's two models: `"large"`, the default, or `"small"`, which a chip runs.
                The names `"alexa-small"` and `"alexa-large"` say it themselves.

        Raises:
            ModelError: It cannot be opened, is no model, is damaged, is in a newer format, or has no such size.
        """
        check_size([source], size)
        return cls._read(source, size or DEFAULT_SIZE)

    @staticmethod
    def from_text(
        text: Texts,
        *,
        say: Texts | Mapping[str, Texts] = (),
        ignored: Texts = (),
        takes: Files | Mapping[str, Files] = (),
        spare: int = 0,
        size: Size = DEFAULT_SIZE,
    ) -> "Model":
        """Makes a model that listens for typed English, with no training.

        A phrase that will not work well gives a `PhraseWarning`.

        Args:
            text: A phrase, or up to 256. They are the model's words, and only the likeliest fires.
            say: Up to 8 ways to say the phrase, in place of the usual ones: other spellings, plain letters or CMU
                phones. With several phrases, a dict that has some of them as its keys.
            ignored: Up to 128 phrases that must not be taken for them.
            takes: A folder, or 3 to 20 files, in each of which one voice says the phrase. They choose its
                pronunciation. With several phrases, a dict.
            spare: Up to 128 empty words, which firmware can give phones with `sw_set_phones`.
            size: `"large"`, or `"small"`, which hears less and fits a microcontroller.

        Raises:
            TextError: A phrase cannot be pronounced, is too long, or is too short or common to work.
            AudioError: A take cannot be read or does not hold the phrase, or there are too few or too many.
            ModelError: There is no room for so many spare words, or there is no such size.
        """
        from spikewake.model.typed import typed_model

        return typed_model(text, say, ignored, takes, spare, _checked_size(size))

    @classmethod
    def _read(cls, source: str | os.PathLike[str], size: Size) -> Self:
        if isinstance(source, str) and (shipped := shipped_files(size).get(source)):
            return cls.from_bytes(whole_file(shipped), source)
        try:
            with Path(source).open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError as fault:
            names = ", ".join(shipped_models())
            raise ModelError(f"cannot open the model {source}: {fault.strerror} (shipped models: {names})") from None
        if len(data) > MAX_FILE_BYTES:
            raise ModelError(f"{source} is not a spikewake model: it is over {MAX_FILE_BYTES >> 20} MiB")
        return cls.from_bytes(data, str(source))


ModelSource = str | os.PathLike[str] | Model


def _checked_size(size: Size) -> Size:
    if size not in SIZES:
        raise ModelError(f'the size must be "small" or "large", not {size!r}')
    return size


def check_size(sources: Collection[ModelSource], size: Size | None) -> None:
    """A size that none of the models can follow must not pass in silence."""
    if size is None:
        return
    from spikewake.model.typed import is_typed_in

    words, size = sized_words(), _checked_size(size)
    names = {*words, *(f"{word}-{size}" for word in words)}
    if not any(is_typed_in(x, size) if isinstance(x, Model) else x in names for x in sources):
        given = " and ".join("the model" if isinstance(x, Model) else os.fspath(x) for x in sources)
        keeps = "keeps its size" if len(sources) == 1 else "keep their sizes"
        raise ModelError(f"{given} {keeps}; one can be chosen only for {', '.join(words)} and typed phrases")


def load_models(
    sources: Mapping[str, ModelSource], size: Size | None = None, default: Size = DEFAULT_SIZE
) -> dict[str, Model]:
    """The size is that of the bare shipped names among them."""
    check_size(sources.values(), size)
    return {name: x if isinstance(x, Model) else Model._read(x, size or default) for name, x in sources.items()}


def _read_top(reader: Reader, layers: tuple[Layer, ...]) -> Readout | Branching | Search:
    [branches] = reader.fields(1)
    if branches == MARK:
        return Search.read(reader, layers[-1].width)
    return Branching.read(reader, layers, branches) if branches else Readout.read(reader, layers[-1].width)


@lru_cache(maxsize=32)
def _unused_stream(data: bytes) -> _runtime.Stream:
    """A server starts many streams of one model, which is then checked once and held in memory once."""
    return _runtime.Stream(data)
