"""Hears many files, on several cores if that pays. What they hold is reported in their order."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from spikewake.audio import STDIN, RawFormat
from spikewake.detector import Detection
from spikewake.detector.spotter import KeywordSpotter
from spikewake.errors import AudioError
from spikewake.files.listing import list_recordings

Finding = Detection | AudioError
OnFinding = Callable[[str, Finding], None]
BYTES_A_WORKER = 8 << 20  # less is heard before a worker has started
_BYTES_TO_OPEN = 1 << 16  # that take as long to hear as a file takes to open
_BYTES_A_BATCH = 4 << 20
_ONLY_OURS = ("/dev/std", "/dev/fd/", "/proc/self/")  # another process would open something else


def files_in(sources: Sequence[str], on_finding: OnFinding) -> list[str]:
    """A folder stands for the recordings under it, and one with none is a finding."""
    files = []
    for source in sources:
        if source == STDIN or not os.path.isdir(source):  # noqa: PTH112 - a Path takes "" for ".", and can raise
            files.append(source)
            continue
        try:
            names = [path.relative_to(source) for path in list_recordings(Path(source))]
            files += [os.path.join(source, name) for name in names]  # noqa: PTH118 - a Path would make ./- stdin
        except AudioError as fault:
            on_finding(source, fault)
    return files


def hear_files(
    spotter: KeywordSpotter, files: Sequence[str], raw: RawFormat | None, jobs: int, on_finding: OnFinding
) -> None:
    """With up to `jobs` processes, which each get a copy of the spotter. A file's damage is its last finding.

    They are processes since threads would queue for Python at every packet of a compressed file.
    """
    sizes = [size for file in files if (size := _size(file))]
    workers = min(jobs, len(files), sum(sizes) // BYTES_A_WORKER)
    if workers < 2 or len(sizes) < len(files):
        _hear(spotter, raw, files, on_finding)
        return
    from spikewake.files.workers import WorkerError, map_in_processes  # a short job would feel this import

    try:
        for findings in map_in_processes(lambda: partial(_hear_batch, spotter, raw), _batches(files, sizes), workers):
            for file, finding in findings:
                on_finding(file, finding)
    except WorkerError as fault:
        raise WorkerError(f"{fault}; try --jobs 1") from None


def _size(file: str) -> int | None:
    """As a measure of its work. None for a stream, whose detections must not wait for its end."""
    if file == STDIN or file.startswith(_ONLY_OURS):
        return None
    try:
        found = Path(file).stat()
    except OSError:
        return _BYTES_TO_OPEN
    return _BYTES_TO_OPEN + found.st_size if stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode) else None


def _batches(files: Sequence[str], sizes: Sequence[int]) -> Iterator[list[str]]:
    batch, held = list[str](), 0
    for file, size in zip(files, sizes, strict=True):
        if batch and held + size > _BYTES_A_BATCH:
            yield batch
            batch, held = [], 0
        batch.append(file)
        held += size
    yield batch


def _hear(spotter: KeywordSpotter, raw: RawFormat | None, files: Sequence[str], on_finding: OnFinding) -> None:
    for file in files:
        try:
            spotter.run_file(file, partial(on_finding, file), raw)
        except AudioError as fault:
            on_finding(file, fault)


def _hear_batch(spotter: KeywordSpotter, raw: RawFormat | None, files: list[str]) -> list[tuple[str, Finding]]:
    findings = list[tuple[str, Finding]]()
    _hear(spotter, raw, files, lambda *found: findings.append(found))
    return findings
