"""The conditions in which a wake word is tested. Each is simulated from the same takes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Condition:
    name: str
    description: str
    snr_db: float | None = None  # None leaves the noise out
    noise_is_talker: bool = False
    reverberant: bool = False
    gain_db: float = 0
    speech_before: bool = False
    speech_after: bool = False
    tempo: float = 1
    pitch: float = 1  # the formants move with it
    narrowband: bool = False
    overload_db: float | None = None  # how far the word's peak is over full scale

    @property
    def needs_talkers(self) -> bool:
        return self.noise_is_talker or self.speech_before or self.speech_after

    @property
    def only_adds_noise(self) -> bool:
        return self == in_noise(self.snr_db)


def in_noise(snr_db: float | None) -> Condition:
    if snr_db is None:
        return Condition("clean", "over faint hiss")
    return Condition(f"{snr_db:g} dB", f"in noise at an SNR of {snr_db:g} dB", snr_db)


# The published figures and their mean are over these, so a change here makes new figures incomparable.
STANDARD_CONDITIONS = (
    in_noise(None),
    Condition("quiet", "when 20 dB quieter", gain_db=-20),
    Condition("after speech", "right after other speech", speech_before=True),
    in_noise(10),
    Condition("room", "in a room, with noise 10 dB down", snr_db=10, reverberant=True),
    in_noise(0),
    in_noise(-5),
    Condition("other talker", "over a talker who is 10 dB down", snr_db=10, noise_is_talker=True),
    Condition("before speech", "with speech right after it", speech_after=True),
    Condition("fast", "at 1.3 times the tempo", tempo=1.3),
    Condition("child", "with pitch and formants 25% higher", pitch=1.25),
    Condition("8 kHz", "when sampled at 8 kHz", narrowband=True),
    Condition("clipped", "when 15 dB over full scale", overload_db=15),
)
