"""Builds the C runtime outside Python."""

import subprocess
from pathlib import Path

RUNTIME = Path(__file__).resolve().parents[2] / "runtime"
SOURCES = sorted(RUNTIME.glob("*.c"))
STRICT = "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"
PORT = RUNTIME.with_name("integrations") / "cortex-m4"
CORTEX_M4 = "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=soft"
BOARD = "--specs=rdimon.specs", "-T", PORT / "board.ld", PORT / "startup.c"


def output_of(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def compile_objects(folder, compiler, *flags):
    output_of(compiler, *STRICT, *flags, "-c", *SOURCES, cwd=folder)
    return sorted(folder.glob("*.o"))


def build_driver(folder, compiler, *flags):
    driver = folder / "driver"
    output_of(compiler, *STRICT, *flags, "-I", RUNTIME, Path(__file__).with_name("driver.c"), *SOURCES, "-o", driver)
    return driver


def run_on_board(qemu, program, arguments, folder):
    """The board reads its files from `folder`."""
    command = qemu, "-M", "mps2-an386", "-nographic", "-semihosting", "-kernel", program, "-append", arguments
    return subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False, timeout=120)
