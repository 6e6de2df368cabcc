"""Plans a batch of training windows: what sounds in each, and when the network must and must not answer.

Every window gets the same treatment, whatever is in front, so that no treatment is a cue to the word.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spikewake.augment.channel import draw_channel, draw_passbands
from spikewake.augment.echo import draw_echo
from spikewake.data.corpus import NO_CLIPS, NO_LANGUAGE
from spikewake.data.mixer import MixPlan
from spikewake.data.phones import NO_PHONES, PhoneLabels
from spikewake.data.sampler import WeightedSampler, balanced, sampler_of_takes
from spikewake.features.filter_banks import band_edges
from spikewake.features.log_mel import OCTAVE_DB
from spikewake.recipe import Recipe
from spikewake.units import Array

PLACE = np.dtype([("clip", "i8"), ("frame", "i8")])  # in the table of negatives
NO_PLACES = np.empty(0, PLACE)
FRONT, BEFORE, AFTER, TALKERS, NOISE, MORE_NOISE, TRACKS = 0, 1, 2, slice(3, 6), 6, 7, 8
TALKER_CHANCES = 0.65, 0.2, 0.15  # of one, two and three
WORD, PART_WORD, CONFUSABLE, NEAR_MISS, SPEECH, MINED, NOTHING, HISS = range(8)
END_SPREAD_S = 0.5  # the sound in front ends anywhere in a stretch this long, near the window's end
SHORT_CLIP_S = 3.2  # a negative this short is taken for a single word, and gets speech around it like one
COLD_START_S = 0.0, 0.25  # from the start of a stream to the sound in front
NOISE_UNDER_TALKERS_DB = 8  # or the two together would often bury the word
PLAYED_BACK = 0.3  # of the band limits lie before the room, as in a loudspeaker, and so leave its noise whole
PHONE_REACH_S = 0.5  # a layer is not asked for a phone that ended longer ago
DRAWN_OUT_TEMPO, PAUSE_S = (0.45, 0.8), (0.1, 0.7)
TOO_EARLY = 0.45  # an answer before this share of the word is a false accept


@dataclass(frozen=True)
class Batch:
    mix_plan: MixPlan
    word: Array  # [windows]: the word's number, or -1
    answer: Array  # [windows, steps]: the word's score must be high at one of these
    silence: Array  # [windows, steps]: every score must be low at all of these
    phones: Array  # [windows, heads, steps]: the speech sound that each step must name, or -1
    rest: Array  # [windows]: there is only hiss, so no neuron should fire
    language: Array  # [windows]: that of the sound in front, by its number in the recipe, or NO_LANGUAGE
    absent: Array  # [windows, languages]: it is known that nobody speaks this one
    opened: Array  # [windows]: the encoder's first step. Before it, no spike arrives, as while the runtime settles
    is_near_miss: Array  # [windows]


def _word_chances(recipe: Recipe, takes: Array, languages: Array) -> Array | None:
    if not recipe.languages:
        return None if recipe.batch.even_words else takes / takes.sum()
    within = np.ones(len(takes)) if recipe.batch.even_words else takes
    shares = balanced(np.bincount(languages, takes), recipe.branches.balance)
    return np.asarray(shares[languages] * within / np.bincount(languages, within)[languages])


class Planner:
    def __init__(
        self,
        recipe: Recipe,
        words: Sequence[Array],
        negatives: Array,
        noise: Array,
        splices: Sequence[Array] = (),
        phones: PhoneLabels = NO_PHONES,
        confusables: Array = NO_CLIPS,
        near_misses: Array = NO_CLIPS,
    ) -> None:
        self._recipe, self._negatives, self._phones = recipe, negatives, phones
        self._words = [sampler_of_takes(takes, recipe) for takes in words]
        sizes = np.array([takes["original"].sum() for takes in words])
        spoken = [number for number, language in enumerate(recipe.languages) for _ in language.words]
        self._word_languages = np.array(spoken or [NO_LANGUAGE] * len(words))
        self._word_chances = _word_chances(recipe, sizes, self._word_languages)
        self._others = {
            kind: WeightedSampler(x, np.ones(len(x)))
            for kind, x in ((CONFUSABLE, confusables), (NEAR_MISS, near_misses))
            if len(x)
        }
        self._splices = [
            sampler_of_takes(takes, recipe) if len(takes) else sampler
            for takes, sampler in zip(splices, self._words, strict=False)
        ]
        aligned, self._speech = phones.cover(negatives), WeightedSampler(negatives, negatives["frames"])
        self._speech.balance(negatives["language"], recipe.branches.balance)
        synthetic = negatives["synthetic"]
        self._speech.favour(synthetic, max(recipe.synthesis.negative_share, self._speech.share_of(synthetic)))
        self._speech.favour(aligned, max(recipe.phones.share, self._speech.share_of(aligned)))
        long = negatives["frames"] > SHORT_CLIP_S * 1000 / recipe.front_end.hop_ms
        self._talk = WeightedSampler(negatives[long], negatives["frames"][long]) if long.any() else self._speech
        self._noise = WeightedSampler(noise, noise["frames"]) if len(noise) else None
        self._per_s = 1000 / recipe.front_end.hop_ms
        self._steps = recipe.window_steps
        self._time = np.arange(self._steps * recipe.step_frames, dtype=np.float32)
        batch = recipe.batch
        counts = (
            batch.words,
            batch.part_words,
            batch.twins * (CONFUSABLE in self._others),
            batch.near_misses * (NEAR_MISS in self._others),
            batch.speech,
            batch.mined,
            batch.noise,
            batch.hiss,
        )
        self._kind = np.repeat(np.arange(len(counts)), counts)
        self.windows = len(self._kind)
        bands = np.linspace(0, 1, recipe.front_end.bands, dtype=np.float32)
        self._centres = band_edges(recipe.front_end)[1:-1]
        self._curves = np.cos(np.pi * np.arange(1, 7, dtype=np.float32)[:, None] * bands)

    def plan(self, rng: np.random.Generator, mined: Array = NO_PLACES) -> Batch:
        augment, windows, frames = self._recipe.augment, self.windows, len(self._time)
        is_word = self._kind == WORD
        early, late = (ms * self._per_s / 1000 for ms in self._recipe.training.answer_ms)
        word, clips, (low, start, end, high) = self._front(rng, mined)

        # Each track plays its clip so that frame `anchor` falls at the window's frame `at`.
        tempo = np.exp(rng.uniform(-augment.tempo, augment.tempo, (windows, TRACKS)))
        latest = frames - 1 - max(late, 0)
        if augment.drawn_out:
            slow = np.maximum(rng.uniform(*DRAWN_OUT_TEMPO, windows), (end - start) / latest)
            tempo[:, FRONT] = np.where(rng.random(windows) < augment.drawn_out, slow, tempo[:, FRONT])
        length = (end - start) / tempo[:, FRONT]
        join, pause = self._pauses(rng, clips["start"], start, end, latest - length)
        length += pause
        ends_at = np.minimum(np.maximum(latest - rng.random(windows) * END_SPREAD_S * self._per_s, length), latest)
        if self._recipe.training.whole_clips:
            ends_at = (frames + length) / 2 + rng.uniform(-1, 1, windows) * augment.shift_ms * self._per_s / 1000
        tracks = np.concatenate([clips[:, None], self._talk.draw(rng, windows, TRACKS - 1)], axis=1)
        anchor = rng.random((windows, TRACKS)) * tracks["frames"]
        anchor[:, FRONT] = end
        at = np.repeat(ends_at[:, None], TRACKS, axis=1)

        alone = (self._kind <= NEAR_MISS) | (clips["frames"] <= SHORT_CLIP_S * self._per_s)
        joined = (self._kind == PART_WORD) & (rng.random(windows) < 0.5)
        gaps = np.where(joined, 0, rng.uniform(*augment.gap_ms, (2, windows)) * self._per_s / 1000)
        heard = np.zeros((windows, TRACKS), bool)
        heard[:, FRONT] = self._kind != NOTHING
        heard[:, BEFORE] = alone & (joined & (low == start) | (rng.random(windows) < augment.speech_before))
        heard[:, AFTER] = alone & (joined & (high == end) | (rng.random(windows) < augment.speech_after))
        first, last = np.zeros((windows, TRACKS)), np.full((windows, TRACKS), float(frames))
        last[:, BEFORE], first[:, AFTER] = ends_at - length - gaps[0], ends_at + gaps[1]

        loudness = rng.uniform(*augment.level_dbfs, (windows, 1)) + rng.uniform(-5, 5, (windows, TRACKS))
        self._add_background(rng, tracks, heard, loudness)
        # Noise that starts suddenly leaves the noise floor behind, as it does in a stream.
        first[:, NOISE:] = np.where(rng.random((windows, 1)) < 0.3, rng.uniform(0, frames / 3, (windows, 1)), 0)
        tempo[:, NOISE] *= rng.choice([-1, 1], windows)

        heard[rest := self._kind == HISS] = False
        languages = self._languages_in(word, tracks["language"], heard)

        source = self._source_frames(rng, anchor, at, tempo)
        is_paused = self._pause(source[:, FRONT], join, pause)
        sounding = heard[..., None] & (self._time >= first[..., None]) & (self._time < last[..., None])
        sounding[:, FRONT] &= (source[:, FRONT] >= low[:, None]) & (source[:, FRONT] < high[:, None])
        sounding[:, FRONT] &= ~is_paused
        measured = sounding.copy()
        measured[:, FRONT] &= (source[:, FRONT] >= start[:, None]) & (source[:, FRONT] < end[:, None])
        positions = np.full(source.shape, -1)
        looped = source[heard] % tracks["frames"][heard, None].astype(np.int32)
        positions[heard] = np.where(sounding[heard], tracks["start"][heard, None] + looped, -1)
        hiss = rng.uniform(*augment.hiss_dbfs, windows)
        hiss = np.minimum(hiss, loudness[:, FRONT] - max(augment.snr_db[0], 3))

        (bend, colour), passband = self._timbre(rng), draw_passbands(self._recipe, windows, rng)
        played_back = rng.random(windows) < PLAYED_BACK
        colour[played_back, :NOISE] += OCTAVE_DB * np.log2(passband[played_back, None])
        passband[played_back] = 1
        opens_at = (ends_at - length - rng.uniform(*COLD_START_S, windows) * self._per_s).clip(0).astype(int)
        opens_at *= rng.random(windows) < augment.cold_start
        channel = draw_channel(self._recipe, passband, opens_at, rng)
        phase, echo = rng.random(windows), draw_echo(augment.echo, windows, rng)
        mix_plan = MixPlan(positions, measured, bend, colour, loudness, hiss, phase, channel, echo)

        since_end = (np.arange(self._steps) + 1) * self._recipe.step_frames - ends_at[:, None]
        answer = is_word[:, None] & (since_end >= early) & (since_end <= late)
        silence = ~is_word[:, None] | (since_end < -(1 - TOO_EARLY) * length[:, None]) & ~answer
        phones = self._phones_of(positions, opens_at)
        opened = opens_at // self._recipe.encoder.pool
        return Batch(
            mix_plan,
            np.where(is_word, word, -1),
            answer,
            silence,
            phones,
            rest,
            *languages,
            opened,
            self._kind == NEAR_MISS,
        )

    def _pauses(self, rng: np.random.Generator, clips: Array, start: Array, end: Array, room: Array) -> list[Array]:
        """Where two words join in what matters of each clip, and for how many frames the talker stops there."""
        if not (share := self._recipe.augment.paused):
            return [start, np.zeros(self.windows, int)]
        joins = self._phones.word_starts
        first, last = np.searchsorted(joins, clips + start, "right"), np.searchsorted(joins, clips + end)
        chosen = joins.take(rng.integers(first, np.maximum(last, first + 1)), mode="clip")
        pause = np.minimum(rng.uniform(*PAUSE_S, self.windows) * self._per_s, room.clip(0)).astype(int)
        return [chosen - clips, pause * (first < last) * (rng.random(self.windows) < share)]

    def _pause(self, source: Array, join: Array, pause: Array) -> Array:
        """Plays what comes before the join that much earlier, in place, and returns the frames between."""
        is_paused = np.zeros(source.shape, bool)
        for window in np.flatnonzero(pause):
            resumes = np.searchsorted(source[window], join[window])
            stops = max(resumes - pause[window], 0)
            source[window, :stops], is_paused[window, stops:resumes] = source[window, resumes - stops : resumes], True
        return is_paused

    def _add_background(self, rng: np.random.Generator, tracks: Array, heard: Array, loudness: Array) -> None:
        """Fills in the other talkers and the noise."""
        augment, windows, front = self._recipe.augment, self.windows, loudness[:, FRONT]
        talkers, babble = 1 + rng.choice(3, windows, p=TALKER_CHANCES), rng.random(windows) < augment.babble
        heard[:, TALKERS] = np.arange(3) < (talkers * babble)[:, None]
        loudness[:, TALKERS] = (front - rng.uniform(*augment.babble_db, windows) - 10 * np.log10(talkers))[:, None]
        if self._noise:
            tracks[:, NOISE:] = self._noise.draw(rng, windows, 2)
            heard[:, NOISE] = (rng.random(windows) < augment.noise) | (self._kind == NOTHING)
        heard[:, MORE_NOISE] = heard[:, NOISE] & (rng.random(windows) < 0.3)
        loudness[:, NOISE] = front - rng.uniform(*augment.snr_db, windows) - NOISE_UNDER_TALKERS_DB * babble
        loudness[:, MORE_NOISE] = loudness[:, NOISE] - rng.uniform(0, 10, windows)

    def _languages_in(self, word: Array, languages: Array, heard: Array) -> tuple[Array, Array]:
        speaks = heard & (np.arange(TRACKS) < NOISE)
        spoken = languages.astype(np.int64)
        spoken[:, FRONT] = np.where(self._kind <= PART_WORD, self._word_languages[word], spoken[:, FRONT])
        may_be = (spoken[..., None] == np.arange(len(self._recipe.languages))) | (spoken[..., None] == NO_LANGUAGE)
        return np.where(speaks[:, FRONT], spoken[:, FRONT], NO_LANGUAGE), ~(may_be & speaks[..., None]).any(1)

    def _phones_of(self, positions: Array, opens_at: Array) -> Array:
        """A step names the sound of a moment ago, so that it has heard what follows that sound."""
        settings = self._recipe.phones
        delays = np.round(np.array(settings.delays_ms) * self._per_s / 1000).astype(int)
        frames = (np.arange(self._steps) + 1) * self._recipe.step_frames - 1 - delays[:, None]
        speech = np.where(positions[:, FRONT] >= 0, positions[:, FRONT], positions[:, BEFORE : AFTER + 1].max(1))
        heard_for = frames - opens_at[:, None, None]
        sources = np.where(heard_for >= 0, speech[:, frames.clip(0)], -1)
        back = np.array(settings.back or [0])[:, None]
        return self._phones.before(sources, back, np.minimum(heard_for, PHONE_REACH_S * self._per_s))

    def _front(self, rng: np.random.Generator, mined: Array) -> tuple[Array, Array, tuple[Array, ...]]:
        """The sound in front: its word, its clip, and four frames. It plays from the first to the last, and
        the middle two bound what matters in it."""
        kind, windows = self._kind, self.windows
        word = rng.choice(len(self._words), windows, p=self._word_chances)
        takes = np.stack([sampler.draw(rng, windows) for sampler in self._words])[word, np.arange(windows)]
        if self._splices:
            for window in np.flatnonzero((kind <= PART_WORD) & (rng.random(windows) < self._recipe.augment.spliced)):
                takes[window] = self._splices[word[window]].draw(rng, 1)[0]
        clips = self._speech.draw(rng, windows)
        end = (rng.uniform(0.3, 1, windows) * clips["frames"]).astype(np.int64) + 1
        if len(mined):
            places = mined[rng.integers(len(mined), size=(kind == MINED).sum())]
            clips[kind == MINED], end[kind == MINED] = self._negatives[places["clip"]], places["frame"] + 1
        for other, sampler in self._others.items():
            takes[kind == other] = sampler.draw(rng, (kind == other).sum())
        spoken = kind <= NEAR_MISS
        clips[spoken] = takes[spoken]
        start = np.where(spoken, takes["word"][:, 0], np.maximum(end - int(0.8 * self._per_s), 0))
        end = np.where(spoken, takes["word"][:, 1], end)
        low, high = np.zeros(windows, np.int64), clips["frames"].copy()

        kept = ((end - start) * rng.uniform(0.3, 0.62, windows)).astype(np.int64) + 1
        keeps_head = rng.random(windows) < 0.5
        head, tail = (kind == PART_WORD) & keeps_head, (kind == PART_WORD) & ~keeps_head
        high[head] = end[head] = (start + kept)[head]
        low[tail] = start[tail] = (end - kept)[tail]
        return word, clips, (low, start, end, high)

    def _source_frames(self, rng: np.random.Generator, anchor: Array, at: Array, tempo: Array) -> Array:
        since = self._time - at[..., None].astype(np.float32)
        source = anchor[..., None].astype(np.float32) + tempo[..., None].astype(np.float32) * since
        # The tempo in front also wavers, so that syllables change their shares of the word.
        rate, phase, depth = rng.uniform([4, 0, 0], [14, 7, 2], (self.windows, 3)).astype(np.float32).T[..., None]
        rate /= self._per_s
        waver = np.sin(rate * since[:, FRONT] + phase) - np.sin(phase)
        spread = self._recipe.augment.tempo
        depth *= np.minimum(tempo[:, FRONT, None] * np.exp(spread), 1)  # or drawn-out speech would run backwards
        source[:, FRONT] += spread * depth / rate * waver
        return np.floor(source).astype(np.int32)

    def _timbre(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each track's bend of the bands, as by another vocal tract, and its colour, as by another microphone."""
        augment, (orders, bands) = self._recipe.augment, self._curves.shape
        shape = self.windows, TRACKS
        shift = rng.uniform(-1, 1, (*shape, 1)) + rng.uniform(-0.5, 0.5, (*shape, 3)) @ self._curves[:3]
        # Most voices stay near their own formants, and a few become a child's or a giant's.
        ends = np.log(augment.formants)[rng.integers(2, size=(*shape, 1))]
        scale = np.exp(ends * (1 - np.sqrt(rng.random((*shape, 1)))))
        bend = np.interp(self._centres / scale, self._centres, np.arange(bands)) + augment.warp_bands * shift
        # Reading between bands would smooth the noise, so it moves by whole bands.
        bend[:, NOISE] = np.arange(bands) + np.round(3 * augment.warp_bands * rng.uniform(-1, 1, (self.windows, 1)))
        colour = (
            augment.colour_db * (rng.normal(size=(*shape, orders)) / np.arange(1, orders + 1) ** 0.7) @ self._curves
        )
        colour[:, NOISE:] *= 2
        if self._recipe.front_end.microphones == 1:
            return bend, colour
        # Half the tracks swap their microphones, which mirrors the source's place.
        bend, left = bend.clip(0, bands - 1), rng.integers(2, size=(*shape, 1))
        return np.concatenate([bend + bands * left, bend + bands * (1 - left)], 2), np.tile(colour, 2)
