"""Measures the CPU time and peak memory of the whole `spikewake detect` process, beside another engine's.

python benchmarks/detect_cost.py speech.wav -- other-engine --input {}
python benchmarks/detect_cost.py speech.wav --hours 12
"""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path
from typing import NamedTuple

import click


class Cost(NamedTuple):
    cpu_seconds: float
    peak_megabytes: float
    lines: int


def measure(command: list[str], seconds: float | None = None) -> Cost:
    """With the processes that it starts. Ctrl-C ends it after `seconds`. Its memory is never less than this one's."""
    if seconds:  # in a shell's background job, it would inherit that Ctrl-C is ignored
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        process = subprocess.Popen(command, stdout=subprocess.PIPE)
    except OSError as fault:
        raise click.ClickException(f"cannot run {command[0]}: {fault.strerror}") from None
    with process:
        if seconds:
            time.sleep(seconds)
            os.kill(process.pid, signal.SIGINT)  # `send_signal` would collect a process that has ended
        lines = sum(1 for _ in process.stdout or ())
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 130 if seconds else 0):
        raise click.ClickException(f"{' '.join(command)} ended with status {process.returncode}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, lines)


def repeat_to_length(source: Path, target: Path, hours: float) -> None:
    with wave.open(str(source)) as original, wave.open(str(target), "wb") as copy:
        copy.setparams(original.getparams())
        wanted = round(hours * 3600 * original.getframerate())
        while copy.tell() < wanted:
            if original.tell() == original.getnframes():
                original.rewind()
            if not (frames := original.readframes(min(1 << 18, wanted - copy.tell()))):
                raise click.ClickException(f"{source} is empty or cut short")
            copy.writeframesraw(frames)


@click.command()
@click.argument("wav", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("peer", nargs=-1)
@click.option("--model", default="alexa-small", show_default=True)
@click.option("--hours", type=click.FloatRange(0, min_open=True), help="Repeat WAV to this length in a temp folder.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True, help="Turns that each engine takes.")
def main(wav: Path, peer: tuple[str, ...], model: str, hours: float | None, rounds: int) -> None:
    """Runs spikewake and the command PEER on WAV in turns. In PEER, which follows `--`, {} stands for the file."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            if hours:
                repeat_to_length(wav, wav := Path(folder) / "long.wav", hours)
            with wave.open(str(wav)) as audio:
                hours = audio.getnframes() / audio.getframerate() / 3600
        except (wave.Error, EOFError):
            raise click.ClickException("WAV must be a PCM WAV file") from None
        commands = {"spikewake": [sys.executable, "-m", "spikewake", "detect", "--json", "--model", model, str(wav)]}
        if peer:
            commands["peer"] = [part.replace("{}", str(wav)) for part in peer]
        turns = [{name: measure(command) for name, command in commands.items()} for _ in range(rounds)]
    print(f"{hours:.2f} hours of audio; median CPU time and highest memory of {rounds} round(s)")
    seconds = {name: statistics.median(turn[name].cpu_seconds for turn in turns) for name in commands}
    for name in commands:
        peak = max(turn[name].peak_megabytes for turn in turns)
        print(f"{name:10} {seconds[name]:8.2f} CPU s {peak:6.0f} MB {turns[0][name].lines:6} lines of output")
    if peer:
        print(f"spikewake uses {seconds['spikewake'] / seconds['peer']:.3f} of the peer's CPU time")


if __name__ == "__main__":
    main()
