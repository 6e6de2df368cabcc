"""The add-on's command, with a stand-in for the Supervisor."""

import asyncio
import json
import os
import queue
import threading
import tomllib
from contextlib import closing
from datetime import timedelta
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml
from aiohttp import web
from assistant import CHECKOUT, offered, run_pipeline
from homeassistant.components.hassio.const import DATA_HASSIO_HOST
from homeassistant.components.hassio.ingress import async_setup_ingress_view
from homeassistant.helpers.service_info.hassio import HassioServiceInfo
from homeassistant.util.dt import utcnow
from pytest_homeassistant_custom_component.common import async_fire_time_changed

START = CHECKOUT / "integrations/home-assistant/start.py"
CONFIG = yaml.safe_load((CHECKOUT / "config.yaml").read_text("utf-8"))
TOKEN = "secret"
INGRESS, PANEL = "172.30.32.2", "/ingress/panel"


def ask_the_page(source, method, path, body=None, headers=()):
    with closing(HTTPConnection("127.0.0.1", CONFIG["ingress_port"], source_address=(source, 0))) as connection:
        connection.request(method, path, body, dict(headers))
        return (response := connection.getresponse()), response.read()


class Supervisor(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith(PANEL):
            return self.forward()
        return self.answer(self.path == "/addons/self/options/config", self.server.options)

    def do_POST(self):
        if self.path.startswith(PANEL):
            return self.forward()
        message = json.loads(self.body())
        if self.answer(self.path == "/discovery" and message["service"] in self.server.services, {"uuid": "1"}):
            self.server.discovered.put(message["config"])
        return None

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        return b"".join(iter(lambda: self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2], b""))

    def forward(self):
        headers = [x for x in self.headers.items() if x[0] not in ("Content-Length", "Transfer-Encoding")]
        response, body = ask_the_page(INGRESS, self.command, self.path.removeprefix(PANEL), self.body(), headers)
        self.send_response_only(response.status)
        for header in response.getheaders():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def answer(self, is_allowed, data):
        is_allowed &= self.headers["Authorization"] == f"Bearer {TOKEN}"
        self.send_response(200 if is_allowed else 403)
        self.end_headers()
        self.wfile.write(json.dumps({"result": "ok", "data": data} if is_allowed else {"result": "error"}).encode())
        return is_allowed


@pytest.fixture
def supervisor(socket_enabled):
    """In this test's own namespaces, the host `supervisor` is the loopback address."""
    with ThreadingHTTPServer(("127.0.0.1", 80), Supervisor) as server:
        server.options, server.services, server.discovered = CONFIG["options"], CONFIG["discovery"], queue.Queue()
        (thread := threading.Thread(target=server.serve_forever, args=[0.02])).start()
        yield server
        server.shutdown()
        thread.join()


async def accept(hass, supervisor):
    found = HassioServiceInfo(config=supervisor.discovered.get(timeout=30), name=CONFIG["name"], slug="x", uuid="1")
    form = await hass.config_entries.flow.async_init("wyoming", context={"source": "hassio"}, data=found)
    await hass.config_entries.flow.async_configure(form["flow_id"], {})
    await hass.async_block_till_done()


async def test_a_word_that_is_typed_in_its_panel_is_listed_and_wakes(
    hass, transcriber, supervisor, start, aiohttp_server
):
    """Chromium reaches the panel through Home Assistant's own ingress, in a frame, as its front end shows it."""

    async def front_end(_request):
        return web.Response(text=f'<iframe src="/api/hassio_{PANEL[1:]}/" height=700>', content_type="text/html")

    start(START, SUPERVISOR_TOKEN=TOKEN)
    await accept(hass, supervisor)
    assert "typed-alexa" not in await offered(hass)
    hass.data[DATA_HASSIO_HOST] = "127.0.0.1"
    async_setup_ingress_view(hass)
    hass.http.app.router.add_get("/front-end", front_end)
    url = (await aiohttp_server(hass.http.app)).make_url("/front-end")
    owner = os.environ["SPIKEWAKE_PYTHON"], Path(__file__).with_name("owner.py"), str(url), "alexa"
    assert await (await asyncio.create_subprocess_exec(*owner)).wait() == 0
    async_fire_time_changed(hass, utcnow() + timedelta(minutes=1))
    await hass.async_block_till_done(wait_background_tasks=True)
    assert (await offered(hass))["typed-alexa"].name == "alexa (typed)"
    events = await run_pipeline(hass, "typed-alexa")
    assert events["wake_word-end"]["wake_word_output"]["wake_word_id"] == "typed-alexa"
    assert events["stt-end"] == {"stt_output": {"text": "turn on the lights"}}


def test_its_page_answers_only_the_ingress(supervisor, start):
    start(START, SUPERVISOR_TOKEN=TOKEN)
    headers = {"X-Spikewake": "1", "X-Forwarded-For": INGRESS}
    for request in ("GET", "/", None), ("POST", "/api/state", "{}"):
        assert [ask_the_page(source, *request, headers)[0].status for source in (INGRESS, "127.0.0.1")] == [200, 403]
    assert ask_the_page(INGRESS, "POST", "/api/state", "{}")[0].status == 403


async def test_home_assistant_discovers_it_and_wakes(hass, transcriber, supervisor, start):
    process = start(START, SUPERVISOR_TOKEN=TOKEN)
    await accept(hass, supervisor)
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
