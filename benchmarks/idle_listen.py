"""The CPU time and wake-ups of an idle `listen`, beside those of another command, such as an older release's.

Both record from the default microphone, in turns, and their start is not counted. Linux only.

python benchmarks/idle_listen.py -- old/bin/spikewake listen
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import click
from runs import heading, line

OURS = sys.executable, "-m", "spikewake", "listen", "--size=small"
START_S = 5


def _used(process: subprocess.Popen[bytes]) -> tuple[float, int]:
    """CPU seconds and turns on a core. The scheduler counts nanoseconds, where `times` has only hundredths."""
    if process.poll() is not None:
        raise click.ClickException(f"this ended early: {process.args}")
    threads = [path.read_text().split() for path in Path(f"/proc/{process.pid}/task").glob("*/schedstat")]
    return sum(int(each[0]) for each in threads) / 1e9, sum(int(each[2]) for each in threads)


def _idle(command: tuple[str, ...], seconds: int) -> tuple[float, float]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(START_S)
            before = _used(process)
            time.sleep(seconds)
            after = _used(process)
        finally:
            process.terminate()
    return 3600 * (after[0] - before[0]) / seconds, (after[1] - before[1]) / seconds


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("other", nargs=-1, required=True)
@click.option("--seconds", type=click.IntRange(1), default=20, help="Of each turn.")
@click.option("--rounds", type=click.IntRange(1), default=5)
def main(other: tuple[str, ...], seconds: int, rounds: int) -> None:
    commands = {"The other": other, "`listen`": OURS, "`listen --chunk 0.064`": (*OURS, "--chunk=0.064")}
    turns = [[_idle(command, seconds) for command in commands.values()] for _ in range(rounds)]
    click.echo(heading("Command", "CPU s an hour", "Wake-ups a second", "Of the other's CPU", "In each round"))
    for index, name in enumerate(commands):
        cpu, wake_ups = map(statistics.median, zip(*(turn[index] for turn in turns), strict=True))
        ratios = [turn[index][0] / turn[0][0] for turn in turns]
        each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        click.echo(line(name, f"{cpu:.1f}", f"{wake_ups:.0f}", f"{statistics.median(ratios):.2f}", each))


if __name__ == "__main__":
    main()
