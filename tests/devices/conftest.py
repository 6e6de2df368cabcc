import os
import shlex
import shutil
import sys
from functools import partial

import numpy as np
import pytest
from conftest import CHECKOUT
from runtime.compiling import output_of
from runtime.conftest import tool

from devices.esphome_runs import PROGRAMS, run_esphome
from spikewake.audio import read_blocks

__all__ = ["tool"]


def samples_of(path):
    return np.concatenate([block[0] for block in read_blocks(path)])


@pytest.fixture(scope="session")
def example():
    """It says "alexa" once, and ends in a second of silence."""
    return np.concatenate([samples_of(CHECKOUT / "examples" / "alexa.wav"), np.zeros(16000, np.int16)])


def in_a_row(paths):
    """Over a quiet room's hiss."""
    sound = np.concatenate([x for path in paths for x in (samples_of(path), np.zeros(8000))])
    return np.clip(sound + np.random.default_rng(0).normal(0, 10, len(sound)), -32768, 32767).astype(np.int16)


@pytest.fixture(scope="session")
def takes(sample_corpus):
    """Real takes of the four words in turn."""
    folders = [sorted(folder.glob("*/*.*"))[:4] for folder in sorted(sample_corpus.glob("wake/*/"))]
    return in_a_row(path for paths in zip(*folders, strict=True) for path in paths)


@pytest.fixture(scope="session")
def stops(sample_corpus):
    return in_a_row(sorted(sample_corpus.glob("speech-commands/stop/*"))[:8])


@pytest.fixture(scope="session")
def esphome(missing):
    if not (PROGRAMS / "esphome").is_file():
        missing(f"ESPHome is not installed in {PROGRAMS.parent}, and SPIKEWAKE_ESPHOME names no other environment")
    return run_esphome


@pytest.fixture(scope="session")
def with_command(esphome, tmp_path_factory):
    """ESPHome, with the spikewake command on its PATH."""
    command = tmp_path_factory.mktemp("bin") / "spikewake"
    python = shlex.join(["env", f"PYTHONPATH={os.environ.get('PYTHONPATH', '')}", sys.executable])
    command.write_text(f'#!/bin/sh\nexec {python} -m spikewake "$@"\n')
    command.chmod(0o755)
    return partial(esphome, PATH=os.pathsep.join([str(command.parent), *os.get_exec_path()]))


@pytest.fixture(scope="session")
def address(tool, tmp_path_factory):
    """A repository with only the parts that the component may need."""
    clone = tmp_path_factory.mktemp("repository")
    parts = [f"src/spikewake/{name}" for name in ("model", "models", "trunks")]
    for part in "integrations/esphome", "runtime", *parts:
        shutil.copytree(CHECKOUT / part, clone / part)
    git = tool("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "all"]:
        output_of(*git, *command, cwd=clone)
    return clone.as_uri()
