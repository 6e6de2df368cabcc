"""The command, and the policy that keeps audio in the page."""

from beeps import beep_model
from click.testing import CliRunner

from spikewake.cli import main
from spikewake.export.web import web_page
from spikewake.model import Model

from .pages import EXAMPLE, drop, heard

SEND = """address => Promise.all(Object.entries({
    "connect-src": () => fetch(address, { method: "POST", body: "sound" }).catch(() => {}),
    "img-src": () => { new Image().src = address; },
    "media-src": () => new Audio(address),
    "script-src-elem": () => import(address).catch(() => {}),
}).map(([directive, send]) => new Promise(resolve => {
    addEventListener("securitypolicyviolation", event => event.effectiveDirective === directive && resolve(directive));
    setTimeout(resolve, 30000);
    send();
})))"""


def export(*arguments):
    return CliRunner(env={"OPENBLAS_NUM_THREADS": None}).invoke(main, ["export", "web", *map(str, arguments)])


def test_it_writes_one_file_and_replaces_it_only_by_force(tmp_path):
    out = tmp_path / "site"
    assert str(out / "index.html") in export("alexa", "--out", out).stdout
    refused = export("commands", "--out", out)
    assert (refused.exit_code, "--force" in refused.stderr) == (1, True)
    assert [path.read_text("utf-8") for path in out.iterdir()] == [web_page(Model.load("alexa"))]
    assert export("commands", "--out", out, "--force").exit_code == 0
    assert (out / "index.html").read_text("utf-8") == web_page(Model.load("commands"))


def test_a_file_that_is_no_model_writes_nothing(tmp_path):
    result = export(EXAMPLE, "--out", tmp_path / "site")
    assert (result.exit_code, "is not a spikewake model" in result.stderr) == (1, True)
    assert not any(tmp_path.iterdir())


def test_the_threshold_reaches_the_page(tab, tmp_path):
    export("alexa", "--out", tmp_path, "--threshold", 1 - 1e-15)
    tab.goto((tmp_path / "index.html").as_uri())
    tab.wait_for_selector("#listen:enabled")
    drop(tab, EXAMPLE.read_bytes())
    assert (heard(tab), tab.inner_text("#status")) == ([], "sound.wav: no detections.")


def test_the_browser_refuses_a_request_even_to_the_pages_own_server(tab, server, tmp_path):
    (tmp_path / "index.html").write_text(web_page(beep_model()), "utf-8")
    tab.goto(server.address)
    assert tab.evaluate(SEND, server.address + "sound") == ["connect-src", "img-src", "media-src", "script-src-elem"]
    assert server.requests == ["GET / HTTP/1.1"]
