"""What the compiled runtime needs from its surroundings, and which instructions it holds."""

import platform
import re

import pytest

from .compiling import RUNTIME, compile_objects, output_of

# A compiler may call these even in freestanding code. On a Cortex-M4, float arithmetic would add __aeabi_f* or d*.
ALLOWED = re.compile(r"sw_\w+|(__aeabi_)?mem(cpy|move|set|clr)\d?|__cpu_(model|features2)|_GLOBAL_OFFSET_TABLE_")
CORTEX_M4 = "--target=thumbv7em-none-eabi", "-mcpu=cortex-m4", "-mfloat-abi=soft"

# Each stage must hold its mark as a vector instruction, or its vector path was not compiled in.
MARKS = {
    "sleep": {"x86_64": "vpmaddwd", "aarch64": "smlal2"},
    "spectrum": {"x86_64": "vpmulhrsw", "aarch64": "sqrdmulh"},
    "fft": {"x86_64": "vpmaddwd", "aarch64": "smull2"},
    "floor": {"x86_64": "vpmaxsw", "aarch64": "smax"},
    "encoder": {"x86_64": "vpcmpgtw|vpminsw", "aarch64": "cmge"},
    "synapses": {"x86_64": "vpmaddubsw", "aarch64": "smlal2"},
    "layer": {"x86_64": "vpmaddwd", "aarch64": "smlal2"},
}
REGISTER = {"x86_64": r"%[xy]mm\d", "aarch64": r"\bv\d+\.(8h|4s)"}


def symbols(tool, objects):
    """(kind, name) for every symbol, where nm's kind U is undefined and B, C or D is writable."""
    lines = output_of(tool("nm"), "--portability", *objects).decode().splitlines()
    return {(line.split()[1], line.split()[0]) for line in lines if not line.endswith(":")}


@pytest.mark.parametrize("command", [("gcc",), ("clang",), ("clang", *CORTEX_M4)], ids=["gcc", "clang", "cortex-m4"])
def test_freestanding_with_no_heap_stdio_float_or_globals(command, tool, tmp_path):
    objects = compile_objects(tmp_path, tool(command[0]), *command[1:], "-O2", "-ffreestanding", "-fno-stack-protector")
    found = symbols(tool, objects)
    assert ("T", "sw_process") in found
    assert [name for kind, name in found if kind == "U" and not ALLOWED.fullmatch(name)] == []
    assert [name for kind, name in found if kind in "bBCdD"] == []
    assert [name for kind, name in found if kind == "T" and not name.startswith("sw_")] == []


def test_the_header_links_from_cpp(tool, tmp_path):
    (tmp_path / "main.cpp").write_text(
        '#include "spikewake.h"\nint main() { sw_model m; return sw_model_load(&m, "RIFF", 4) != SW_NOT_A_MODEL; }\n'
    )
    objects = compile_objects(tmp_path, tool("gcc"), "-O0")
    flags = "-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"
    output_of(tool("g++"), *flags, "-I", RUNTIME, "main.cpp", *objects, "-o", "main", cwd=tmp_path)
    output_of(tmp_path / "main")


@pytest.mark.parametrize("machine", REGISTER)
def test_the_hot_stages_are_vectorised(machine, tool, tmp_path):
    if machine == "x86_64" and platform.machine() != machine:
        pytest.skip("the AVX2 path is only built on x86-64")
    prefix = f"{machine}-linux-gnu-"
    compile_objects(tmp_path, tool(prefix + "gcc"), "-O3")
    for stage, marks in MARKS.items():
        listing = output_of(tool(prefix + "objdump"), "-d", tmp_path / f"{stage}.o").decode()
        assert re.search(rf"\t({marks[machine]})\s.*{REGISTER[machine]}", listing), stage
