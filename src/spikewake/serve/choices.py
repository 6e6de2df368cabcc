"""The owner's choices, and what they do to the words on offer."""

import asyncio
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from spikewake.detector import Detection
from spikewake.errors import AudioError, SpikewakeError
from spikewake.model import Model, Size, Threshold
from spikewake.model.names import CHIP_SIZE, shipped_files
from spikewake.model.search import Search
from spikewake.model.takes import with_takes
from spikewake.serve.catalogue import TYPED, Catalogue, Offer, phrase_offers, word_key
from spikewake.serve.phrases import on_the_small_trunk, phrase_model
from spikewake.serve.settings import Mark, SavedPhrase, Settings, StateFolder
from spikewake.serve.veto import Veto, is_vetoed, learn_veto, pattern_of
from spikewake.serve.wakes import WakeLog, new_id
from spikewake.units import Array

MOST_TYPED, MOST_MARKS = 32, 50  # the second for each word
GUARD_WAKES = 9  # of the word's other wakes, on which a mark's cost is judged
_Suiting = tuple[str | None, str, tuple[str, ...]]  # a model's checksum, its word, and the takes


class Choices:
    """It belongs to the event loop, and its callers make one change at a time. Long work runs in a thread.

    A change is on the disk before it takes effect. One that is refused raises SpikewakeError, and changes nothing.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        folder: StateFolder,
        wakes: WakeLog,
        size: Size,
        threshold: Threshold,
        log: Callable[[str], None],
    ) -> None:
        """The size and the threshold are those of typed words."""
        self.catalogue, self.wakes, self.settings = catalogue, wakes, folder.load()
        self.always_keeps = wakes.keeps
        self._folder, self._size, self._threshold, self._log = folder, size, threshold, log
        self._typed: dict[str, Offer] = {}
        self._vetoes: dict[str, Veto] = {}
        self._suited: dict[_Suiting, Model] = {}
        for key, phrase in self.settings.typed.items():
            try:
                self._typed[key] = self.draft(phrase)[0]
            except SpikewakeError as fault:
                log(f"Warning: {key} is left out: {fault}")
        for name, mark in self.settings.marks.items():
            try:
                self._vetoes[name] = Veto(pattern_of(folder.sound(name)), mark.bar)
            except AudioError as fault:
                log(f"Warning: a sound that was marked as not {mark.wake.key} is no longer ignored: {fault}")
        self._apply()

    def words(self) -> dict[str, Offer]:
        """Each word once, by its key. Of a shipped word's sizes, that is the one that its bare name means."""
        found: dict[str, Offer] = {}
        for _, offer in sorted(self.catalogue.plain.items()):
            if len(offer.words) == 1:
                found.setdefault(word_key(offer, offer.words[0]), offer)
        return found

    def word(self, key: str) -> Offer:
        if not (offer := self.words().get(key)):
            raise SpikewakeError("that word is no longer on offer")
        return offer

    def tuned(self, offer: Offer) -> Offer:
        """An offer of one word, with its sensitivity and its takes."""
        chosen = self.settings.of(word_key(offer, offer.words[0]))
        if not (chosen.sensitivity or chosen.takes):
            return offer
        # Even with no takes it is a copy: streams give the words of one model one threshold.
        if (suiting := (offer.listing.version, offer.words[0], chosen.takes)) not in self._suited:
            self._suited[suiting] = replace(self._with_saved_takes(offer.model, offer.words[0], chosen.takes))
        listing = replace(offer.listing, version=f"{zlib.crc32(repr(suiting).encode()):08x}")
        return Offer(self._suited[suiting], chosen.sensitivity or offer.threshold, offer.words, listing)

    def draft(self, phrase: SavedPhrase) -> tuple[Offer, list[str]]:
        """What a phrase would be offered as, and the warnings."""
        model, warnings = phrase_model(phrase, self._size)
        return phrase_offers(TYPED, model, self._threshold)[0], warnings

    def for_a_chip(self, key: str) -> Model:
        """The word's small model, if it has one."""
        offer = self.word(key)
        [word], model = offer.words, self.tuned(offer).model
        if isinstance(model.readout, Search):
            return on_the_small_trunk(model, word)
        name = f"{key}-{CHIP_SIZE}"
        if name in shipped_files() and offer.model.to_bytes() == Model.load(key, "large").to_bytes():
            return self._with_saved_takes(Model.load(name), word, self.settings.of(key).takes)
        return model

    def screen(self, client: str, offer: Offer, found: Detection, clip: Array) -> bool:
        """As the service's `screen`."""
        return self.wakes.add(client, offer, found, clip, is_vetoed(clip, self._vetoes_of(word_key(offer, found.word))))

    async def keep(self, keep: bool) -> None:
        await self._commit(replace(self.settings, keep=keep))

    async def save_phrase(self, phrase: SavedPhrase) -> str:
        """Returns its key. A phrase that is saved again keeps its settings."""
        offer, _ = await asyncio.to_thread(self.draft, phrase)
        if (key := offer.listing.name) not in self.settings.typed:
            if key in self.catalogue.plain:
                raise SpikewakeError(f'"{offer.words[0]}" is already on offer')
            if len(self.settings.typed) >= MOST_TYPED:
                raise SpikewakeError(f"{MOST_TYPED} typed words is the most: delete one first")
        await asyncio.to_thread(self.tuned, offer)  # or its takes would be learned while the streams wait
        await self._commit(replace(self.settings, typed={**self.settings.typed, key: phrase}), typed={key: offer})
        return key

    async def delete_phrase(self, key: str) -> None:
        if key not in self.settings.typed:
            raise SpikewakeError("only a word that was typed here can be deleted")
        typed = {other: phrase for other, phrase in self.settings.typed.items() if other != key}
        words = {other: word for other, word in self.settings.words.items() if other != key}
        await self._commit(replace(self.settings, typed=typed, words=words))

    async def set_word(self, key: str, **changes: Any) -> None:
        self.word(key)
        await self._commit(self._changed(key, **changes))

    async def learn_takes(self, key: str, takes: Sequence[Array]) -> None:
        """They take the place of any earlier ones."""
        offer, sounds = self.word(key), {new_id(): take for take in takes}
        [word] = offer.words
        model = await asyncio.to_thread(with_takes, offer.model, offer.model.card.words.index(word), takes)
        self._suited[offer.listing.version, word, tuple(sounds)] = model
        await self._commit(self._changed(key, takes=tuple(sounds)), sounds)

    async def clip(self, wake_id: str) -> Array:
        if wake_id in self.settings.marks:
            return await asyncio.to_thread(self._folder.sound, wake_id)
        return await self.wakes.clip(wake_id)

    async def mark(self, wake_id: str) -> None:
        """That wake was not the word."""
        if wake_id in self.settings.marks:
            return
        if not (wake := self.wakes.wakes.get(wake_id)):
            raise SpikewakeError("that wake is no longer listed")
        self.word(wake.key)
        if len(marks := self.settings.of(wake.key).marks) >= MOST_MARKS:
            raise SpikewakeError(f"a word ignores at most {MOST_MARKS} sounds: undo one, or lower its sensitivity")
        clip, takes = await self.wakes.clip(wake_id), []
        others = [x.id for x in self.wakes.wakes.values() if x.key == wake.key and x.id in self.wakes.kept]
        for other in [x for x in others if x != wake_id and x not in self.settings.marks][-GUARD_WAKES:]:
            with suppress(AudioError):  # it has just expired
                takes.append(await self.wakes.clip(other))
        self._vetoes[wake_id] = veto = await asyncio.to_thread(learn_veto, clip, takes, self._vetoes_of(wake.key))
        await self._commit(self._changed(wake.key, marks=(*marks, Mark(wake, veto.bar))), {wake_id: clip})

    async def unmark(self, wake_id: str) -> None:
        if mark := self.settings.marks.get(wake_id):
            rest = tuple(other for other in self.settings.of(mark.wake.key).marks if other != mark)
            await self._commit(self._changed(mark.wake.key, marks=rest))

    def _vetoes_of(self, key: str) -> list[Veto]:
        return [self._vetoes[mark.wake.id] for mark in self.settings.of(key).marks if mark.wake.id in self._vetoes]

    def _changed(self, key: str, **changes: Any) -> Settings:
        return replace(self.settings, words={**self.settings.words, key: replace(self.settings.of(key), **changes)})

    async def _commit(
        self, settings: Settings, sounds: Mapping[str, Array] | None = None, typed: Mapping[str, Offer] | None = None
    ) -> None:
        await asyncio.to_thread(self._folder.save, settings, sounds or {})
        self.settings = settings
        self._typed = {key: offer for key, offer in {**self._typed, **(typed or {})}.items() if key in settings.typed}
        self._apply()

    def _apply(self) -> None:
        self.wakes.keeps = self.always_keeps or self.settings.keep
        self.catalogue.tailor(self._typed.values(), self._adjusted)
        marks, in_use = self.settings.marks, {id(offer.model) for offer in self.catalogue.offers.values()}
        self._vetoes = {name: veto for name, veto in self._vetoes.items() if name in marks}
        self._suited = {suiting: model for suiting, model in self._suited.items() if id(model) in in_use}

    def _adjusted(self, offer: Offer) -> Offer:
        words = tuple(word for word in offer.words if self.settings.of(word_key(offer, word)).enabled)
        return replace(self.tuned(offer) if len(offer.words) == 1 else offer, words=words)

    def _with_saved_takes(self, model: Model, word: str, takes: Sequence[str]) -> Model:
        """Another size, or a newer model, may not hear them, and the word must still be offered."""
        try:
            if takes:
                return with_takes(model, model.card.words.index(word), [*map(self._folder.sound, takes)])
        except AudioError as fault:
            self._log(f'Warning: a model of "{word}" does without its takes: {fault}')
        return model
