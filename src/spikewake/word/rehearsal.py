"""Rehearsal templates of a word: coarse spectrograms, each the average of many takes.

A model carries them so that it can rehearse its word when it is fine-tuned, without the recordings.
"""

import base64
import itertools
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.fft import dct, idct
from scipy.ndimage import gaussian_filter, zoom

from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import CLIP, clip_row, log_mel_of
from spikewake.errors import ModelError
from spikewake.features.log_mel import FULL_SCALE_OCTAVES, measure_log_mel
from spikewake.files.fingerprints import spread
from spikewake.model.stages import FrontEnd
from spikewake.synthesis import sounds
from spikewake.units import Array

SLICES, CEPSTRA, MOST_TEMPLATES = 26, 14, 3
TAKES_A_TEMPLATE, MOST_TAKES = 10, 300
EDGE_FRAMES = 8  # kept on each side of the word, for its faint start and end
DEPTH_OCTAVES = 14  # 42 dB below the peak, the recording's background takes over
UNITS_AN_OCTAVE = 2.5
TEXTURED_COPIES, TEXTURE_GAIN, MOST_SPEECH_CLIPS = 30, (0.6, 1.3), 50
NOISES = 24
BLEND_TEMPOS, BLEND_OFFSETS = (0.7, 0.8, 0.9, 1, 1.15), range(-15, 25, 3)  # at which a template is fitted to a sound
TEXTURE_SCALE = 3, 2  # frames and bands; what is finer than this is texture
BLEND_FRAMES, BLEND_BANDS = 2, 0.03  # what is finer than this stays the sound's own; the second is a share
TEMPLATE = np.dtype([("frames", "<u2"), ("cepstra", "i1", (SLICES, CEPSTRA))])


def _cepstra(log_mel: Array) -> Array:
    octaves = log_mel / 256
    shape = np.maximum(octaves - np.percentile(octaves, 99.5), -DEPTH_OCTAVES) + DEPTH_OCTAVES / 2
    return np.asarray(dct(shape, norm="ortho")[:, :CEPSTRA])


def _stretched(rows: Array, length: int) -> Array:
    return np.asarray(zoom(rows, (length / len(rows), 1), order=1))


def _aligned(take: Array, template: Array) -> Array:
    """The mean of the take's frames in each slice of the template, by dynamic time warping."""
    take = _stretched(take, 3 * SLICES)
    costs = np.linalg.norm(take[:, None] - template, axis=2)
    costs[0, 1:] = np.inf
    for earlier, later in itertools.pairwise(costs):
        later += np.minimum(earlier, np.append(np.inf, earlier[:-1]))
    slices = [SLICES - 1]
    for row in costs[-2::-1]:
        slices.append(slices[-1] - bool(slices[-1] and row[slices[-1] - 1] < row[slices[-1]]))
    return np.array([take[np.equal(slices[::-1], number)].mean(0) for number in range(SLICES)])


def _average(takes: list[Array]) -> Array:
    template = np.mean([_stretched(take, SLICES) for take in takes], axis=0)
    for _ in range(2):
        template = np.mean([_aligned(take, template) for take in takes], axis=0)
    return np.asarray(template)


def word_templates(clips: Array, cache: FeatureCache) -> str:
    frames, bands, takes = cache.frames(), cache.front_end.bands, []
    for clip in spread(clips[clips["original"]].tolist(), MOST_TAKES):
        start, length, *_, (first, end) = clip
        takes.append(_cepstra(frames[start : start + length][max(0, first - EDGE_FRAMES) : end + EDGE_FRAMES, :bands]))
    groups = np.zeros(len(takes), int)
    if (count := min(MOST_TEMPLATES, len(takes) // TAKES_A_TEMPLATE)) > 1:
        template = _average(takes)
        groups = cut_tree(linkage([_aligned(take, template).ravel() for take in takes], "ward"), count)[:, 0]
        groups[np.bincount(groups)[groups] < TAKES_A_TEMPLATE // 2] = np.bincount(groups).argmax()
    templates = np.zeros(len(set(groups)), TEMPLATE)
    for row, group in zip(templates, np.unique(groups), strict=True):
        grouped = [take for take, its_group in zip(takes, groups, strict=True) if its_group == group]
        row["frames"] = np.median([len(take) for take in grouped])
        row["cepstra"][:, :bands] = np.round(_average(grouped) * UNITS_AN_OCTAVE).clip(-127, 127)
    return base64.b64encode(templates.tobytes()).decode()


def _unpacked(text: str) -> Array:
    try:
        return np.frombuffer(base64.b64decode(text, validate=True), TEMPLATE)
    except ValueError:
        raise ModelError("the model's templates of its word cannot be read") from None


def word_frames(text: str) -> int:
    """How long the word of these templates usually lasts."""
    return max(int(np.median(_unpacked(text)["frames"])) - 2 * EDGE_FRAMES, EDGE_FRAMES)


def template_clips(text: str, cache: FeatureCache) -> Array:
    """Draws a word's templates into the cache, as takes of it."""
    front_end, rows = cache.front_end, []
    for piece, (frames, cepstra) in enumerate(_unpacked(text).tolist()):
        frames = max(frames, 3 * EDGE_FRAMES)
        shape = idct(_stretched(cepstra / UNITS_AN_OCTAVE, frames), n=front_end.bands, norm="ortho")
        log_mel = np.tile(256 * (shape + FULL_SCALE_OCTAVES - DEPTH_OCTAVES / 2), front_end.microphones)
        rows.append(clip_row(cache.store(log_mel.astype(np.int16)), piece, word=(EDGE_FRAMES, frames - EDGE_FRAMES)))
    return np.array(rows, CLIP)


def _stored(like: Array, log_mel: Sequence[Array], cache: FeatureCache) -> Array:
    """New clips in place of those. They are written at once, since each write waits for the disk."""
    clips = like.copy()
    clips["start"] = (
        cache.store(np.concatenate(log_mel).astype(np.int16))[0] + np.cumsum(like["frames"]) - like["frames"]
    )
    clips["original"] = False
    return clips


def textured(templates: Array, speech: Array, cache: FeatureCache, seed: int = 0) -> Array:
    """The templates, and copies with the fine structure of real `speech`, such as its harmonics, which a mean lacks.

    Without them, a model that learns from real mistakes learns to doubt all that sounds real.
    """
    if not len(speech):
        return templates
    rng, copies = np.random.default_rng(seed), []
    heard = np.concatenate(list(log_mel_of(speech[:MOST_SPEECH_CLIPS], cache))).astype(float)
    heard = heard[heard.mean(1) >= np.median(heard.mean(1))]
    texture = heard - gaussian_filter(heard, TEXTURE_SCALE)
    for log_mel in log_mel_of(templates, cache):
        for _ in range(TEXTURED_COPIES):
            own = texture.take(rng.integers(len(texture)) + np.arange(len(log_mel)), axis=0, mode="wrap")
            copies.append(log_mel + rng.uniform(*TEXTURE_GAIN) * own)
    return np.concatenate([templates, _stored(templates.repeat(TEXTURED_COPIES), copies, cache)])


def _fitted(templates: Sequence[Array], coarse: Array, word_end: int) -> tuple[int, Array]:
    """Where a template best fits a sound, and what must be added from there on to give the sound its shape."""
    fits = []
    for template, tempo in itertools.product(templates, BLEND_TEMPOS):
        shape = _stretched(template, round(tempo * len(template)))
        for end in np.unique(np.clip(word_end + EDGE_FRAMES + np.array(BLEND_OFFSETS), 1, len(coarse))):
            own, part = coarse[max(end - len(shape), 0) : end], shape[-end:]
            change = part - part.max() - np.maximum(own - own.max(), -256 * DEPTH_OCTAVES)
            fits.append((change.std() * len(shape) / len(part), end - len(part), change))
    return min(fits, key=lambda fit: fit[0])[1:]


def blended(templates: Array, sounds: Array, cache: FeatureCache) -> Array:
    """The word in the voices of real `sounds` that are like it, each of which gets the coarse shape of a template.

    The speech around each is dropped, since that is a fair way to tell a mistake from the word.
    """
    if not len(sounds := sounds[:MOST_SPEECH_CLIPS].copy()):
        return sounds
    shapes, blends = [x.astype(float) for x in log_mel_of(templates, cache)], []
    for sound, log_mel in zip(sounds, log_mel_of(sounds, cache), strict=True):
        coarse = gaussian_filter(log_mel.astype(float), (BLEND_FRAMES, BLEND_BANDS * cache.front_end.bands))
        first, change = _fitted(shapes, coarse, sound["word"][1])
        end = first + len(change)
        sound["word"] = first, max(end - EDGE_FRAMES, first + 1)
        blends.append(blend := np.tile(np.percentile(log_mel, 10, axis=0), (len(log_mel), 1)))
        blend[first:end] = (log_mel[first:end] + change).clip(0)
    return _stored(sounds, blends, cache)


def revoiced(log_mel: Array, front_end: FrontEnd, tempo: float, shift: float) -> Array:
    """The sound at another tempo, and with its spectrum moved by this share of the bands, as by another vocal tract."""
    bands = np.arange(front_end.bands)
    sources = (bands - shift * front_end.bands).clip(0, bands[-1])
    weights = (1 - abs(bands[:, None] - sources)).clip(0).astype(np.float32)
    frames = log_mel[np.arange(0, len(log_mel), tempo).astype(int).clip(0, len(log_mel) - 1)]
    return np.asarray((frames.reshape(-1, front_end.bands) @ weights).reshape(frames.shape).astype(np.int16))


def made_up_noise(cache: FeatureCache) -> Array:
    """To rehearse in, since the takes that only just pass are mostly noisy ones."""
    rng, front_end, rows = np.random.default_rng(0), cache.front_end, []
    for piece in range(NOISES):
        samples = np.tile(sounds.noise(rng)[:, None], front_end.microphones)
        log_mel = measure_log_mel(front_end, (16384 * samples / np.abs(samples).max()).astype(np.int16))
        rows.append(clip_row(cache.store(log_mel), piece, synthetic=True))
    return np.array(rows, CLIP)
