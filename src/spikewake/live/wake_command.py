"""Runs the user's command at each detection, beside the audio."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import asdict

from spikewake.detector import Detection
from spikewake.errors import SpikewakeError
from spikewake.files import system_text
from spikewake.live.utterance import Utterance

MOST_AT_ONCE = 4
LONGEST_PAUSE_S = 60  # a command that hangs must not leave the device deaf
_STDERR = 2
_SHELL_SYNTAX = re.compile(r"[|&<>]+|2>.*|\$\{?SPIKEWAKE_\w+\}?")


class WakeCommand:
    """`command` is split as a shell would split it, but no shell runs. A detection reaches it as variables only.

    `paused` is entered from the end of the utterance, if there is one, until the command ends or takes too long.
    """

    def __init__(
        self,
        command: str,
        warn: Callable[[str], None],
        paused: Callable[[], AbstractContextManager[object]] | None = None,
    ) -> None:
        self._arguments, self._warn, self._paused = _split(command), warn, paused
        self._places = threading.Semaphore(MOST_AT_ONCE)

    def start(self, detection: Detection, utterance: Utterance | None = None) -> None:
        """Returns at once. A command that would have to wait is skipped, since it would come as a surprise later.

        It starts at once too, so that it can chime. Its stdin gets the utterance as a WAV file when that has ended.
        """
        if self._places.acquire(blocking=False):
            threading.Thread(target=self._run, args=[detection, utterance], daemon=True).start()
        else:
            self._warn(f"{self._arguments[0]} was not started, because {MOST_AT_ONCE} earlier ones still run")

    def _run(self, detection: Detection, utterance: Utterance | None) -> None:
        try:
            variables = {f"SPIKEWAKE_{name.upper()}": system_text(str(x)) for name, x in asdict(detection).items()}
            # Its output goes to stderr, because stdout is for the detections.
            stdin = subprocess.PIPE if utterance else subprocess.DEVNULL
            with subprocess.Popen(self._arguments, stdin=stdin, stdout=_STDERR, env=os.environ | variables) as process:
                sound = utterance.wav() if utterance else None
                with self._bounded(self._paused()) if self._paused and process.poll() is None else nullcontext():
                    process.communicate(sound)
            code = process.returncode
            fault = f"exited with {code}" if code > 0 else f"was ended by signal {-code}" if code else ""
        except (OSError, ValueError) as reason:  # a word can hold what no environment can
            fault = f"could not start: {getattr(reason, 'strerror', reason)}"
        finally:
            self._places.release()
        if fault:
            self._warn(f"{self._arguments[0]} {fault}")

    @contextmanager
    def _bounded(self, pause: AbstractContextManager[object]) -> Iterator[None]:
        def give_up() -> None:
            held.close()
            self._warn(f"{self._arguments[0]} still runs after {LONGEST_PAUSE_S} s; listening again")

        with ExitStack() as held:
            held.enter_context(pause)
            (timer := threading.Timer(LONGEST_PAUSE_S, give_up)).start()  # a daemon, as this thread is
            try:
                yield
            finally:
                timer.cancel()
                timer.join()


def _split(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":  # where a backslash is part of a path
        lexer.escape = ""
    try:
        arguments = list(lexer)
    except ValueError as fault:
        raise SpikewakeError(f"cannot read the command {command}: {str(fault).lower()}") from None
    if not arguments:
        raise SpikewakeError("the command is empty")
    if syntax := next(filter(_SHELL_SYNTAX.fullmatch, arguments), None):
        raise SpikewakeError(f"no shell runs the command, so {syntax} has no effect; use a script, or sh -c '...'")
    program = os.path.expanduser(arguments[0])  # noqa: PTH111 - a Path would drop the ./ of ./script
    if not shutil.which(program):
        raise SpikewakeError(f"cannot run {program}: there is no such program, or it is not executable")
    return [program, *arguments[1:]]
