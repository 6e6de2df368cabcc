"""Printing text that came from users and their files."""

import sys
import threading
import unicodedata

import click

# Held while writing. The system cuts a long line into pieces, and stdout and stderr may be one pipe.
PRINTING = threading.RLock()
_UNSAFE_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")  # controls, undecodable bytes and line breaks
_UNSAFE_DIRECTIONS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")  # these reorder the rest of a line


def _steers(c: str) -> bool:
    return unicodedata.category(c) in _UNSAFE_CATEGORIES or unicodedata.bidirectional(c) in _UNSAFE_DIRECTIONS


def printable(text: str) -> str:
    """What would steer the terminal is shown as an escape."""
    if text.isascii() and text.isprintable():  # an utterance's line can have a million letters
        return text
    return "".join(ascii(letter)[1:-1] if _steers(letter) else letter for letter in text)


def print_line(text: str, err: bool = False) -> None:
    """Prints and flushes one line. What is not printable, or cannot be encoded, is shown as an escape."""
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    line = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    with PRINTING:
        click.echo(line, err=err)


def print_error(fault: Exception) -> None:
    message = f"{fault.filename}: {fault.strerror}" if isinstance(fault, OSError) and fault.filename else fault
    print_line(f"Error: {message}", err=True)


def kilobytes(count: int) -> str:
    return f"{max(round(count / 1000), 1):,} kB"
