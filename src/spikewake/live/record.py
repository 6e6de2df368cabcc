"""Records takes of a word from a microphone into a folder."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from spikewake.detector.clips import prepare_folder, save_clip
from spikewake.errors import AudioError
from spikewake.live.microphone import Microphone
from spikewake.live.takes import Rejected, next_take

MANNERS = "as you usually would", "a little faster", "softly", "from further away", "as a question", "slowly"
MOST_REJECTED_IN_A_ROW = 4


def record_takes(
    microphone: Microphone, word: str, folder: Path, count: int, on_prompt: Callable[[str], None]
) -> Iterator[Path]:
    """Yields each take's file once it is saved. `on_prompt` gets what to tell the speaker.

    A rejected take is asked for again. Too many in a row raise AudioError.
    """
    prepare_folder(folder)
    on_prompt(f"Recording from {microphone.name} into {folder}. Pause after each take.")
    losses, saved, rejected = list[bool](), 0, 0
    with closing(microphone.read_blocks(lambda: losses.append(True))) as blocks:
        while saved < count:
            on_prompt(f'Take {saved + 1} of {count}: say "{word}" {MANNERS[saved % len(MANNERS)]}')
            losses.clear()
            try:
                take = next_take(blocks)
                if losses:
                    raise Rejected("some audio was lost, because this machine is busy")
            except Rejected as reason:
                on_prompt(f"  rejected: {reason}")
                if (rejected := rejected + 1) == MOST_REJECTED_IN_A_ROW:
                    raise AudioError(
                        f"{rejected} takes in a row were rejected, and {saved} saved. Is --device right?"
                    ) from None
            else:
                saved, rejected = saved + 1, 0
                yield save_clip(folder, word, take[None])
