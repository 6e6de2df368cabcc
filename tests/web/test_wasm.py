"""The WebAssembly in the package is what the C source compiles to."""

import runpy
import shutil

import pytest

from .pages import CHECKOUT

script = runpy.run_path(str(CHECKOUT / "scripts" / "build-wasm"))
SHIPPED = script["SHIPPED"].read_bytes()
STALE = "runtime.wasm does not match the C source: run scripts/build-wasm, and commit the result"


def test_it_was_built_from_these_sources():
    assert script["stamp_of"](SHIPPED)["sources"] == script["sources_digest"](), STALE


def test_the_same_tools_build_the_same_bytes(missing):
    if not (shutil.which("clang") and shutil.which("wasm-ld")):
        missing("clang and lld are not installed")
    rebuilt, tools = script["build"](), script["stamp_of"](SHIPPED)["tools"]
    if script["stamp_of"](rebuilt)["tools"] != tools:
        pytest.skip(f"the source compiles here, but only {tools} would give the same bytes")
    assert rebuilt == SHIPPED, STALE
