"""Fixtures that every folder of tests can use."""

import os
import signal
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
# Before PyTorch loads. Another number of threads trains other weights, and on a busy machine takes far longer.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def _signals_are_heard():
    """A background job ignores Ctrl-C, and one under nohup a hang-up. The commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(scope="session", autouse=True)
def _no_default_negatives(tmp_path_factory):
    """Or training would find those that this user has downloaded."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def missing():
    """Call it with what a test needs and this machine lacks. It skips the test, or fails it if SPIKEWAKE_STRICT=1."""
    return pytest.fail if os.environ.get("SPIKEWAKE_STRICT") == "1" else pytest.skip


@pytest.fixture(scope="session")
def sample_corpus(missing):
    """A small cut of real recordings, kept beside the checkout."""
    folder = CHECKOUT.parent / "shared" / "corpus" / "sample"
    if not folder.is_dir():
        missing(f"the sample audio is not in {folder}")
    return folder


@pytest.fixture
def tones(monkeypatch):
    """Typed words get the trunk that hears tones."""
    from tone_speech import tone_trunk

    monkeypatch.setattr("spikewake.model.typed.typed_trunk", lambda size: tone_trunk())
    monkeypatch.setattr("spikewake.model.typed.WEAK", 3.0)  # on the scale of its own strengths
    monkeypatch.setattr("spikewake.model.typed.USELESS", 1.0)
