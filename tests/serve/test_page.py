"""What the page asks of the service."""

import http.client
import json
import random
import shutil
import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from beeps import beeps
from wyoming.audio import AudioStop
from wyoming.wake import Detect

from serve.clients import chunks, gist, talk, timestamps, wait_until
from serve.models import deaf_when_low
from serve.pages import ALEXA, OWN, Refused, at_speed, in_base64
from serve.test_catalogue import two_word_model
from spikewake import Detector, Model
from spikewake.audio.wav import wav_bytes
from spikewake.model.typed import is_typed_in
from spikewake.serve.web.actions import ACTIONS

BEEP, BOOP = beeps([0.5], 1.5), beeps([0.5], 1.5, hertz=3000)
TAKES = [at_speed(ALEXA, speed) for speed in (0.97, 1, 1.03)]


def test_a_typed_word_is_offered_at_once_outlives_a_restart_and_can_be_deleted(with_page):
    page = with_page()
    assert page.ask("pronounce", text="alexa")["said"][0] == "uh-l-eh-k-s-uh"
    assert "typed-alexa" not in page.listed()
    assert page.ask("save", text=" alexa ") == {"key": "typed-alexa"}
    assert "typed-alexa" in page.listed() and page.hears("typed-alexa", ALEXA)
    page.kill()
    page = with_page()
    assert page.hears("typed-alexa", ALEXA)
    page.ask("save", text="alexa", say="good morning robot")
    assert not page.hears("typed-alexa", ALEXA)
    page.ask("remove", key="typed-alexa")
    assert "typed-alexa" not in page.listed()


def test_the_download_is_small_and_has_the_words_sound_and_the_phrases_to_ignore(with_page):
    page = with_page()
    page.ask("save", text="robot", say="alexa", ignored=["a lecture hall", "the lexicon"])
    model = Model.from_bytes(page.ask("download", key="typed-robot"))
    made = Model.from_text("robot", say="alexa", ignored=["a lecture hall", "the lexicon"], size="small")
    assert is_typed_in(model, "small") and (model.readout.chains, model.trigger) == (made.readout.chains, made.trigger)
    assert model.card.words == ["robot"]
    assert page.ask("download", key="alexa") == Model.load("alexa-small").to_bytes()


def test_a_switch_and_a_sensitivity_reach_a_running_stream_and_keep_its_clock(with_page, folder):
    deaf_when_low().save(folder / "beep.model")
    page, sound = with_page(), chunks(BEEP, first=None)
    changes = [
        ("switch", {"on": False}),
        ("switch", {"on": True}),
        *(("sensitivity", {"level": x}) for x in ("low", "high")),
    ]
    steps = [x for action, fields in changes for x in (lambda a=action, f=fields: page.ask(a, key="beep", **f), *sound)]
    events = talk(page.uri, Detect(["beep"]), *sound, *steps, AudioStop())
    assert gist(events) == ["beep"] * 3
    assert np.diff(timestamps(events)).tolist() == pytest.approx([3000, 3000], abs=40)


def test_a_word_that_is_off_is_neither_listed_nor_heard_by_another_model(with_page, folder):
    two_word_model().save(folder / "pair.model")
    page = with_page()
    for key in "alexa", "pair:北京":
        page.ask("switch", key=key, on=False)
    assert not {"alexa", "alexa-small", "pair:北京"} & set(page.listed())
    assert set(gist(talk(page.uri, *chunks(ALEXA), AudioStop()))) <= {"beep", "boop", "not-detected"}
    assert (page.hears("pair", BEEP), page.hears("pair", BOOP)) == (True, False)


def test_takes_are_learned_saved_and_forgotten(with_page, tmp_path):
    page = with_page()
    page.ask("save", text="robot", say="AH L IH K S AH")
    before = page.words()["typed-robot"]["said"]
    with pytest.raises(Refused, match='cannot hear "robot" in take 4:'):
        page.ask("learn", key="typed-robot", takes=in_base64([*TAKES, BEEP]))
    page.ask("learn", key="typed-robot", takes=in_base64(TAKES))
    page.kill()
    word = (page := with_page()).words()["typed-robot"]
    assert word["takes"] == 3 and set(word["said"]) > set(before)
    assert len(Model.from_bytes(page.ask("download", key="typed-robot")).readout.chains) == len(word["said"])
    page.ask("forget", key="typed-robot")
    assert page.words()["typed-robot"]["said"] == before
    assert not list(tmp_path.glob("state/sounds/*"))


def test_audio_is_kept_only_when_asked_and_a_mark_lasts_until_it_is_undone(with_page, tmp_path):
    page = with_page()
    assert page.hears("alexa", ALEXA)
    [wake] = page.wakes()
    assert (wake["word"], wake["client"], wake["kept"]) == ("alexa", "127.0.0.1", False)
    assert wake["score"] == Detector().process(ALEXA)[0].score and abs(wake["time"] - time.time()) < 60
    with pytest.raises(Refused, match="no clip"):
        page.ask("mark", id=wake["id"])
    assert not list(tmp_path.rglob("*.wav"))

    page.ask("keep", on=True)
    [event] = talk(page.uri, Detect(["alexa"]), *chunks(ALEXA, first=None))
    wake, end = page.wakes()[0], 16 * event.data["timestamp"]
    assert page.ask("clip", id=wake["id"]) == wav_bytes(ALEXA[None, max(end - 48000, 0) : end])
    page.ask("mark", id=wake["id"])
    page.ask("clear")
    page.kill()

    page = with_page()
    assert gist(talk(page.uri, Detect(["alexa", "alexa-small"]), *chunks(ALEXA[100:] // 2), AudioStop())) == [
        "not-detected"
    ]
    assert [(x["ignored"], x["marked"]) for x in page.wakes()] == [(True, False), (True, False), (False, True)]
    assert page.hears("alexa", TAKES[0])
    page.ask("undo", id=wake["id"])
    assert page.hears("alexa", ALEXA)
    for each in page.wakes():
        page.ask("delete", id=each["id"])
    assert not list(tmp_path.rglob("*.wav"))


def test_keep_needs_no_page_and_the_page_is_off_unless_asked_for(launch, folder, tmp_path):
    running = launch(f"--models={folder}", f"--keep={tmp_path / 'clips'}")
    assert running.hears("beep", BEEP)
    wait_until(lambda: list(tmp_path.glob("clips/beep_*.wav")))
    listening = [x for x in psutil.Process(running.process.pid).net_connections() if x.status == "LISTEN"]
    assert [x.laddr.port for x in listening] == [urlsplit(running.uri).port]


def test_it_listens_on_loopback_and_another_site_can_neither_read_nor_change(with_page):
    page = with_page()
    assert {x.laddr.ip for x in psutil.Process(page.process.pid).net_connections()} == {"127.0.0.1"}
    body, before = json.dumps({"key": "beep", "on": False, "text": "hey marble"}).encode(), page.ask("state")
    others = {}, {"Origin": "http://other.test"}, OWN | {"Sec-Fetch-Site": "same-site"}, OWN | {"Host": "other.test:80"}
    for action in ACTIONS:
        assert [page.request(f"api/{action}", body, headers)[0] for headers in others] == [403] * 4
        assert page.request(f"api/{action}")[0] == 405
    status, headers, _ = page.request("api/state", None, {"Origin": "http://other.test"}, "OPTIONS")
    assert status == 403 and not [name for name in headers if name.startswith("Access-Control")]
    assert page.request("", None, {"Host": "localhost.other.test"})[0] == 403
    assert "frame-ancestors 'self'" in page.request("", None, {"Host": "localhost:8000"})[1]["Content-Security-Policy"]
    assert page.ask("state") == before


def test_wrong_fields_get_a_reason_and_change_nothing(with_page, tmp_path):
    page, choose = with_page("--text=hey marble"), random.Random(0).choice
    before, values = page.ask("state"), [None, 7, -1e999, "", "../x", "\ud800", "a" * 500, [], [3], ["AAAA"] * 3, {}]
    for action in sorted({*ACTIONS} - {"state", "clear"}) * 12:
        fields = {name: choose(values) for name in ("text", "say", "ignored", "id", "on", "level", "takes")}
        key = choose(["beep", "typed-hey-marble", *values]) if action in ("learn", "remove") else choose(values)
        status, _, body = page.request(f"api/{action}", json.dumps(fields | {"key": key}).encode())
        assert (status == 400 and json.loads(body)["error"]) or action in ("undo", "delete"), (action, fields)
    assert [page.request("api/save", body)[0] for body in (b"{", b"[]", b"\xff", b"[" * 10**5)] == [400] * 4
    for text, reason in ("hey marble", "already on offer"), ("a", "too short"):
        with pytest.raises(Refused, match=reason):
            page.ask("save", text=text)
    assert page.ask("state") == before and not (tmp_path / "state/settings.json").exists()


def test_a_change_that_cannot_be_saved_is_refused_and_has_no_effect(with_page, tmp_path):
    page = with_page()
    shutil.rmtree(tmp_path / "state")
    with pytest.raises(Refused, match="cannot write"):
        page.ask("switch", key="beep", on=False)
    assert page.hears("beep", BEEP)


def test_it_does_not_start_on_a_folder_in_use_a_taken_port_or_damaged_settings(with_page, tmp_path):
    def reason(port=0):
        running = with_page(port=port)
        assert running.process.wait() == 1
        return running.log.read_text("utf-8").splitlines()[-1]

    first = with_page()
    assert "another service uses" in reason()
    first.kill()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another --web-port" in reason(taken.getsockname()[1])
    (settings := tmp_path / "state/settings.json").write_text('{"format": 2}')
    assert "from a newer spikewake" in reason()
    assert settings.read_text() == '{"format": 2}'


def test_a_kill_at_any_time_loses_nothing_that_was_confirmed(with_page):
    """Each round changes all that it can, and is killed. Only the one change under way may be there or not."""
    rng, saved, pending = random.Random(0), {}, {}

    def seen(page):
        words = page.words()
        found = {(key, name): words[key][name] for key in words for name in ("enabled", "sensitivity", "marks")}
        return found | {(key, "saved"): True for key in words}

    def change(page, place, value, action, **fields):
        pending[place] = value
        page.ask(action, **fields)
        saved[place] = pending.pop(place)

    def work(page, number):
        with suppress(OSError, http.client.HTTPException):
            change(page, (f"typed-hey-marble-{number}", "saved"), True, "save", text=f"hey marble {number}")
            while True:
                for count, action in (0, "undo"), (1, "mark"):
                    change(page, ("alexa", "marks"), count, action, id=wake["id"])
                on, level = rng.choice([True, False]), rng.choice(["low", "medium", "high"])
                change(page, ("beep", "enabled"), on, "switch", key="beep", on=on)
                change(page, ("boop", "sensitivity"), level, "sensitivity", key="boop", level=level)

    for number in range(6):
        page = with_page("--model=alexa-small", "--size=small")
        found = seen(page)
        assert {place: found.get(place) for place in saved if place not in pending} == {
            place: value for place, value in saved.items() if place not in pending
        }
        assert all(found.get(place) in (value, saved.get(place, found.get(place))) for place, value in pending.items())
        assert "Warning" not in page.log.read_text("utf-8")
        saved.update({place: found[place] for place in pending if place in found})
        pending.clear()
        page.ask("keep", on=True)
        assert page.hears("alexa-small", ALEXA) != bool(found["alexa", "marks"])
        wake = page.wakes()[-1]
        (thread := threading.Thread(target=work, args=[page, number])).start()
        wait_until(lambda n=number: (f"typed-hey-marble-{n}", "saved") in saved and ("boop", "sensitivity") in saved)
        time.sleep(rng.uniform(0, 0.4))
        page.kill()
        thread.join()


def test_a_hundred_streams_lose_no_detection_with_the_page_open_and_clips_kept(with_page, tmp_path):
    page, heard = with_page(), []
    page.ask("keep", on=True)
    sound = [Detect(["beep"]), *chunks(beeps([0.5, 2], 3), 3200), AudioStop()]
    together = threading.Barrier(100)

    def stream():
        heard.append(gist(talk(page.uri, sound[0], together.wait, *sound[1:])))

    threads = [threading.Thread(target=stream) for _ in range(100)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        page.wakes()
    assert heard == [["beep", "beep"]] * 100
    assert [wake["kept"] for wake in page.wakes()] == [True] * 200
    wait_until(lambda: len(list(tmp_path.glob("state/clips/*.wav"))) == 200)
