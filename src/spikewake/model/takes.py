"""Suits a word to one voice, from a few takes.

For a typed phrase, the runtime scores many ways to say it in them, and the best are kept.
"""

import os
import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, pairwise
from pathlib import Path

import numpy as np

from spikewake import _runtime
from spikewake.audio import read_blocks
from spikewake.errors import AudioError
from spikewake.files.listing import list_recordings
from spikewake.model import NO_SCORE_Q8, STEP, Model
from spikewake.model.search import LONGEST_CHAIN, RIVAL, Chain, Search, without_ends
from spikewake.model.typed import FEWEST_PHONES, LESS_LIKELY_Q8
from spikewake.model.words import MOST_WORDS
from spikewake.text.phones import VOWELS
from spikewake.units import SAMPLE_RATE, Array

FEWEST_TAKES, MOST_TAKES, LONGEST_TAKE_S = 3, 20, 10
MOST_EDITS = 2
# Each chain brings false accepts of its own, and the best of many owes part of its score to chance.
EDIT_Q8, LEAST_GAIN_Q8 = -32, 16
# A take does not hold the phrase if its margin is far under the threshold, or if random chains often do as well.
ABSENT_Q8, DECOYS, MOST_DECOYS_AHEAD = -1280, 100, 10
# For a trained word: how far under its threshold a take may lie, and by how much each is to pass the new one.
TRAINED_ABSENT_Q8, ROOM_Q8 = -768, 256
# Phones that one accent or another says for each other, and those that get added.
_NEAR = (
    "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW",
    *("P B F V W", "T D TH DH S Z", "S Z SH ZH CH JH Y", "K G HH", "M N NG", "L R W ER", "T D R", "P T K", "B D G"),
)
_ADDED = "AH IH R Y W HH T D"


def suited(
    trunk: Model,
    phrase: str,
    ways: Mapping[bytes, int],
    sources: Sequence[str | os.PathLike[str]],
    others: Collection[bytes],
) -> dict[bytes, int]:
    """The reading that fits the takes, the variants that fit them better still, and the other readings.

    A variant keeps its distance from `others`, which are the model's other chains without their ends.
    """
    return _suited(trunk, phrase, ways, _read_takes(phrase, sources), others)


def with_takes(model: Model, word: int, takes: Sequence[Array]) -> Model:
    """A copy that suits one word to a voice, from mono int16 takes. Raises AudioError.

    A typed word gets the voice's pronunciation. A trained one has none, so its threshold falls until the takes pass.
    """
    text, search = model.card.words[word], model.readout
    _check_count(text, len(takes))
    for number, take in enumerate(takes, 1):
        if len(take) > LONGEST_TAKE_S * SAMPLE_RATE:
            raise AudioError(f"take {number} is over {LONGEST_TAKE_S} s long, and a take holds the word once")
    named = {f"take {number}": np.pad(take, (0, SAMPLE_RATE // 2)) for number, take in enumerate(takes, 1)}
    if not isinstance(search, Search):
        return _lowered(model, word, named)
    others = [chain for chain in search.chains if chain.word != word]
    ways = {chain.phones: chain.offset_q8 for chain in search.chains if chain.word == word}
    if not ways:
        raise AudioError(f'"{text}" has no pronunciation to suit')
    ways = _suited(model, text, ways, named, {without_ends(chain.phones) for chain in others})
    chains = sorted([*others, *(Chain(word, *way) for way in ways.items())], key=lambda x: (x.word == RIVAL, x.word))
    return replace(model, readout=replace(search, chains=tuple(chains)))


def _lowered(model: Model, word: int, takes: Mapping[str, Array]) -> Model:
    """No further than the sensitivity `high`, whose false accepts are known."""
    stream, peaks_q8, threshold_q8 = model.stream(), {}, model.trigger.threshold_q8
    for name, samples in takes.items():
        stream.reset()
        steps = np.frombuffer(stream.process(samples.repeat(model.front_end.microphones)), STEP)
        margins_q8 = np.where(steps["word"] == word, steps["score_q8"], NO_SCORE_Q8).astype(np.int32)
        peaks_q8[name] = int(np.frombuffer(_runtime.held(margins_q8, model.trigger.hold), np.int32).max())
    if absent := [name for name, peak_q8 in peaks_q8.items() if peak_q8 < threshold_q8 + TRAINED_ABSENT_Q8]:
        raise AudioError(
            f'cannot hear "{model.card.words[word]}" in {", ".join(absent)}: '
            "leave that out, or type the word and give the takes to that"
        )
    lowered_q8 = min(max(min(peaks_q8.values()) - ROOM_Q8, model.threshold_q8_for("high")), threshold_q8)
    return replace(model, trigger=replace(model.trigger, threshold_q8=lowered_q8))


def _suited(
    trunk: Model, phrase: str, ways: Mapping[bytes, int], takes: Mapping[str, Array], others: Collection[bytes]
) -> dict[bytes, int]:
    search, usual = trunk.readout, list(ways)
    assert isinstance(search, Search)
    peaks_q8 = _peaks_q8(trunk, usual, takes)
    chosen = int((peaks_q8.mean(1) + list(ways.values())).argmax())
    best, best_q8 = usual[chosen], peaks_q8.max(0)
    kept, most_q8 = {best: 0}, search.worth_q8_of(best)
    decoys_ahead = (_peaks_q8(trunk, _decoys(search, best), takes) >= best_q8).sum(0) * (best_q8 < 0)
    for edits in range(1, MOST_EDITS + 1):
        variants = [x for x in dict.fromkeys(_variants(search, best)) if x not in kept and x not in ways]
        # A variant must win by fitting the voice, and not by a rare pair of phones whose worth is set too high.
        offsets_q8 = [min(most_q8 - search.worth_q8_of(x), 0) + edits * EDIT_Q8 for x in variants]
        peaks_q8 = _peaks_q8(trunk, variants, takes) + np.array(offsets_q8, int)[:, None]
        gains_q8 = np.minimum(np.median(peaks_q8 - best_q8, 1), np.mean(peaks_q8 - best_q8, 1))
        better = (n for n in np.argsort(-gains_q8, kind="stable") if gains_q8[n] >= LEAST_GAIN_Q8)
        if (found := next((n for n in better if not _is_near(search, variants[n], others)), None)) is None:
            break
        best, best_q8 = variants[found], np.maximum(best_q8, peaks_q8[found])
        kept[best] = offsets_q8[found]
    if absent := list(compress(takes, (best_q8 < ABSENT_Q8) | (decoys_ahead > MOST_DECOYS_AHEAD))):
        raise AudioError(
            f'cannot hear "{phrase}" in {", ".join(absent)}: leave that out, or spell the phrase as it is said there'
        )
    return kept | {phones: LESS_LIKELY_Q8 for phones in ways if phones not in kept}


def _read_takes(phrase: str, sources: Sequence[str | os.PathLike[str]]) -> dict[str, Array]:
    files = dict.fromkeys(file for source in sources for file in list_recordings(Path(source)))
    _check_count(phrase, len(files))
    return {str(file): _read_take(file) for file in files}


def _check_count(phrase: str, count: int) -> None:
    if not FEWEST_TAKES <= count <= MOST_TAKES:
        raise AudioError(f'"{phrase}" needs {FEWEST_TAKES} to {MOST_TAKES} takes, a file each, and has {count:,}')


def _read_take(file: Path) -> Array:
    """Its loudest channel, and then silence in which the search can end."""
    blocks, length = [], 0
    for block in read_blocks(file.absolute()):  # or a file named - would be stdin
        blocks.append(block)
        if (length := length + block.shape[1]) > LONGEST_TAKE_S * SAMPLE_RATE:
            raise AudioError(f"{file} is over {LONGEST_TAKE_S} s long, and a take holds the phrase once")
    if not length:
        raise AudioError(f"{file} holds no sound")
    samples = np.concatenate(blocks, 1)
    return np.pad(samples[samples.var(1).argmax()], (0, SAMPLE_RATE // 2))


def _peaks_q8(trunk: Model, candidates: Sequence[bytes], takes: Mapping[str, Array]) -> Array:
    """[candidates, takes]. Each is a word of its own, so that the trunk runs once for many."""
    assert isinstance(trunk.readout, Search)
    peaks_q8 = np.zeros((len(candidates), len(takes)), int)
    for first in range(0, len(candidates), MOST_WORDS):
        chains = tuple(Chain(*each) for each in enumerate(candidates[first : first + MOST_WORDS]))
        model = replace(trunk, readout=replace(trunk.readout, words=len(chains), chains=chains))
        stream = _runtime.Stream(model.to_bytes())
        for number, samples in enumerate(takes.values()):
            stream.reset()
            logits_q8 = np.frombuffer(stream.logits(samples), np.int16).reshape(-1, len(chains))
            peaks_q8[first : first + len(chains), number] = logits_q8.max(0)
    return peaks_q8


def _decoys(search: Search, phones: bytes) -> list[bytes]:
    """Random chains with vowels and consonants in the same places."""
    choose, words = random.Random(0).choice, search.named(phones)
    alike = {phone: [x for x in search.names if (x in VOWELS) == (phone in VOWELS)] for phone in search.names}
    return [search.numbered(tuple(tuple(choose(alike[x]) for x in word) for word in words)) for _ in range(DECOYS)]


def _variants(search: Search, phones: bytes) -> Iterator[bytes]:
    """With one phone changed for a near one, dropped or added. Each spoken word keeps a phone, and its end."""
    words = search.named(phones)
    for place, word in enumerate(words):
        edited = [(*word[:n], new, *word[n + 1 :]) for n, old in enumerate(word) for new in _near(old)]
        if len(phones) > FEWEST_PHONES and len(word) > 1:
            edited += [word[:n] + word[n + 1 :] for n in range(len(word))]
        if len(phones) < LONGEST_CHAIN:
            edited += [(*word[:n], new, *word[n:]) for n in range(len(word) + 1) for new in _ADDED.split()]
        for new_word in edited:
            variant = search.numbered((*words[:place], new_word, *words[place + 1 :]))
            if _repeats(variant) <= _repeats(phones):  # or it would be paid twice for one sound
                yield variant


def _near(phone: str) -> list[str]:
    return [other for group in map(str.split, _NEAR) if phone in group for other in group if other != phone]


def _repeats(phones: bytes) -> int:
    return sum(first == second for first, second in pairwise(without_ends(phones)))


def _is_near(search: Search, phones: bytes, others: Collection[bytes]) -> bool:
    starts_one = any(other.startswith(without_ends(phones)) for other in others)
    return starts_one or any(without_ends(near) in others for near in _variants(search, phones))
