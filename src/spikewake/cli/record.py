"""`spikewake record`."""

from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.extras import needs_extra
from spikewake.cli.terminal import print_line

MANNERS = "as you usually would", "a little faster", "softly", "from further away", "as a question", "slowly"
MOST_IN_A_ROW = 4


@click.command(cls=options.StrictCommand)
@click.argument("word", callback=options.check_word)
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--takes", type=click.IntRange(1, 1000), default=10, show_default=True, help="How many to record.")
@options.microphone
def record(word: str, folder: Path, takes: int, device: str | None) -> None:
    """Record takes of a word into DIR, for `spikewake train --positives`. Ctrl-C stops, and keeps those so far."""
    from spikewake.errors import AudioError
    from spikewake.live.clips import prepare_folder, save_clip
    from spikewake.live.takes import Rejected, next_take

    with needs_extra("listen"):
        from spikewake.live.microphone import Microphone

    microphone, lost = Microphone(device), list[bool]()
    prepare_folder(folder)
    print_line(f"Recording from {microphone.name} into {folder}. Pause after each take.", err=True)
    blocks, saved, in_a_row = microphone.read_blocks(lambda: lost.append(True)), 0, 0
    while saved < takes:
        print_line(f'Take {saved + 1} of {takes}: say "{word}" {MANNERS[saved % len(MANNERS)]}', err=True)
        lost.clear()
        try:
            take = next_take(blocks)
            if lost:
                raise Rejected("some audio was lost, because this machine is busy")
        except Rejected as reason:
            print_line(f"  rejected: {reason}", err=True)
            if (in_a_row := in_a_row + 1) == MOST_IN_A_ROW:
                raise AudioError(
                    f"{in_a_row} takes in a row were rejected, and {saved} saved. Is --device right?"
                ) from None
        else:
            saved, in_a_row = saved + 1, 0
            print_line(str(save_clip(folder, word, take[None])))
