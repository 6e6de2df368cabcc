"""Downloads from a server of the test's own, on loopback."""

import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from click.testing import CliRunner
from full_disk import room_for

from spikewake.cli import main
from spikewake.data.downloads.collections import COLLECTIONS, Archive, Collection

TAKE = np.random.default_rng(0).bytes(400_000)


def archive_of(name="./yes/a.wav", link=None, kind=tarfile.SYMTYPE):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        if link:
            member.type, member.linkname = kind, link
        else:
            member.size = len(TAKE)
        archive.addfile(member, io.BytesIO(TAKE))
    return file.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.starts.append(start := int(self.headers["Range"].removeprefix("bytes=").rstrip("-")))
        start *= site.has_ranges
        self.send_response(site.status or (416 if start >= len(site.data) else 206 if site.has_ranges else 200))
        self.send_header("Content-Length", str(max(0, len(site.data) - start)))
        self.end_headers()
        self.wfile.write(site.data[start : site.breaks_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.starts, server.has_ranges, server.status, server.breaks_at = [], True, None, None

        def publish(data):
            url = f"http://127.0.0.1:{server.server_port}/a.tar.gz"
            monkeypatch.setitem(
                COLLECTIONS, "speech-commands", Collection("", [Archive(url, hashlib.sha256(data).hexdigest())])
            )
            server.data = data

        server.publish = publish
        publish(archive_of())
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def download(*options):
    runner = CliRunner(env={"OPENBLAS_NUM_THREADS": None}, catch_exceptions=False)
    return runner.invoke(main, ["data", "download", "speech-commands", *options])


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if not path.is_dir()}


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_broken_download_resumes(site, tmp_path, has_ranges):
    site.breaks_at, site.has_ranges = 300_000, has_ranges
    broken = download()
    assert (broken.exit_code, "resumes" in broken.stderr) == (1, True)
    assert not (tmp_path / "speech-commands").exists()
    site.breaks_at = None
    assert download().exit_code == 0
    assert 200_000 < site.starts[1] <= 300_000
    assert files_in(tmp_path) == {"speech-commands/yes/a.wav": TAKE}


def test_an_archive_that_arrived_whole_is_only_unpacked(site, tmp_path):
    (tmp_path / f"speech-commands.{COLLECTIONS['speech-commands'].archives[0].sha256[:8]}.partial").write_bytes(
        site.data
    )
    assert download().exit_code == 0
    assert files_in(tmp_path) == {"speech-commands/yes/a.wav": TAKE}


def test_other_bytes_are_refused_and_not_resumed(site, tmp_path):
    site.data = archive_of("other.wav")
    result = download()
    assert (result.exit_code, "wrong checksum" in result.stderr, files_in(tmp_path)) == (1, True, {})


def test_a_login_page_does_not_cost_what_has_arrived(site, tmp_path):
    site.breaks_at = 300_000
    download()
    held, site.has_ranges, site.data = files_in(tmp_path), False, b"<html>"
    assert (download().exit_code, files_in(tmp_path)) == (1, held)


def test_a_missing_archive_is_named(site, tmp_path):
    site.status = 404
    result = download()
    assert (result.exit_code, "404" in result.stderr, files_in(tmp_path)) == (1, True, {})


@pytest.mark.parametrize(
    "member",
    [
        {"name": "../outside.wav"},
        {"name": "{}/outside.wav"},
        {"link": "../../outside.wav"},
        {"link": "../outside.wav", "kind": tarfile.LNKTYPE},
        {"link": "-", "kind": tarfile.FIFOTYPE},
    ],
)
def test_nothing_is_unpacked_outside_the_folder(site, tmp_path, member):
    member = member | {"name": member.get("name", "yes/a.wav").format(tmp_path)}
    site.publish(archive_of(**member))
    result = download()
    assert (result.exit_code, "cannot unpack" in result.stderr) == (1, True)
    assert [path.suffix for path in tmp_path.iterdir()] == [".partial"]


def test_a_folder_with_files_is_left_alone(site, tmp_path):
    (tmp_path / "speech-commands").mkdir()
    (tmp_path / "speech-commands" / "mine.wav").write_bytes(b"mine")
    assert download().exit_code == 1
    assert (files_in(tmp_path), site.starts) == ({"speech-commands/mine.wav": b"mine"}, [])


def test_each_of_several_archives_is_fetched_once_and_from_the_mirror(site, tmp_path, monkeypatch):
    [(url, sha256, _)] = COLLECTIONS["speech-commands"].archives
    parts = [Archive("unused/a.tar.gz", sha256, name) for name in ("one", "two")]
    for archives in (parts[:1], parts):
        monkeypatch.setitem(COLLECTIONS, "speech-commands", Collection("", archives))
        assert download("--url", url.removesuffix("a.tar.gz")).exit_code == 0
    assert files_in(tmp_path / "speech-commands") == {"one/yes/a.wav": TAKE, "two/yes/a.wav": TAKE}
    assert len(site.starts) == 2


def test_a_full_disk_is_named_and_what_a_killed_run_unpacked_is_cleared(site, tmp_path):
    with room_for(100_000):
        assert download().stderr.endswith(".partial: File too large\n")
    [archive] = tmp_path.iterdir()
    (half := tmp_path / f"{archive.name}.files").mkdir()
    (half / "half.wav").touch()
    assert download().exit_code == 0
    assert files_in(tmp_path) == {"speech-commands/yes/a.wav": TAKE}
