"""The public collections that `spikewake data download` knows."""

from typing import NamedTuple


class Collection(NamedTuple):
    about: str
    url: str
    sha256: str


COLLECTIONS = {
    "speech-commands": Collection(
        "Speech Commands v0.02, by Pete Warden, Google, CC BY 4.0. It needs about 6 GB while it is unpacked.",
        "https://storage.googleapis.com/download.tensorflow.org/data/speech_commands_v0.02.tar.gz",
        "af14739ee7dc311471de98f5f9d2c9191b18aedfe957f4a6ff791c709868ff58",
    ),
}
