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


def test_the_same_tools_build_the_same_bytes_without_a_warning(missing, capfd):
    if not (shutil.which("clang") and shutil.which("wasm-ld")):
        missing("clang and lld are not installed")
    if (tools := script["stamp_of"](SHIPPED)["tools"]) != script["tool_versions"]():
        pytest.skip(f"only {tools} would give the same bytes")
    assert script["build"]() == SHIPPED, STALE
    assert not capfd.readouterr().err
