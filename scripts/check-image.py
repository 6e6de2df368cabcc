# /// script
# dependencies = ["dockerfile-parse>=2", "wyoming>=1.11"]
# ///
"""Runs the Dockerfile's own commands with no container engine, in fresh Debian roots, and then its service.

It takes minutes, so run it before a release: as root, with mmdebstrap, by `uv run scripts/check-image.py`.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from dockerfile_parse import DockerfileParser

CHECKOUT = Path(__file__).resolve().parents[1]
SUITES = {"debian:13-slim": "trixie"}
CLEAN = ["env", "-i", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]
# What an engine gives each container. The mounts end with the command.
MOUNTS = 'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"; exec "$@"'


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True)


@dataclass
class Stage:
    root: Path
    folder: str = "/"

    def command(self, *words: str) -> list[str]:
        chroot = ["chroot", str(self.root), "env", f"--chdir={self.folder}"]
        return ["unshare", "--mount", "sh", "-ec", MOUNTS, str(self.root), *CLEAN, *chroot, *words]

    def path(self, path: str) -> Path:
        return self.root / os.path.join(self.folder, path).lstrip("/")  # noqa: PTH118


def base(image: str, work: Path) -> Path:
    """As small as the image. It trusts the certificates that this machine trusts, for pip behind a proxy."""
    if not (root := work / SUITES[image]).exists():
        run("mmdebstrap", "--quiet", "--variant=apt", SUITES[image], root)
        run("cp", "/etc/hosts", "/etc/ssl/certs/ca-certificates.crt", root / "etc")
        (root / "etc/pip.conf").write_text("[global]\ncert = /etc/ca-certificates.crt\n")
    return root


def build(context: Path, work: Path) -> tuple[Stage, list[str]]:
    stages: dict[str, Stage] = {}
    for step in DockerfileParser(str(context)).structure:
        value = step["value"]
        match step["instruction"]:
            case "FROM":
                image, _, name = value.partition(" AS ")
                stage = stages[name] = Stage(work / f"stage-{name}")
                run("cp", "--archive", base(image, work), stage.root)
            case "RUN":
                run(*stage.command("sh", "-c", value))
            case "WORKDIR":
                stage.folder = value
                stage.path(".").mkdir(parents=True, exist_ok=True)
            case "COPY":
                *sources, target = shlex.split(value)
                origin = stages[found[1]].root if (found := re.match(r"--from=(\S+)", value)) else context
                for source in (origin / name.lstrip("/") for name in sources[bool(found) :]):
                    run("cp", "--archive", *["--no-target-directory"] * source.is_dir(), source, stage.path(target))
            case "ENTRYPOINT":
                entry = json.loads(value)
            case "COMMENT" | "EXPOSE":
                pass
            case other:
                sys.exit(f"{other} is not understood here")
    return stage, entry


with tempfile.TemporaryDirectory() as name:
    work = Path(name)
    run("git", "clone", "--quiet", CHECKOUT, work / "context")
    image, entry = build(work / "context", work)
    assert subprocess.run(image.command("sh", "-c", "command -v cc gcc")).returncode, "it holds a compiler"
    run("install", "-m644", CHECKOUT / "src/spikewake/models/alexa.model", image.path("/models/mine.model"))
    # The service listens on every address, so it gets a network with none but its loopback.
    alone = ["unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
    check = [sys.executable, CHECKOUT / "scripts/check-serving.py", CHECKOUT / "examples/alexa.wav", "mine"]
    run(*alone, *check, *image.command(*entry, "--web"))
    assert image.path("/data/spikewake/serve/sounds").stat().st_uid == 10400, "the service ran as another user"
    run("du", "--summarize", "--human-readable", image.root)
