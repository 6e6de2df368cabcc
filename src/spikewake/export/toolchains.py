"""The single-file export, packaged for an embedded toolchain, with an example that listens to a microphone."""

import string
from collections.abc import Mapping, Sequence
from pathlib import Path

from spikewake.export.c import notices, single_file
from spikewake.model import Model

TEMPLATES = Path(__file__).with_name("toolchain_templates")


class _ToolchainTemplate(string.Template):
    delimiter = "@"  # CMake has its own use for the dollar


def toolchain_files(models: Sequence[Model], toolchain: str, name: str = "wake") -> dict[str, bytes]:
    """The package's files by their paths. `toolchain` is a folder of TEMPLATES, and `name` starts the C names."""
    sources = {f"src/{path}": text for path, text in single_file(models, name).items()}
    names = {"name": name, "NAME": name.upper()}
    shared = {Path(path).stem: text.rstrip() for path, text in _filled(TEMPLATES / "common", names).items()}
    files = sources | notices(models) | _filled(TEMPLATES / toolchain, names | shared)
    return {path: text.encode() for path, text in files.items()}


def _filled(folder: Path, values: Mapping[str, str]) -> dict[str, str]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {
        x.relative_to(folder).as_posix(): _ToolchainTemplate(x.read_text("utf-8")).substitute(values) for x in paths
    }
