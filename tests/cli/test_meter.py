import numpy as np

from spikewake.cli.display.meter import Meter


def test_it_shows_the_peaks_since_it_last_drew(capsys):
    meter, silence = Meter(), np.zeros((1, 800), np.int16)
    meter.update(np.full((1, 800), -32768, np.int16), 0.8)
    meter.update(silence, 0.1)
    meter.update(silence, 0)
    meter.update(silence, 0)
    assert capsys.readouterr().err.split("\r")[1:] == [
        "level [###############]   0 dB  score [############   ] 0.80",
        "level [               ] -90 dB  score [               ] 0.00",
    ]
