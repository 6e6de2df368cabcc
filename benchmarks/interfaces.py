"""Times every interface on WAV, which is speech at 16 kHz in one channel, and prints two tables. Linux only.

Each job runs at its size and at a tenth of it. The inputs repeat WAV, in a temporary folder, one at a time.
`listen` opens the default microphone. `browser` needs Chromium and Playwright, and `peers` what peers.py does.

python benchmarks/interfaces.py speech.wav --only wav --hours 2
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
from detect_cost import Cost, measure
from runs import heading, line

# A process's peak memory starts at its parent's, so all that needs NumPy is in other scripts.
PARTS, SERVE_LOAD = (Path(__file__).with_name(name) for name in ("interfaces_parts.py", "serve_load.py"))
SPIKEWAKE = sys.executable, "-m", "spikewake"
DETECT = *SPIKEWAKE, "detect", "--json"
WORDS = "alexa", "computer", "jarvis", "smart-mirror"
SMALL, LARGE = ([f"{word}-{size}" for word in WORDS] for size in ("small", "large"))
ROOMS = "kitchen", "bedroom", "bathroom", "garden", "garage", "office", "attic", "cellar", "hallway", "balcony"
PHRASES = [
    f"{verb} the {room} {thing}"
    for room in ROOMS
    for thing in ("window", "curtains", "shutters", "cupboard", "skylight")
    for verb in ("open", "close")
]
SHORT_HOURS = 3 / 3600
OURS_LONGER = 12  # times as much of the same speech as a peer hears, or ours would be too short to time


class Row(NamedTuple):
    interface: str
    job: str
    cost: Cost
    tenth: Cost | None = None
    units: float = 0  # in the whole job
    unit: str = "an hour"

    def __str__(self) -> str:
        cpu, megabytes, _ = self.cost
        rate = growth = ""
        if self.tenth:
            each = (cpu - self.tenth.cpu_seconds) / (0.9 * self.units)
            rate = f"{_figure(each)} s {self.unit}" if each >= 0.1 else f"{_figure(1000 * each)} ms {self.unit}"
            growth = f"{cpu / self.tenth.cpu_seconds:.1f}, {megabytes / self.tenth.peak_megabytes:.1f}"
        return line(self.interface, self.job, _figure(cpu), rate, f"{megabytes:.0f}", growth)


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def _texts(*arguments: object) -> list[str]:
    return [*map(str, arguments)]


def _median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


@dataclass
class Bench:
    speech: Path
    folder: Path
    portable: str | None
    hours: float
    mp3_hours: float
    other_hours: float
    files: int
    seconds: int
    streams: int
    peer_hours: float
    rounds: int

    def wav(self) -> Iterator[Row]:
        def piped(hours: float) -> Cost:
            return measure(_texts("sh", "-c", 'cat "$0" | "$@"', self._sound("wav", hours), *DETECT, "-"))

        yield from self._files_of("wav", "WAV", self.hours)
        yield _scaled("`detect`", f"{self.other_hours:g} h, WAV, from a pipe", piped, self.other_hours)

    def formats(self) -> Iterator[Row]:
        yield from self._files_of("stereo", "WAV at 48 kHz in stereo", self.other_hours)
        yield from self._files_of("mp3", "MP3 at 44.1 kHz in stereo", self.mp3_hours)

    def words(self) -> Iterator[Row]:
        eight = SMALL + self._part("other-heads", self.folder, *SMALL).splitlines()
        for name, models in ("one word", SMALL[:1]), ("four", SMALL), ("eight", eight), ("a large one", LARGE[-1:]):
            hours = self.other_hours
            yield _scaled("`detect`", f"{hours:g} h, WAV, {name}", partial(self._detect_long, "wav", models), hours)

    def typed(self) -> Iterator[Row]:
        def run(hours: float, count: float) -> Cost:
            return self._detect(self._sound("wav", hours), *(f"--text={text}" for text in PHRASES[: round(count)]))

        hours = self.other_hours
        yield _scaled("`detect`", f"{hours:g} h, WAV, a typed phrase", partial(run, count=1), hours)
        yield _scaled("`detect`", f"{hours:g} h, WAV, 100 typed phrases", partial(run, hours), 100, "a phrase")

    def echo(self) -> Iterator[Row]:
        def run(hours: float) -> Cost:
            return measure(_texts(sys.executable, PARTS, "echo", self._sound("wav", 1 / 30), 3600 * hours))

        hours = self.other_hours / 2
        yield _scaled("`LiveDetector`", f"{hours:g} h, cancelling an echo", run, hours)

    def python(self) -> Iterator[Row]:
        for kind in "bytes", "int16", "float32":
            job = f"{self.other_hours:g} h in chunks of 10 ms, {kind}"
            yield _scaled("`Detector.process`", job, partial(self._feed, kind), self.other_hours)

    def listen(self) -> Iterator[Row]:
        def idle(hours: float) -> Cost:
            return measure(_texts(*SPIKEWAKE, "listen", "--size=small"), 3600 * hours)

        yield _scaled("`listen`", f"{self.seconds} s, idle", idle, self.seconds / 3600)

    def serve(self) -> Iterator[Row]:
        seconds = max(self.seconds // 3, 5)
        hours = seconds / 3600

        def load(page: list[str], stream_hours: float) -> Cost:
            """It also judges the delay, which takes idle cores and is not asked here."""
            options = f"--streams={round(stream_hours / hours)}", f"--seconds={seconds}", *page
            table = subprocess.run(_texts(sys.executable, SERVE_LOAD, *options), stdout=subprocess.PIPE, text=True)
            if len(lines := table.stdout.splitlines()) < 2:
                raise click.ClickException("serve_load.py gave no result")
            share, megabytes = lines[1].split()[-3:-1]
            return Cost(float(share.rstrip("%")) / 100 * seconds, float(megabytes), 0)

        job = f"{self.streams} streams for {seconds} s, once started"
        for name, page in ("`serve`", []), ("`serve --web`, in use", ["--page"]):
            yield _scaled(name, job, partial(load, page), self.streams * hours, "an hour of a stream")

    def browser(self) -> Iterator[Row]:
        def tab(job: str, hours: float) -> Cost:
            file = self._sound("wav", hours if job == "file" else 1 / 60)
            return Cost(*json.loads(self._part("browser", job, file, 3600 * hours)), 0)

        yield _scaled("The page", "A file of 10 minutes, with its charts", partial(tab, "file"), 1 / 6)
        seconds = self.seconds // 3
        yield _scaled("The page", f"{seconds} s of microphone, with its charts", partial(tab, "page"), seconds / 3600)
        yield _scaled("The module", f"{seconds} s of microphone", partial(tab, "module"), seconds / 3600)

    def evaluate(self) -> Iterator[Row]:
        takes = self.files // 100

        def run(hours: float) -> Cost:
            folder = self._copies(
                Path(self._part("take", self.folder).strip()), round(takes * hours / self.other_hours)
            )
            inputs = "--positives", folder, "--negatives", self._sound("wav", hours)
            return measure(
                _texts(*SPIKEWAKE, "evaluate", "--size=small", *inputs, "--report", self.folder / "report.html")
            )

        job = f"{takes} takes and {self.other_hours:g} h, with a report"
        yield _scaled("`evaluate`", job, run, self.other_hours, "an hour and its takes")

    def export(self) -> Iterator[Row]:
        def run(kind: str, count: float) -> Cost:
            models = [*SMALL, *LARGE, "commands", "multilingual"][: round(count)]
            shutil.rmtree(folder := self.folder / "export", ignore_errors=True)
            return measure(_texts(*SPIKEWAKE, "export", *kind.split(), *models, "--out", folder))

        for kind in "c", "c --for arduino", "web":
            yield _scaled(f"`export {kind}`", "10 models", partial(run, kind), 10, "a model")
        if self.portable:
            command = _texts(*SPIKEWAKE, "export", "nir", self.portable, "--out", self.folder / "graph.nir")
            yield Row("`export nir`", "1 model", _median([measure(command) for _ in range(3)]))

    def peers(self) -> Iterator[str]:
        """The engines take turns. Ours count their start-up, and the peers do not."""
        whole = {
            "Porcupine, its C library": partial(self._feed, "porcupine"),
            "microWakeWord": partial(self._feed, "microwakeword"),
            "`detect`, one word": partial(self._detect_long, "wav", SMALL[:1]),
            "`detect`, four words": partial(self._detect_long, "wav", SMALL),
            "`detect`, a large one": partial(self._detect_long, "wav", LARGE[-1:]),
        }
        chunked = {
            "Porcupine's Python package, 32 ms chunks": partial(self._feed, "porcupine-package"),
            "microWakeWord's, 10 ms chunks": partial(self._feed, "microwakeword-10ms"),
            "`Detector.process`, 10 ms chunks": partial(self._feed, "bytes"),
        }
        yield heading("Engine", "Hours", "CPU s an hour", "Of the faster peer's", "In each round")
        for engines, hours in (whole, self.peer_hours), (chunked, self.peer_hours / 6):
            runs = list(engines.values())
            starts = [min(run(SHORT_HOURS).cpu_seconds for _ in range(2)) for run in runs[:2]] + [0] * len(runs[2:])
            sizes = [hours] * 2 + [OURS_LONGER * hours] * len(runs[2:])
            turns = [
                [(run(size).cpu_seconds - start) / size for run, size, start in zip(runs, sizes, starts, strict=True)]
                for _ in range(self.rounds)
            ]
            for index, name in enumerate(engines):
                yield line(name, f"{sizes[index]:.2g}", *_against_peers(turns, index))

    def _files_of(self, form: str, name: str, hours: float) -> Iterator[Row]:
        short, many = self._sound(form, SHORT_HOURS), partial(self._detect_many, form)
        yield Row("`detect`", f"3 s, {name}", _median([self._detect(short) for _ in range(9)]))
        yield _scaled("`detect`", f"{self.files:,} files of 3 s, {name}", many, self.files, "a file")
        yield _scaled("`detect`", f"{hours:g} h, {name}", partial(self._detect_long, form, SMALL[:1]), hours)

    def _part(self, *arguments: object) -> str:
        return subprocess.check_output(_texts(sys.executable, PARTS, *arguments), text=True)

    def _sound(self, form: str, hours: float) -> Path:
        path = self.folder / f"{hours}.{form}.sound"
        if not path.exists():
            for old in self.folder.glob("*.sound"):
                old.unlink()
            self._part("sound", self.speech, form, 3600 * hours, path)
        return path

    def _copies(self, file: Path, count: int) -> Path:
        shutil.rmtree(folder := self.folder / "copies", ignore_errors=True)
        folder.mkdir()
        for number in range(count):
            (folder / f"{number}.wav").hardlink_to(file)
        return folder

    def _detect(self, *arguments: object) -> Cost:
        return measure(_texts(*DETECT, *arguments))

    def _detect_many(self, form: str, count: float) -> Cost:
        return self._detect(*self._copies(self._sound(form, SHORT_HOURS), round(count)).iterdir())

    def _detect_long(self, form: str, models: list[str], hours: float) -> Cost:
        return self._detect(self._sound(form, hours), *(f"--model={model}" for model in models))

    def _feed(self, engine: str, hours: float) -> Cost:
        return measure(_texts(sys.executable, PARTS, "feed", engine, self._sound("wav", hours)))


def _scaled(interface: str, job: str, run: Callable[[float], Cost], units: float, unit: str = "an hour") -> Row:
    _, tenth = run(units / 10), run(units / 10)  # the first fills the caches of bytecode, fonts and files
    return Row(interface, job, run(units), tenth, units, unit)


def _against_peers(turns: list[list[float]], index: int) -> tuple[str, str, str]:
    """The first two of each turn are the peers."""
    times = statistics.median(min(turn[:2]) / turn[index] for turn in turns)
    rates = [turn[index] for turn in turns]
    return _figure(statistics.median(rates)), f"1/{times:.1f}" if index > 1 else "", ", ".join(map(_figure, rates))


GROUPS = [
    "wav", "formats", "words", "typed", "python", "echo", "listen", "serve", "browser", "evaluate", "export", "peers"
]  # fmt: skip
HOURS = click.FloatRange(0.01)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("wav", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--only", "groups", type=click.Choice(GROUPS), multiple=True, default=GROUPS, help="It repeats.")
@click.option("--hours", type=HOURS, default=24, help="Of the long WAV. An hour takes 115 MB.")
@click.option("--mp3-hours", type=HOURS, default=24, help="Of the long MP3.")
@click.option("--other-hours", type=HOURS, default=4, help="Of the other long jobs. In stereo, an hour takes 690 MB.")
@click.option("--files", type=click.IntRange(1000), default=10_000, help="Short ones. `evaluate` gets 1% as takes.")
@click.option("--seconds", type=click.IntRange(15), default=60, help="Of `listen`. Other live jobs get a third.")
@click.option("--streams", type=click.IntRange(10), default=100)
@click.option("--peer-hours", type=HOURS, default=1, help=f"That a peer hears. Ours hear {OURS_LONGER} times that.")
@click.option("--rounds", type=click.IntRange(1), default=3, help="Turns that each engine takes beside the peers.")
@click.option("--portable", metavar="MODEL", help="One of the recipe `portable`, to time `export nir` too.")
def main(wav: Path, groups: tuple[str, ...], portable: str | None, **sizes: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        bench = Bench(wav, Path(folder), portable, **sizes)
        if set(groups) - {"peers"}:
            click.echo(heading("Interface", "Job", "CPU s", "For more", "MB", "Ten times the job: CPU, memory"))
        try:
            for group in (group for group in GROUPS if group in groups):
                for row in getattr(bench, group)():
                    click.echo(row)
        except subprocess.CalledProcessError:
            raise click.ClickException("a part of the benchmark failed") from None


if __name__ == "__main__":
    main()
