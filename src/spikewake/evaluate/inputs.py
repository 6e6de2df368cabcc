"""The files of one measurement, by their role, and what is wrong with them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from spikewake.augment.waveforms import read_room
from spikewake.errors import AudioError
from spikewake.evaluate.sources import read_noise, read_speech, usable_rooms
from spikewake.evaluate.streams import Environment
from spikewake.files.fingerprints import fingerprint_of, unpack_fingerprints
from spikewake.files.listing import list_recordings
from spikewake.model import Model


class Inputs:
    """The roles are `positives`, `negatives`, `noise`, `rooms`, `reverb` and `talkers`. Each has a list of folders."""

    def __init__(self, positives: Mapping[str, Sequence[Path]], **others: Sequence[Path]) -> None:
        self.takes = {word: _files_in(folders) for word, folders in positives.items()}
        self.files = {"positives": [path for paths in self.takes.values() for path in paths]}
        self.files |= {role: _files_in(folders) for role, folders in others.items()}
        self.skipped: dict[Path, str] = {}
        self._notes = [note for role in ("negatives", "noise", "talkers") for note in self._leave_out_positives(role)]

    def __getitem__(self, role: str) -> list[Path]:
        return self.files.get(role, [])

    def usable(self, role: str) -> list[Path]:
        return [path for path in self[role] if path not in self.skipped]

    def skip(self, path: Path, fault: AudioError) -> None:
        self.skipped[path] = str(fault)

    def require(self, usable: object, role: str, candidates: Sequence[Path]) -> None:
        if not usable:
            reason = f" ({self.skipped[candidates[0]]})" if candidates else ""
            raise AudioError(f"none of the {len(candidates)} file(s) of the {role} can be used{reason}")

    def environment(self, seed: int, *, with_talkers: bool) -> Environment:
        """With no talkers given, they come from the negatives. Those need not hold speech, so that skips no file."""
        speech = []
        if with_talkers and self["talkers"]:
            speech = read_speech(self["talkers"], seed, self.skip)
            self.require(speech, "talkers", self["talkers"])
        elif with_talkers:
            speech = read_speech(self["negatives"], seed, lambda _path, _fault: None)
        noise = read_noise(self["noise"], seed, self.skip)
        rooms, reverb = (usable_rooms(self[role], self.skip) for role in ("rooms", "reverb"))
        for role, usable in ("noise", noise), ("rooms", rooms), ("reverb", reverb):
            self.require(usable or not self[role], role, self[role])
        return Environment(noise, rooms, seed, reverb, speech)

    def warnings(self, model: Model) -> list[str]:
        rooms = self.usable("rooms")
        warnings = [note for role in self.files for note in seen_in_training(model, role, self.usable(role))]
        if len(rooms) == 1:
            warnings.append("There is only one room response, so the word and the noise come from the same place.")
        responses = rooms + self.usable("reverb")
        if model.front_end.microphones > 1 and (mono := [path for path in responses if len(read_room(path)) == 1]):
            warnings.append(f"{len(mono)} room response(s), such as {mono[0]}, have one channel for both microphones.")
        return self._notes + warnings

    def _leave_out_positives(self, role: str) -> Iterator[str]:
        """Takes them out of the files of this role, and says so."""
        takes = {path.resolve() for path in self["positives"]}
        if both := [path for path in self[role] if path.resolve() in takes]:
            self.files[role] = [path for path in self[role] if path.resolve() not in takes]
            if not self[role]:
                raise AudioError(f"every file of the {role} is also one of the positives")
            yield f"{len(both)} file(s) of the {role}, such as {both[0]}, are also positives, and count only as those."


def _files_in(folders: Sequence[Path]) -> list[Path]:
    """Each file once, even if the folders overlap."""
    return list({path.resolve(): path for folder in folders for path in list_recordings(folder)}.values())


def seen_in_training(model: Model, role: str, paths: Sequence[Path]) -> Iterator[str]:
    """A warning, if the model's fingerprints show that it learned from some of these files."""
    fingerprints = unpack_fingerprints(model.card.trained_on)
    if fingerprints and (known := [path for path in paths if _is_among(path, fingerprints)]):
        yield (
            f"The model was trained on at least {len(known)} of the {len(paths)} file(s) of the {role}, "
            f"such as {known[0]}, so these figures flatter it."
        )


def _is_among(path: Path, fingerprints: set[bytes]) -> bool:
    try:
        return fingerprint_of(path) in fingerprints
    except OSError:  # noise that was not drawn has never been opened
        return False
