"""The wake words on offer: the shipped or the chosen ones, and those in a folder that may change at any time."""

import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import product
from pathlib import Path

from wyoming.info import Attribution, Info, WakeModel, WakeProgram

from spikewake.errors import ModelError
from spikewake.model import Model, ModelSource, Size, Threshold, check_size, load_models
from spikewake.model.names import DEFAULT_SIZE, SIZES, shipped_models, sized_words
from spikewake.serve.frames import encode

NOT_WAKE_WORDS = {"commands", "stop"}  # shipped, but such short words would wake a house many times an hour
TYPED = "typed"  # what a typed phrase's name starts with
_Stamp = tuple[int, int, int, int]


@dataclass(frozen=True)
class Offer:
    """What a name stands for: all of a model's words, or one of them."""

    model: Model = field(compare=False)  # the listing has its checksum
    threshold: Threshold
    words: tuple[str, ...]  # none, while it is switched off
    listing: WakeModel
    has_parts: bool = False  # whether it stands for several words


class Catalogue:
    def __init__(
        self,
        folder: Path | None,
        log: Callable[[str], None],
        threshold: Threshold = None,
        chosen: Mapping[str, tuple[ModelSource, Threshold]] | None = None,
        size: Size | None = None,
        with_shipped: bool = False,
    ) -> None:
        """The `chosen` take the shipped models' place, unless `with_shipped`. A `Model` among them is typed."""
        self._folder, self._log, self._threshold = folder, log, threshold
        self._version = version("spikewake")
        self._fixed = _shipped_offers(threshold, size or DEFAULT_SIZE) if with_shipped or not chosen else {}
        if chosen:
            if not with_shipped:
                check_size([source for source, _ in chosen.values()], size)
            self._fixed |= _chosen_offers(chosen, size or DEFAULT_SIZE)
        self._sized_words = sized_words()
        self._fixed_kind = "chosen" if chosen else "shipped"
        self._own: dict[str, list[Offer]] = {}
        self._stamps: dict[str, _Stamp] = {}
        self._faults: dict[Path, str] = {}
        self._typed: dict[str, list[Offer]] = {}
        self._adjust: Callable[[Offer], Offer] = lambda offer: offer
        self.edition = 0  # counts the changes that running streams follow
        self._publish()
        self.refresh()

    def tailor(self, typed: Iterable[Offer], adjust: Callable[[Offer], Offer]) -> None:
        """Adds the owner's typed words, and from now on passes every offer through `adjust`."""
        self._typed, self._adjust = {f"/{offer.listing.name}": [offer] for offer in typed}, adjust
        self.edition += 1
        self._publish()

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
        """One offer a word. Of two that know it, the user's has it, then that with fewer words, then the shipped one
        with the bare name, then the smaller.
        """

        def rank(name: str) -> tuple[bool, int, bool, int]:
            offers, is_own = self._models[name], name in self._own
            return not is_own, len(offers), is_own or name not in self._sized_words, offers[0].model.parameters

        chosen: dict[str, Offer] = {}
        for name in sorted(self._models, key=rank):
            for offer in self._models[name]:
                if len(offer.words) == 1:
                    chosen.setdefault(offer.words[0].casefold(), offer)
        adjusted = (self.offers[offer.listing.name] for offer in chosen.values())
        return [offer for offer in adjusted if offer.words]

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
            self._own[name] = _checked_offers(name, path, Model.load(path), self._threshold)
        except ModelError as fault:
            self._warn(path, f"{fault}; {'its last good version stays' if name in self._own else 'it is left out'}")
        else:
            self._faults.pop(path, None)
            self._log(f"Loaded {path}" + f", in place of the {self._fixed_kind} {name}" * (name in self._fixed))

    def _warn(self, path: Path, text: str) -> None:
        if self._faults.get(path) != text:
            self._faults[path] = text
            self._log(f"Warning: {text}")

    def _second_names(self) -> Iterator[str]:
        """Each NAME-SIZE that is what NAME is. A client may ask for it, but is shown the model once."""
        for word, size in product(self._sized_words, SIZES):
            if word in self._models and (name := f"{word}-{size}") in self._models and name not in self._own:
                bare, full = self._models[word][0], self._models[name][0]
                if (bare.listing.version, bare.threshold) == (full.listing.version, full.threshold):
                    yield name

    def _publish(self) -> None:
        self._models = self._fixed | self._typed | dict(sorted(self._own.items()))
        self.plain = {offer.listing.name: offer for offers in self._models.values() for offer in offers}
        self.offers = {name: self._adjust(offer) for name, offer in self.plain.items()}
        hidden = set(self._second_names())
        self.listed = [name for name, offer in self.offers.items() if offer.words and name not in hidden]
        program = WakeProgram(
            name="spikewake",
            attribution=Attribution("spikewake", ""),
            installed=True,
            description="Wake words on spiking neural networks",
            version=self._version,
            models=[self.offers[name].listing for name in self.listed],
        )
        self.info_frame = encode(Info(wake=[program]))


def word_key(offer: Offer, word: str) -> str:
    """The name under which a word has its settings: NAME:WORD in a model of several, and one name for both sizes."""
    return f"{offer.listing.name}:{word}" if offer.has_parts else without_size(offer.listing.name)


def without_size(name: str) -> str:
    """The bare name of a shipped wake word, and any other name as it is."""
    bare, _, size = name.rpartition("-")
    return bare if size in SIZES and bare in sized_words() else name


def _shipped_offers(threshold: Threshold, size: Size) -> dict[str, list[Offer]]:
    names = [name for name in shipped_models(size) if without_size(name) not in NOT_WAKE_WORDS]
    shipped = load_models({name: name for name in names}, size)
    shipped |= {f"{word}-{size}": shipped[word] for word in sized_words() if word in shipped}
    return {name: _offers(name, model, threshold) for name, model in shipped.items() if not model.card.whole_clips}


def _chosen_offers(chosen: Mapping[str, tuple[ModelSource, Threshold]], size: Size) -> dict[str, list[Offer]]:
    found: dict[str, list[Offer]] = {}
    for given, (source, threshold) in chosen.items():
        if isinstance(source, Model):  # under a key that no file in the folder can have
            found[f"/{given}"] = phrase_offers(given, source, threshold)
        elif (name := Path(given).name.removesuffix(".model")) in found:
            raise ModelError(f"two models would be offered as {name}; give {given} another file name")
        else:
            found[name] = _checked_offers(name, given, load_models({name: source}, default=size)[name], threshold)
    return found


def phrase_offers(name: str, model: Model, threshold: Threshold) -> list[Offer]:
    """Home Assistant saves a word by its ID, so that depends on the phrase alone, and not on the others."""
    offers = []
    for word in model.card.words:
        parts = re.findall("[a-z0-9]+", word)
        if " ".join(parts) != word:
            parts = [*re.findall("[a-z0-9]+", word.lower()), f"{zlib.crc32(word.encode()):08x}"]
        offers.append(("-".join([name, *parts]), [word]))
    return _offers(name, model, threshold, offers)


def _checked_offers(name: str, source: str | Path, model: Model, threshold: Threshold) -> list[Offer]:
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


def _offers(name: str, model: Model, threshold: Threshold, named: Sequence[tuple[str, list[str]]] = ()) -> list[Offer]:
    """Unless they are `named`: the model under its name, and, if it has several words, each of them as NAME:WORD."""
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
        return Offer(model, threshold, words, listing, len(words) > 1)

    words = list(dict.fromkeys(card.words))
    usual = [(name, words), *((f"{name}:{word}", [word]) for word in words if len(words) > 1)]
    return [offer(*each) for each in named or usual]
