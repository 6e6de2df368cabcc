"""The add-on's command, with a stand-in for the Supervisor."""

import json
import queue
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from assistant import CHECKOUT, run_pipeline
from homeassistant.helpers.service_info.hassio import HassioServiceInfo

START = CHECKOUT / "integrations/home-assistant/start.py"
CONFIG = yaml.safe_load((CHECKOUT / "config.yaml").read_text("utf-8"))
TOKEN = "secret"


class Supervisor(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(self.path == "/addons/self/options/config", self.server.options)

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.answer(self.path == "/discovery" and message["service"] in self.server.services, {"uuid": "1"}):
            self.server.discovered.put(message["config"])

    def answer(self, is_allowed, data):
        is_allowed &= self.headers["Authorization"] == f"Bearer {TOKEN}"
        self.send_response(200 if is_allowed else 403)
        self.end_headers()
        self.wfile.write(json.dumps({"result": "ok", "data": data} if is_allowed else {"result": "error"}).encode())
        return is_allowed


@pytest.fixture
def supervisor(socket_enabled):
    """In this test's own namespaces, the host `supervisor` is the loopback address."""
    with HTTPServer(("127.0.0.1", 80), Supervisor) as server:
        server.options, server.services, server.discovered = CONFIG["options"], CONFIG["discovery"], queue.Queue()
        (thread := threading.Thread(target=server.serve_forever, args=[0.02])).start()
        yield server
        server.shutdown()
        thread.join()


async def test_home_assistant_discovers_it_and_wakes(hass, transcriber, supervisor, start):
    process = start(START, SUPERVISOR_TOKEN=TOKEN)
    found = HassioServiceInfo(config=supervisor.discovered.get(timeout=30), name=CONFIG["name"], slug="x", uuid="1")
    form = await hass.config_entries.flow.async_init("wyoming", context={"source": "hassio"}, data=found)
    await hass.config_entries.flow.async_configure(form["flow_id"], {})
    await hass.async_block_till_done()
    assert "stt-end" in await run_pipeline(hass, "alexa")
    process.terminate()
    assert process.wait(30) == 0


def test_its_option_is_the_threshold(supervisor, start):
    supervisor.options = CONFIG["options"] | {"sensitivity": "loud"}
    assert "loud is not low, medium, high" in start(START, SUPERVISOR_TOKEN=TOKEN).last_line
    supervisor.options = CONFIG["options"] | {"size": "small"}
    assert "alexa, alexa-large, " in start(START, SUPERVISOR_TOKEN=TOKEN).last_line


def test_its_phrases_are_offered_beside_the_shipped_words(supervisor, start):
    supervisor.options = CONFIG["options"] | {"phrases": ["hey marvellous marble"]}
    offered = start(START, SUPERVISOR_TOKEN=TOKEN).last_line
    assert "alexa, " in offered and "typed-hey-marvellous-marble" in offered


def test_it_does_not_start_without_its_options(supervisor, start):
    process = start(START, SUPERVISOR_TOKEN="wrong")
    assert (process.wait(30), process.last_line.endswith("it answered 403 Forbidden")) == (1, True)


def test_it_serves_on_when_its_announcement_is_refused(supervisor, start):
    supervisor.services = []
    process = start(START, SUPERVISOR_TOKEN=TOKEN)
    assert "yourself, with the host 127.0.0.1 and the port 10400" in process.stderr.readline()
    assert process.poll() is None


def test_its_version_is_the_packages_so_that_an_update_is_offered():
    assert CONFIG["version"] == tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
