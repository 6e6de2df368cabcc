"""The guides work as they are written, and so does the manual of release 0.1."""

import re
from pathlib import Path

import numpy as np
import pytest
from conftest import CHECKOUT

from docs.pages import GUIDES, blocks_of, released_pages
from spikewake import Model

# What the snippets leave to the reader.
AUDIO = {"samples": np.zeros(4800, np.int16), "chunks": [np.zeros((4800, 2), np.int16)]}


def with_code_to_run(pages):
    runs = {name: text for name, text in pages.items() if any(block.is_run for block in blocks_of(text))}
    return pytest.mark.parametrize("text", runs.values(), ids=runs)


@with_code_to_run({page.stem: page.read_text("utf-8") for page in GUIDES})
def test_a_guide_runs(follow, text):
    if "marble.model --force" in text:  # it goes on from the first guide
        Model.load("alexa-small").save(Path("marble.model"))
    follow(text)


@with_code_to_run(released_pages())
def test_a_page_of_release_0_1_runs(follow, text):
    follow(text, **AUDIO)


@pytest.mark.parametrize("page", ["README.md", "docs/reference/runtime.md"])
def test_the_programs_of_other_pages_run(follow, page):
    follow(re.sub("(?m)^```sh$", "```text", (CHECKOUT / page).read_text("utf-8")), **AUDIO)
