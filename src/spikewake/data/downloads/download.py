"""A checksummed archive from the network to a folder, which appears whole or not at all."""

import hashlib
import os
import shutil
import tarfile
from contextlib import ExitStack
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO

import requests

from spikewake.data.downloads.collections import Collection
from spikewake.errors import DownloadError
from spikewake.files import errors_naming
from spikewake.files.locks import locked
from spikewake.progress import count, counted

TIMEOUT_S = 60
CHUNK_BYTES = 1 << 16


def _receive(url: str, archive: BinaryIO) -> None:
    """Appends what the archive still lacks."""
    held = archive.seek(0, os.SEEK_END)
    headers = {"Range": f"bytes={held}-", "Accept-Encoding": "identity"}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_S) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # nothing is left, and the checksum will tell if that is so
        response.raise_for_status()
        coming = int(length) if (length := response.headers.get("Content-Length", "")).isdecimal() else 0
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            if coming < held:  # such as a network's login page
                raise DownloadError(f"{url} sent something other than the archive. The same command resumes")
            held = archive.truncate(0)
        total = held + coming if coming else 0
        for chunk in response.iter_content(CHUNK_BYTES):
            held += archive.write(chunk)
            count("downloading", held // 10**6, total // 10**6, f"{held // 10**6} MB")


def _complete(url: str, sha256: str, path: Path) -> None:
    try:
        with path.open("a+b") as archive:
            _receive(url, archive)
            archive.seek(0)
            digest = hashlib.file_digest(archive, "sha256").hexdigest()
    except requests.RequestException as fault:
        if not path.stat().st_size:
            path.unlink()
        raise DownloadError(f"cannot download {url}: {fault}. The same command resumes") from None
    if digest != sha256:
        path.unlink()
        raise DownloadError(f"what came from {url} has the wrong checksum, and was deleted; try again")


def _extract(files: tarfile.TarFile, entry: tarfile.TarInfo, folder: Path) -> None:
    """Makes only folders and plain files, with no owner or mode. Debian 12's Python lacks tarfile's own filters."""
    path = (folder / entry.name).resolve()
    if not path.is_relative_to(folder) or not (entry.isdir() or entry.isfile()):
        raise tarfile.TarError(f"{entry.name!r} is a link or a device, or leads outside the folder")
    (path if entry.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
    if content := files.extractfile(entry):
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)


def _unpack(archive: Path, out: Path) -> None:
    """The archive's lock also guards the folder, so one that is there was left by a killed run."""
    folder = Path(f"{archive}.files")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        with tarfile.open(archive, mode="r|*") as files:
            for entry in counted(files, "unpacking"):
                _extract(files, entry, folder)
        if out.exists():  # it is empty, and Windows renames nothing onto a folder
            out.rmdir()
        folder.rename(out)
    except tarfile.TarError as fault:
        raise DownloadError(f"cannot unpack {archive}: {fault}") from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _fetch(url: str, sha256: str, out: Path) -> None:
    """What has arrived is kept beside `out` until it is unpacked, so a second call resumes."""
    out = out.resolve()
    if out.exists() and (any(out.iterdir()) or os.path.ismount(out) or out == Path.cwd()):
        raise DownloadError(f"{out} is in use; give --out a new folder")
    out.parent.mkdir(parents=True, exist_ok=True)
    path = out.with_name(f"{out.name}.{sha256[:8]}.partial")
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(path.with_suffix(".lock"), patience_s=0))
        except TimeoutError:
            raise DownloadError(f"another download is writing {path}") from None
        with errors_naming(path):
            _complete(url, sha256, path)
            _unpack(path, out)
            path.unlink()


def download(collection: Collection, out: Path, mirror: str | None = None) -> None:
    """Each archive with a subfolder is fetched once. A mirror is the address of a folder that has the archives."""
    for url, sha256, subfolder in collection.archives:
        if not (subfolder and (out / subfolder).is_dir()):
            _fetch(f"{mirror.rstrip('/')}/{url.rpartition('/')[2]}" if mirror else url, sha256, out / subfolder)
