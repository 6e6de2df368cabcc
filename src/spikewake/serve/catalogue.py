"""The wake words on offer: the shipped or the chosen ones, and those in a folder that may change at any time."""

import os
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from wyoming.info import Attribution, Info, WakeModel, WakeProgram

from spikewake.errors import ModelError
from spikewake.model import Model, Threshold, shipped_models
from spikewake.serve.frames import encode

NOT_WAKE_WORDS = {"commands"}  # shipped, but its short words would wake a house many times an hour
_Stamp = tuple[int, int, int, int]


@dataclass(frozen=True)
class Offer:
    """What a name stands for: all of a model's words, or one of them."""

    model: Model
    threshold: Threshold
    words: tuple[str, ...]
    listing: WakeModel


class Catalogue:
    def __init__(
        self,
        folder: Path | None,
        log: Callable[[str], None],
        threshold: Threshold = None,
        chosen: Mapping[str, Threshold] | None = None,
    ) -> None:
        """The `chosen` names and paths take the shipped models' place, and have thresholds of their own."""
        self._folder, self._log, self._threshold = folder, log, threshold
        self._version = version("spikewake")
        self._fixed = _chosen_offers(chosen) if chosen else _shipped_offers(threshold)
        self._fixed_kind = "chosen" if chosen else "shipped"
        self._own: dict[str, list[Offer]] = {}
        self._stamps: dict[str, _Stamp] = {}
        self._faults: dict[Path, str] = {}
        self._publish()
        self.refresh()

    def refresh(self) -> None:
        """Looks at the folder again. Only files that are new or have changed are read."""
        if not self._folder or (stamps := self._scan(self._folder)) == self._stamps:
            return
        for name in self._own.keys() - stamps.keys():
            del self._own[name]
            self._log(f"{self._folder / name}.model is gone")
        for name, stamp in stamps.items():
            if stamp != self._stamps.get(name):
                self._load(name, self._folder / f"{name}.model")
        self._stamps = stamps
        self._publish()

    def every_word(self) -> list[Offer]:
        """One offer a word. Of two that know it, the user's has it, then that with fewer words, then the smaller."""

        def rank(name: str) -> tuple[bool, int, int]:
            return name not in self._own, len(self._models[name]), self._models[name][0].model.parameters

        chosen: dict[str, Offer] = {}
        for name in sorted(self._models, key=rank):
            for offer in self._models[name]:
                if len(offer.words) == 1:
                    chosen.setdefault(offer.words[0].casefold(), offer)
        return list(chosen.values())

    def _scan(self, folder: Path) -> dict[str, _Stamp]:
        stamps = {}
        try:
            with os.scandir(folder) as entries:
                files = [entry for entry in entries if entry.name.endswith(".model") and entry.name[0] != "."]
        except OSError as fault:
            self._warn(folder, f"cannot read {folder}: {fault.strerror}")
            return {}
        self._faults.pop(folder, None)
        for file in files:
            try:
                if file.is_file():  # opening a pipe would block
                    stat = file.stat()
                    stamps[file.name.removesuffix(".model")] = (
                        stat.st_ino,
                        stat.st_size,
                        stat.st_mtime_ns,
                        stat.st_ctime_ns,
                    )
            except OSError as fault:
                self._warn(folder / file.name, f"cannot read {file.path}: {fault.strerror}")
        return stamps

    def _load(self, name: str, path: Path) -> None:
        """A file that cannot be used may be half copied, so what it held before stays on offer."""
        try:
            self._own[name] = _load_offers(name, path, self._threshold)
        except ModelError as fault:
            self._warn(path, f"{fault}; {'its last good version stays' if name in self._own else 'it is left out'}")
        else:
            self._faults.pop(path, None)
            self._log(f"Loaded {path}" + f", in place of the {self._fixed_kind} {name}" * (name in self._fixed))

    def _warn(self, path: Path, text: str) -> None:
        if self._faults.get(path) != text:
            self._faults[path] = text
            self._log(f"Warning: {text}")

    def _publish(self) -> None:
        self._models = self._fixed | dict(sorted(self._own.items()))
        self.offers = {offer.listing.name: offer for offers in self._models.values() for offer in offers}
        program = WakeProgram(
            name="spikewake",
            attribution=Attribution("spikewake", ""),
            installed=True,
            description="Wake words on spiking neural networks",
            version=self._version,
            models=[offer.listing for offer in self.offers.values()],
        )
        self.info_frame = encode(Info(wake=[program]))


def _shipped_offers(threshold: Threshold) -> dict[str, list[Offer]]:
    shipped = {name: Model.load(name) for name in shipped_models() if name not in NOT_WAKE_WORDS}
    return {name: _offers(name, model, threshold) for name, model in shipped.items() if not model.card.whole_clips}


def _chosen_offers(chosen: Mapping[str, Threshold]) -> dict[str, list[Offer]]:
    offers: dict[str, list[Offer]] = {}
    for source, threshold in chosen.items():
        if (name := Path(source).name.removesuffix(".model")) in offers:
            raise ModelError(f"two models would be offered as {name}; give {source} another file name")
        offers[name] = _load_offers(name, source, threshold)
    return offers


def _load_offers(name: str, source: str | Path, threshold: Threshold) -> list[Offer]:
    model = Model.load(source)
    if model.card.whole_clips:
        raise ModelError(f"{source} names whole clips, and cannot listen to a stream")
    try:
        name.encode()
        return _offers(name, model, threshold)
    except UnicodeError:
        raise ModelError(f"the name or the card of {source} is not UTF-8") from None


def _phrase(text: str) -> str:
    """As stock devices spell it, "Okay Nabu": Home Assistant drops a second wake-up only if the string is the same."""
    return " ".join(part[:1].title() + part[1:] for part in text.split(" "))


def _offers(name: str, model: Model, threshold: Threshold) -> list[Offer]:
    """The model under its name, and, if it has several words, each of them as NAME:WORD."""
    card, checksum = model.card, f"{zlib.crc32(model.to_bytes()):08x}"

    def offer(offered_name: str, words: Iterable[str]) -> Offer:
        words = tuple(words)
        text = " / ".join(words)
        languages = [language for word, language in zip(card.words, card.languages, strict=True) if word in words]
        listing = WakeModel(
            name=offered_name,
            attribution=Attribution("; ".join(card.credits) or "spikewake", ""),
            installed=True,
            # Home Assistant shows this, so it has to tell two models of one word apart.
            description=text if text == name.replace("-", " ") else f"{text} ({name})",
            version=checksum,
            languages=list(dict.fromkeys(languages)),
            phrase=_phrase(text),
        )
        return Offer(model, threshold, words, listing)

    words = dict.fromkeys(card.words)
    return [offer(name, words), *(offer(f"{name}:{word}", [word]) for word in words if len(words) > 1)]
