import hashlib
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from spikewake.synthesis import hub, kokoro


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A model hub on loopback. It serves `root` as every repository, and lists the names that it was `asked` for."""
    site = SimpleNamespace(root=tmp_path / "site", asked=[])
    site.root.mkdir()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = site.root / unquote(self.path).partition("/resolve/main/")[2]
            site.asked.append(file.name)
            content = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", len(content))
            self.send_header("ETag", hashlib.sha1(content).hexdigest())
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv(kokoro.FOLDER_VARIABLE, raising=False)
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(hub, "hf_hub_download", partial(hub.hf_hub_download, endpoint=endpoint))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield site
        server.shutdown()
