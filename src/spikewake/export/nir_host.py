"""The stages around a NIR graph, which stay on the host: the front end and encoder before it, and the trigger after."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from spikewake.audio.samples import check_floats, to_int16
from spikewake.detector import Detection
from spikewake.errors import AudioError, ModelError
from spikewake.export.nir_graph import first_stage, portable_readout
from spikewake.model import STEP, Model, score_from_q8
from spikewake.model.stages import Sleep
from spikewake.units import SAMPLE_RATE, Array

MAX_HIDDEN_Q8 = 16383


class Host:
    """The stages around an exported NIR graph, for one stream of 16 kHz audio, which never sleeps.

    Give audio to `input_spikes`, run the graph on the result, and give its output to either `detections` or `logits`.
    Each call continues the stream, with a chunk of any size.

    Args:
        model: The model that the graph was exported from.

    Raises:
        ModelError: The model has something that NIR cannot express.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._readout = model, portable_readout(model)
        self._encoder, self._trigger = replace(model, sleep=Sleep()).stream(), model.stream()
        # Before the stream starts nothing fires, and the graph's output is its bias.
        self._recent = np.tile(first_stage(self._readout).bias_q8 / 256, (self._readout.window, 1))
        self._unsent = self._unscored = model.settle  # the graph settles as the runtime does
        self._clock = model.front_end.window - model.front_end.hop  # the first frame is longer than a hop

    def input_spikes(self, samples: Array) -> Array:
        """Runs the front end and the encoder.

        Args:
            samples: int16, or floats from -1 to 1, with the shape `(samples,)` or `(samples, microphones)`.

        Returns:
            The graph's input, as float32 `(steps, inputs)`. The first call's begins with `model.settle` rows of zeros.

        Raises:
            AudioError: The type or the shape is wrong, or floats are not finite or far beyond 1.
        """
        front_end = self._model.front_end
        inputs = self._model.encoder.outputs(front_end.frame_size)
        if samples.dtype.kind == "f":
            check_floats(samples)
        elif samples.dtype.type is not np.int16:
            raise AudioError(f"samples must be an int16 array or a float array, not {samples.dtype}")
        if (samples.shape[1:] or (1,)) != (front_end.microphones,):
            raise AudioError(f"the model takes the shape (samples, {front_end.microphones}), not {samples.shape}")
        steps, self._unsent = [bytes(2 * inputs)] * self._unsent, 0
        for start in range(0, len(samples), front_end.hop):
            if self._encoder.process(to_int16(samples[start : start + front_end.hop]).tobytes()):
                steps.append(self._encoder.spikes()[0])
        return np.frombuffer(b"".join(steps), np.int16).reshape(-1, inputs).astype(np.float32)

    def logits(self, outputs: ArrayLike) -> Array:
        """Averages the graph's output over the readout's window, and runs what follows a hidden stage.

        Args:
            outputs: The graph's output, with the shape `(steps, words)`, or `(steps, hidden)` with a hidden stage.

        Returns:
            The runtime's log-odds times 256, as int16 `(steps, words)`, without the steps that settle.
        """
        readout = self._readout
        rows = np.concatenate([self._recent, np.asarray(outputs).reshape(-1, self._recent.shape[1])])
        self._recent = rows[-readout.window :]
        means = sliding_window_view(rows, readout.window, 0)[1:].mean(2)
        means, self._unscored = means[self._unscored :], max(self._unscored - len(means), 0)
        values_q8 = np.floor(256 * means + 0.5)
        if readout.hidden:
            sums = values_q8.clip(0, MAX_HIDDEN_Q8) @ readout.output.weights
            values_q8 = np.floor(sums * readout.output.gain_q24 / 2**24 + 0.5) + readout.output.bias_q8
        return np.asarray(values_q8.clip(-32768, 32767), np.int16, order="C")

    def detections(self, outputs: ArrayLike) -> list[Detection]:
        """Runs `logits` and then the model's trigger.

        Args:
            outputs: The graph's output, as for `logits`.

        Returns:
            The detections in these steps, timed from the stream's start. They lack the word's start and end.

        Raises:
            ModelError: The model names whole clips.
        """
        model, card, found = self._model, self._model.card, []
        if card.whole_clips:
            raise ModelError("the model names whole clips, and cannot detect: take the last row of `logits`")
        for logits_q8 in self.logits(outputs):
            [(_, _, word, fired)] = np.frombuffer(self._trigger.process_logits(logits_q8), STEP).tolist()
            self._clock += model.step_samples
            if fired:
                time, score = self._clock / SAMPLE_RATE, score_from_q8(self._trigger.scores()[word])
                found.append(Detection(time, card.words[word], score, card.languages[word]))
        return found
