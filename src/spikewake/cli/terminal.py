"""Printing text that came from users and their files."""

import sys
import unicodedata

import click

_UNSAFE_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")  # controls, undecodable bytes and line breaks


def print_line(text: str, err: bool = False) -> None:
    """Prints and flushes one line. What would steer the terminal, or cannot be encoded, is shown as an escape."""
    line = "".join(ascii(c)[1:-1] if unicodedata.category(c) in _UNSAFE_CATEGORIES else c for c in text)
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    click.echo(line.encode(encoding, "backslashreplace").decode(encoding), err=err)


def print_error(fault: Exception) -> None:
    message = f"{fault.filename}: {fault.strerror}" if isinstance(fault, OSError) and fault.filename else fault
    print_line(f"Error: {message}", err=True)
