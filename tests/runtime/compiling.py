"""Builds the C runtime outside Python."""

import subprocess
from pathlib import Path

RUNTIME = Path(__file__).resolve().parents[2] / "runtime"
SOURCES = sorted(RUNTIME.glob("*.c"))
STRICT = "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"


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
