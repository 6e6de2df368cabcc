"""The public collections that `spikewake data download` knows."""

from typing import NamedTuple

_COMMANDS = "https://storage.googleapis.com/download.tensorflow.org/data/"
_LIBRISPEECH = "https://www.openslr.org/resources/12/"


class Archive(NamedTuple):
    url: str
    sha256: str
    subfolder: str = ""


class Collection(NamedTuple):
    about: str
    archives: list[Archive]


COLLECTIONS = {
    "speech-commands": Collection(
        "Speech Commands v0.02, by Pete Warden, Google, CC BY 4.0. It needs about 6 GB while it is unpacked.",
        [
            Archive(
                f"{_COMMANDS}speech_commands_v0.02.tar.gz",
                "af14739ee7dc311471de98f5f9d2c9191b18aedfe957f4a6ff791c709868ff58",
            )
        ],
    ),
    "negatives": Collection(
        "The default negatives, 765 MB: 10 hours of LibriSpeech, and single words and noise from Speech Commands.",
        [
            Archive(
                f"{_LIBRISPEECH}dev-clean.tar.gz",
                "76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3",
                "dev-clean",
            ),
            Archive(
                f"{_LIBRISPEECH}dev-other.tar.gz",
                "12661c48e8c3fe1de2c1caa4c3e135193bfb1811584f11f569dd12645aa84365",
                "dev-other",
            ),
            Archive(
                f"{_COMMANDS}speech_commands_test_set_v0.02.tar.gz",
                "cc2a00c1147c2254e9be3fa0f779d8c17421dc349b86366567a8edfa9acd51df",
                "words",
            ),
        ],
    ),
}
