"""Writes down English speech with Whisper, so that it can be aligned. It needs the extra `pretrain`."""

import re
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import ctranslate2
import numpy as np
from huggingface_hub import snapshot_download
from transformers import WhisperFeatureExtractor, WhisperTokenizer
from transformers.utils import logging

from spikewake.audio.pieces import loudest_channel, read_pieces
from spikewake.errors import AudioError, DownloadError, TrainingError
from spikewake.progress import Say
from spikewake.trunk.journal import Labelling, Transcript, write_labels
from spikewake.units import SAMPLE_RATE, Array

WHISPER = "openai/whisper-base.en"
LONGEST_S = 29  # with the padding, Whisper's window
PADDING_S = 1  # to fill the whole window would take four times as long
TOKENS_PER_S = 8  # more than anyone says
BATCH, FILES_A_TASK = 16, 128  # a task is sorted by length, so that a batch has little padding
PROMPT = ["<|startoftranscript|>", "<|notimestamps|>"]


def without_repeats(text: str) -> str:
    """In a window that is not full, Whisper often says its text again and again."""
    words = text.split()
    plain = [re.sub(r"\W", "", word.lower()) for word in words]
    for end in range(2, len(words) - 1):
        if plain[end : end + 4] == plain[: min(4, len(words) - end)]:
            return " ".join(words[:end])
    return " ".join(words)


def _read(file: Path) -> Array | AudioError:
    try:
        samples = loudest_channel(next(read_pieces(file))).astype(np.float32)
    except AudioError as fault:
        return fault
    if len(samples) > LONGEST_S * SAMPLE_RATE:
        return AudioError(f"{file}: it is longer than {LONGEST_S} s")
    return samples / (2 * peak) if (peak := np.abs(samples).max()) else AudioError(f"{file}: it is silent")


class _Whisper:
    def __init__(self, source: str, converted: str) -> None:
        self._model = ctranslate2.models.Whisper(converted, compute_type="int8", intra_threads=1)
        self._tokenizer = WhisperTokenizer.from_pretrained(source, clean_up_tokenization_spaces=False)
        self._features = WhisperFeatureExtractor.from_pretrained(source)

    def _texts(self, sounds: list[Array]) -> list[str]:
        seconds = -(-max(map(len, sounds)) // SAMPLE_RATE) + PADDING_S
        features = self._features(sounds, sampling_rate=SAMPLE_RATE, max_length=seconds * SAMPLE_RATE)
        log_mel = ctranslate2.StorageView.from_array(np.ascontiguousarray(features.input_features, np.float32))
        # It stops at half of `max_length`.
        said = self._model.generate(log_mel, [PROMPT] * len(sounds), beam_size=1, max_length=2 * TOKENS_PER_S * seconds)
        return [without_repeats(str(self._tokenizer.decode(x.sequences_ids[0]))) for x in said]

    def __call__(self, recordings: Sequence[Transcript]) -> list[list[str] | AudioError]:
        read = [_read(file) for file, _ in recordings]
        sounds = {number: sound for number, sound in enumerate(read) if not isinstance(sound, AudioError)}
        order, texts = sorted(sounds, key=lambda number: len(sounds[number])), dict[int, str]()
        for first in range(0, len(order), BATCH):
            batch = order[first : first + BATCH]
            texts |= zip(batch, self._texts([sounds[number] for number in batch]), strict=True)
        return [
            x if isinstance(x, AudioError) else [texts[n]] if texts[n] else AudioError(f"{file}: no word was heard")
            for n, (x, (file, _)) in enumerate(zip(read, recordings, strict=True))
        ]


def transcribe(files: Sequence[Path], out: Path, say: Say, model: str = WHISPER) -> int:
    """Writes the file that `align` takes, and returns how many recordings it holds."""
    try:
        source = snapshot_download(model, allow_patterns=["*.json", "*.txt", "model.safetensors"], token=False)
    except Exception as fault:  # those of the hub, of its HTTP client and of the disk have no common base
        raise DownloadError(f"cannot download {model}: {str(fault).strip().splitlines()[0]}") from None
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    with tempfile.TemporaryDirectory() as converted:
        ctranslate2.converters.TransformersConverter(source).convert(converted, quantization="int8", force=True)
        labelling = Labelling("transcribing", partial(_Whisper, source, converted), FILES_A_TASK)
        if not (written := write_labels(labelling, [(file, "") for file in files], out, say)):
            raise TrainingError("no recording could be transcribed")
    return written
