"""ESPHome's host build with our component, fed recordings, fires its automation when `detect` would."""

import json
import re
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import CHECKOUT

from devices.esphome_runs import HOST, INTEGRATION, PROGRAMS, environment
from spikewake import Detector, Model
from spikewake.audio.wav import wav_bytes
from spikewake.cli import main
from spikewake.model import SHIPPED

CHUNK = 256  # what an I2S microphone gives
ODD_WORDS = ['say "a" \\ ${b} ??/ %s\n', "北京"]
ODD_PHRASES = ["S" + ODD_WORDS[0][1:], "北京"]


@pytest.fixture(scope="module")
def firmware(esphome, tool, tmp_path_factory):
    tool("g++")
    folder = tmp_path_factory.mktemp("firmware")
    model = Model.load(CHECKOUT / "tests/frozen/languages.model")
    card = replace(model.card, words=ODD_WORDS)
    replace(model, card=card).save(folder / "my words.model")
    (folder / "firmware.yaml").write_text((HOST / "firmware.yaml").read_text())
    places = "-s", "integration", INTEGRATION / "components", "-s", "stand_ins", HOST / "components"
    done = esphome(folder, *places, "compile", "firmware.yaml")
    assert done.returncode == 0, done.stdout
    assert not re.search(r"spikewake\S*: warning", done.stdout)
    return folder / ".esphome/build/firmware/.pioenvs/firmware/program"


@pytest.fixture
def device(firmware, tmp_path):
    @contextmanager
    def device(samples, program=firmware, **settings):
        """Yields the process, and the port of its API. It keeps its preferences from one start to the next."""
        samples.tofile(tmp_path / "samples")
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        defaults = {"BITS": 8 * samples.itemsize, "CHUNK": CHUNK, "PORT": port, "ESPHOME_PREFDIR": tmp_path}
        with (
            (tmp_path / "samples").open("rb") as sound,
            subprocess.Popen(
                program, env=environment(**defaults | settings), stdin=sound, stdout=subprocess.PIPE, text=True
            ) as process,
        ):
            deadline = threading.Timer(120, process.kill)
            deadline.start()
            try:
                yield process, port
            finally:
                process.terminate()
                process.communicate()
                deadline.cancel()

    return device


def log_until(process, pattern):
    log = ""
    for line in process.stdout:
        log += line
        if re.search(pattern, line):
            return log
    pytest.fail(f"the firmware ended:\n{log}")


@pytest.fixture
def play(device):
    def play(samples, **settings):
        """Each run of the automation as (samples played, word), and the line with which the microphone ended."""
        with device(samples, **settings) as (process, _):
            log = log_until(process, "^@(played|released)")
        assert "Overrun" not in log
        return [(int(at), word) for at, word in re.findall(r"(?m)^@heard (\d+) (.*)", log)], log.splitlines()[-1]

    return play


def in_chunks(seconds, chunk=CHUNK):
    """An automation can run once the chunk that ends the word is played."""
    return -(-round(seconds * 16000) // chunk) * chunk


def expected(samples, models, threshold=None):
    return [
        (in_chunks(found.time), found.word.title())
        for found in Detector(models, threshold, size="small").process(samples)
    ]


@pytest.mark.parametrize(("bits", "chunk"), [(16, 256), (32, 256), (16, 77)])
def test_the_automation_fires_at_the_times_of_detect(play, example, tmp_path, bits, chunk):
    samples = np.concatenate([example, example[5000:] // 4, example])
    (tmp_path / "sound.wav").write_bytes(wav_bytes(samples[None]))
    runner = CliRunner(env={"OPENBLAS_NUM_THREADS": None}, catch_exceptions=False)
    lines = runner.invoke(main, ["detect", str(tmp_path / "sound.wav"), "--size=small", "--json"]).stdout.splitlines()
    wanted = [(in_chunks(found["time"], chunk), found["word"].title()) for found in map(json.loads, lines)]
    if bits == 32:
        samples = samples.astype("<i4") << 16 | np.random.default_rng(0).integers(
            1 << 16, size=len(samples), dtype="<i4"
        )
    assert len(wanted) == 3
    assert play(samples, KEEP_ON=1, CHUNK=chunk) == (wanted, f"@played {len(samples)}")


def test_only_the_first_model_is_on_at_first(play, takes):
    wanted = expected(takes, "alexa")
    assert wanted
    assert play(takes, KEEP_ON=1)[0] == wanted


def test_actions_choose_the_models_and_each_keeps_its_own_threshold(play, takes):
    wanted = expected(takes, ["computer", "smart-mirror"], ["high", 0.5])
    assert {word for _, word in wanted} == {"Computer", "Smart Mirror"}
    assert wanted != expected(takes, ["computer", "smart-mirror"], "low")
    assert play(takes, KEEP_ON=1, OTHER_WORDS=1, SENSITIVITY="low")[0] == wanted


def test_an_action_sets_the_sensitivity(play, takes):
    wanted = {name: expected(takes, "alexa", name.lower()) for name in ("Low", "high")}
    assert wanted["Low"] != wanted["high"]
    assert {name: play(takes, KEEP_ON=1, SENSITIVITY=name)[0] for name in wanted} == wanted


def test_it_stops_after_a_detection_and_lets_the_microphone_go(play, example):
    [(at, word)] = expected(example, "alexa")
    heard, end = play(np.tile(example, 2))
    assert heard == [(at, word)]
    assert end.startswith("@released")


def test_a_restart_begins_a_new_stream(play, example):
    [(first, _)] = expected(example, "alexa")
    samples = np.concatenate([example[:first], example[34000:]])  # the word again, within its refractory time
    [(second, _)] = expected(samples[first:], "alexa")
    assert expected(samples, "alexa") != [(first, "Alexa"), (first + second, "Alexa")]
    assert play(samples, RESTART=1)[0] == [(first, "Alexa"), (first + second, "Alexa")]


@pytest.mark.parametrize("end", [3, 4], ids=["OTA_ABORT", "OTA_ERROR"])
def test_it_pauses_during_an_update_and_begins_a_new_stream_if_that_fails(play, example, end):
    [(first, _)] = expected(example, "alexa")
    during = np.pad(example, (0, -len(example) % CHUNK))
    after = example[34000:]  # with no pause between, the word would be within its refractory time
    [(second, _)] = expected(after, "alexa")
    update = {"UPDATE_FROM": first, "UPDATE_TO": first + len(during), "UPDATE_END": end}
    heard, _ = play(np.concatenate([example[:first], during, after]), KEEP_ON=1, **update)
    assert heard == [(first, "Alexa"), (first + len(during) + second, "Alexa")]


def test_a_word_is_found_by_its_id_even_if_internal(play, takes):
    wanted = expected(takes, "smart-mirror", 0.5)
    assert wanted
    assert play(takes, KEEP_ON=1, WORD_ID="third")[0] == wanted
    assert play(takes, KEEP_ON=1, WORD_ID="fourth")[0] == []


def test_overruns_are_reported(device):
    with device(np.zeros(3 * 5000, np.int16), CHUNK=5000) as (process, _):
        assert "Overrun: 3 chunks" in log_until(process, "Overrun")


def test_a_model_that_is_damaged_in_flash_is_refused_at_boot(device, firmware, example, tmp_path):
    intact = (SHIPPED / "computer.model").read_bytes()
    damaged = Path(shutil.copy(firmware, tmp_path))
    damaged.write_bytes(firmware.read_bytes().replace(intact, intact.replace(b"computer", b"commuter")))
    with device(example, damaged) as (process, _):
        log = log_until(process, "@heard|marked as failed")
    assert "The model for 'Computer' is damaged" in log


def test_home_assistant_lists_chooses_and_is_woken(device, example):
    def visit(*choice):
        with device(example, ASSISTANT=1) as (process, port):
            log_until(process, r"setup\(\) finished")
            client = PROGRAMS / "python", HOST / "home_assistant.py", str(port), *choice
            return json.loads(subprocess.check_output(client, env=environment(), timeout=120))

    words = [["first", "Alexa", "en"], ["second", "Computer", "en"]]  # and not the internal one
    words += map(list, zip(["my words", "my words_1"], ODD_PHRASES, ["zh", "ar"], strict=True))
    assert visit("my words_1") == {"words": words, "before": ["first"], "after": ["my words_1"]}
    assert visit("first", "wait") == {"words": words, "before": ["my words_1"], "after": ["first"], "woken": "Alexa"}


def test_two_channels_and_edges_are_as_in_python(device, example):
    silence = np.zeros_like(example)
    samples = np.stack([np.concatenate([np.roll(example, 2000), example]), np.concatenate([example, silence])], 1)
    with device(samples, STEREO=1, EDGES=1, KEEP_ON=1) as (process, _):
        log = log_until(process, "^@played")
    first, second = Detector("alexa-small", channels=2).process(samples)
    wanted = [(channel, round(16000 * x.start), round(16000 * x.end)) for channel, x in ((1, first), (0, second))]
    assert [tuple(map(int, line.split())) for line in re.findall(r"(?m)^@edges (.*)", log)] == wanted


@pytest.fixture(scope="module")
def voice_pe(with_command, tool, address, tmp_path_factory):
    tool("g++")
    folder = tmp_path_factory.mktemp("voice-pe")
    (folder / "components").mkdir()  # a user's own, which must not hide ours
    shutil.copy(HOST / "my_voice_pe.yaml", folder)
    done = with_command(folder, "-s", "tests", HOST, "-s", "address", address, "compile", "my_voice_pe.yaml")
    assert done.returncode == 0, done.stdout
    assert not re.search(r"(spikewake|voice-pe)\S*: warning", done.stdout)
    return folder / ".esphome/build/like-voice-pe/.pioenvs/like-voice-pe/program"


def test_voice_pe_offers_its_stock_words_and_a_typed_one(device, voice_pe, example):
    with device(example, voice_pe) as (process, port):
        log_until(process, r"setup\(\) finished")
        client = PROGRAMS / "python", HOST / "home_assistant.py", str(port), "alexa"
        report = json.loads(subprocess.check_output(client, env=environment(), timeout=120))
    words = {"okay_nabu": "Okay Nabu", "hey_jarvis": "Hey Jarvis", "hey_mycroft": "Hey Mycroft", "alexa": "Alexa"}
    assert report == {"words": [[*x, "en"] for x in words.items()], "before": ["okay_nabu"], "after": ["alexa"]}


def test_voice_pe_hears_a_typed_word_as_its_select_says(play, voice_pe, takes):
    levels = {"Slightly sensitive": "low", "Moderately sensitive": "medium", "Very sensitive": "high"}
    typed = Model.from_text("alexa", size="small")
    wanted = {option: expected(takes, typed, level) for option, level in levels.items()}
    assert len(set(map(tuple, wanted.values()))) == 3
    assert {option: play(takes, program=voice_pe, TYPED=1, OPTION=option)[0] for option in levels} == wanted


def test_voice_pe_hears_stop_only_while_a_timer_rings(play, voice_pe, stops):
    wanted = expected(stops, "stop")
    assert wanted != expected(stops, "stop", "low")
    assert play(stops, program=voice_pe, RINGING=1, OPTION="Slightly sensitive")[0] == wanted
    assert play(stops, program=voice_pe, OPTION="Slightly sensitive")[0] == []
