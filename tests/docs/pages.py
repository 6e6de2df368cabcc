"""The code in the manual's pages, and the commands in that code."""

import itertools
import re
import shlex
from typing import NamedTuple

from conftest import CHECKOUT

GUIDES = sorted(CHECKOUT.glob("docs/guides/*.md"))
PAGES = sorted([*CHECKOUT.glob("docs/**/*.md"), CHECKOUT / "README.md", CHECKOUT / "examples/README.md"])
_BLOCK = re.compile(r"^(<!-- not run: .+? -->\n)?```(\w+)\n((?s:.*?))^```$", re.MULTILINE)
_BETWEEN_COMMANDS = "&&", "|", "--"  # a benchmark takes an engine's command after `--`


class Block(NamedTuple):
    language: str
    code: str
    is_run: bool


def blocks_of(text):
    return [Block(language, code, not mark) for mark, language, code in _BLOCK.findall(text)]


def commands_of(code):
    """Each command of a shell block, as a list of its words."""
    for line in code.splitlines():
        words = shlex.split(line, comments=True)
        yield from (
            list(part) for is_gap, part in itertools.groupby(words, _BETWEEN_COMMANDS.__contains__) if not is_gap
        )


def released_pages():
    """The code of each page of release 0.1's manual."""
    _, *sections = (CHECKOUT / "tests/frozen/manual-0.1.md").read_text("utf-8").split("\n## ")
    return dict(section.split("\n", 1) for section in sections)


def all_pages():
    current = {page.relative_to(CHECKOUT).as_posix(): page.read_text("utf-8") for page in PAGES}
    return current | {f"0.1-{name}": text for name, text in released_pages().items()}
