"""Labels many recordings on every core, and goes on where a stopped run ended."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from sqlite3 import Error, connect
from typing import NamedTuple

from loky import cpu_count

from spikewake.errors import AudioError, TrainingError
from spikewake.files.workers import map_in_processes
from spikewake.progress import Say, count

Transcript = tuple[Path, str]  # and what is said in it, if that is known
Labeller = Callable[
    [Sequence[Transcript]], list[list[str] | AudioError]
]  # each one's rows, less the column of its name


class Labelling(NamedTuple):
    stage: str
    set_up: Callable[[], Labeller]
    at_once: int  # recordings


def _rows(journal: Path, labelling: Labelling, named: dict[str, Transcript]) -> Iterator[list[str] | str]:
    """Each recording's rows, or why it has none. A recording that could not be opened is tried again next time."""
    with closing(connect(journal)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS labels (key TEXT PRIMARY KEY, rows TEXT)")
        store.execute("DELETE FROM labels WHERE rows LIKE '\"%'")
        known = {key for (key,) in store.execute("SELECT key FROM labels")}
        missing, size = [key for key in named if key not in known], labelling.at_once
        tasks = [missing[first : first + size] for first in range(0, len(missing), size)]
        recordings = [[named[key] for key in task] for task in tasks]
        if len(tasks) > 1:
            results = map_in_processes(labelling.set_up, recordings, min(cpu_count(), len(tasks)))
        else:
            results = (labelling.set_up()(task) for task in recordings)
        done = len(named) - len(missing)
        for found, task in zip(results, tasks, strict=True):
            with store:
                rows = [json.dumps(str(x) if isinstance(x, AudioError) else x) for x in found]
                store.executemany("INSERT INTO labels VALUES (?, ?)", zip(task, rows, strict=True))
            count(labelling.stage, done := done + len(task), len(named))
        for key in named:
            yield json.loads(store.execute("SELECT rows FROM labels WHERE key = ?", [key]).fetchone()[0])


def write_labels(labelling: Labelling, recordings: Sequence[Transcript], out: Path, say: Say) -> int:
    """Writes a table whose rows start with a recording's path, and returns how many recordings it holds.

    Until then the labels are kept in OUT.journal.
    """
    journal, partial = (out.with_name(f"{out.name}.{suffix}") for suffix in ("journal", "partial"))
    folder, written = out.parent.resolve(), 0
    named = {json.dumps([os.path.relpath(x[0].resolve(), folder), x[1], labelling.stage]): x for x in recordings}
    try:
        with partial.open("w", encoding="utf-8", errors="surrogateescape", newline="") as table:
            for rows, key in zip(_rows(journal, labelling, named), named, strict=True):
                if isinstance(rows, str):
                    say(f"skipped {rows}")
                else:
                    name, written = json.loads(key)[0], written + 1
                    table.writelines(f"{name}\t{row}\n" for row in rows)
        if written:
            partial.replace(out)
    except Error as fault:
        raise TrainingError(f"{journal} cannot be used ({fault}); without it, the work starts again") from None
    finally:
        partial.unlink(missing_ok=True)
    journal.unlink()
    return written
