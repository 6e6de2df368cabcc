"""The command, and the policy that keeps audio in the page."""

from dataclasses import replace

from beeps import beep_model
from click.testing import CliRunner
from evaluate.folders import second_microphone_model

from spikewake.cli import main
from spikewake.export.web import web_files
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


def test_it_writes_its_files_and_replaces_them_only_by_force(tmp_path):
    out = tmp_path / "site"
    assert str(out / "index.html") in export("alexa", "--out", out).stdout
    refused = export("commands", "--out", out)
    assert (refused.exit_code, "--force" in refused.stderr) == (1, True)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == web_files({"alexa": Model.load("alexa-small")})
    assert export("commands", "--out", out, "--force").exit_code == 0
    assert (out / "index.html").read_bytes() == web_files({"commands": Model.load("commands")})["index.html"]


def test_the_large_model_is_had_by_asking_and_its_page_s_size_is_said(tmp_path):
    page = web_files({"alexa": Model.load("alexa-large")})["index.html"]
    size = f"{round(len(page) / 1000):,} kB"
    assert f"--size large it hears more, and the page has {size}" in export("alexa", "--out", tmp_path / "a").stdout
    assert export("alexa", "--size", "large", "--out", tmp_path / "b").stdout.count(size) == 1
    assert (tmp_path / "b" / "index.html").read_bytes() == page


def test_a_file_that_is_no_model_writes_nothing(tmp_path):
    result = export(EXAMPLE, "--out", tmp_path / "site")
    assert (result.exit_code, "is not a spikewake model" in result.stderr) == (1, True)
    assert not any(tmp_path.iterdir())


def test_models_that_cannot_go_together_write_nothing(tmp_path):
    model = beep_model()
    second_microphone_model().save(tmp_path / "two.model")
    replace(model, card=replace(model.card, whole_clips=True)).save(tmp_path / "clips.model")
    model.save(tmp_path / "alexa.model")
    for name, reason in ("two", "one microphone and for two"), ("clips", "whole clips"), ("alexa", "are named 'alexa'"):
        result = export("alexa", tmp_path / f"{name}.model", "--out", tmp_path / "site")
        assert (result.exit_code > 0, reason in result.stderr, (tmp_path / "site").exists()) == (True, True, False)


def test_a_shared_trunk_is_in_the_module_once():
    models = {name: Model.load(name, "small") for name in ("alexa", "computer", "jarvis", "smart-mirror")}
    one, four = (len(web_files(some)["spikewake.js"]) for some in ({"alexa": models["alexa"]}, models))
    assert four - one < len(models["alexa"].to_bytes())


def test_visitors_get_neither_the_models_folder_nor_its_recipe(tmp_path):
    model = beep_model()
    (tmp_path / "private").mkdir()
    card = replace(model.card, recipe={"positives": "private"}, sketches=["private"])
    replace(model, card=card).save(tmp_path / "private" / "beep.model")
    export(tmp_path / "private" / "beep.model", "--out", tmp_path / "site")
    assert (tmp_path / "site" / "spikewake.js").read_bytes() == web_files({"beep": model})["spikewake.js"]


def test_the_threshold_reaches_the_page(tab, tmp_path):
    export("alexa", "--out", tmp_path, "--threshold", 1 - 1e-15)
    tab.goto((tmp_path / "index.html").as_uri())
    tab.wait_for_selector("#listen:enabled")
    drop(tab, EXAMPLE.read_bytes())
    assert (heard(tab), tab.inner_text("#status")) == ([], "sound.wav: no detections.")
    assert tab.inner_text("#sensitivity :checked") == "As exported"
    export("alexa", "--out", tmp_path, "--threshold", "high", "--force")
    tab.reload()
    tab.wait_for_selector("#listen:enabled")
    assert tab.input_value("#sensitivity") == "high"


def test_the_browser_refuses_a_request_even_to_the_pages_own_server(tab, server, tmp_path):
    (tmp_path / "index.html").write_bytes(web_files({"beep": beep_model()})["index.html"])
    tab.goto(server.address)
    assert tab.evaluate(SEND, server.address + "sound") == ["connect-src", "img-src", "media-src", "script-src-elem"]
    assert server.requests == ["GET / HTTP/1.1"]
