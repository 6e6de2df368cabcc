"""The service as a process of its own Python, and a Home Assistant with a stand-in for speech-to-text."""

import os
import subprocess

import pytest
from assistant import Transcriber
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import MockModule, MockPlatform, mock_integration, mock_platform


@pytest.fixture
def start(tmp_path):
    """Runs spikewake's Python with these arguments and the folder of words, until it serves or ends."""
    started = []

    def start(*arguments, **variables):
        command = [os.environ["SPIKEWAKE_PYTHON"], *arguments, f"--models={tmp_path}"]
        variables["XDG_DATA_HOME"] = str(tmp_path / "data")
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | variables)
        started.append(process)
        for line in process.stderr:
            process.last_line = line.strip()
            if line.startswith("Serving"):
                break
        return process

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
async def transcriber(hass, socket_enabled):
    """Sets Home Assistant up."""

    async def get_engine(*_):
        return transcriber

    transcriber = Transcriber()
    mock_integration(hass, MockModule("stand_in"))
    mock_platform(hass, "stand_in.stt", platform := MockPlatform())
    platform.async_get_engine = get_engine
    assert await async_setup_component(hass, "homeassistant", {})
    assert await async_setup_component(hass, "stt", {"stt": {"platform": "stand_in"}})
    assert await async_setup_component(hass, "assist_pipeline", {})
    yield transcriber
    for entry in hass.config_entries.async_entries("wyoming"):
        await hass.config_entries.async_unload(entry.entry_id)
