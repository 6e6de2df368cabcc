from dataclasses import replace

import numpy as np
from beeps import beep_model, beeps

from spikewake import Detector
from spikewake.model.stages import Sleep


def test_times_stay_exact_past_2_to_the_32_samples():
    """That is 75 hours, which the model sleeps through. benchmarks/soak.py is the long form of this."""
    model = replace(beep_model(), sleep=Sleep(10, 2, 400))
    detector, sound, silence = Detector(model), beeps([1, 3], 4), np.zeros(1000 * model.step_samples, np.int16)

    def heard_after(silences, start):
        assert not any(detector.process(silence) for _ in range(silences))
        start += silences * len(silence)
        return [(round(found.time * 16000) - start, found.score) for found in detector.process(sound)]

    early = heard_after(1, 0)
    assert len(early) == 2
    assert heard_after(2**32 // len(silence) + 1, len(silence) + len(sound)) == early
