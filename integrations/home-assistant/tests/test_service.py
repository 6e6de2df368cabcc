"""The real Home Assistant against `spikewake serve`."""

import shutil
from datetime import timedelta
from ipaddress import ip_address

import pytest
from assistant import CHECKOUT, example, offered, run_pipeline
from homeassistant.helpers.service_info.zeroconf import ZeroconfServiceInfo
from homeassistant.util.dt import utcnow
from pytest_homeassistant_custom_component.common import async_fire_time_changed


@pytest.fixture
def port(start):
    return int(start("-m", "spikewake", "serve", "--uri=tcp://127.0.0.1:0").last_line.rpartition(":")[2])


@pytest.fixture
async def entry(hass, transcriber, port):
    """As a user adds the integration."""
    form = await hass.config_entries.flow.async_init("wyoming", context={"source": "user"})
    done = await hass.config_entries.flow.async_configure(form["flow_id"], {"host": "127.0.0.1", "port": port})
    await hass.async_block_till_done()
    assert (done["type"], done["title"]) == ("create_entry", "spikewake")


@pytest.mark.parametrize("chosen", ["alexa", None])
async def test_the_word_wakes_a_pipeline_and_what_follows_reaches_speech_to_text(hass, entry, transcriber, chosen):
    events = await run_pipeline(hass, chosen)
    woken = events["wake_word-end"]["wake_word_output"]
    assert (woken["wake_word_id"], woken["wake_word_phrase"]) == ("alexa", "Alexa")
    assert 0 < woken["timestamp"] < len(example()) / 32
    assert events["stt-end"] == {"stt_output": {"text": "turn on the lights"}}
    assert transcriber.heard
    assert transcriber.heard.rstrip(b"\0") in example()[32 * woken["timestamp"] :]


async def test_another_word_does_not_wake_it(hass, entry):
    events = await run_pipeline(hass, "jarvis", patience_s=1)
    assert "wake_word-start" in events
    assert "stt-start" not in events


async def test_a_word_that_is_copied_into_the_folder_is_listed_and_wakes_with_no_restart(hass, entry, tmp_path):
    words = await offered(hass)
    assert (words["smart-mirror"].name, "mine" in words) == ("smart mirror", False)
    assert len({word.name for word in words.values()}) == len(words)
    shutil.copy(CHECKOUT / "src/spikewake/models/alexa.model", tmp_path / "mine.model")
    async_fire_time_changed(hass, utcnow() + timedelta(minutes=1))
    await hass.async_block_till_done(wait_background_tasks=True)
    assert (await offered(hass))["mine"].name == "alexa (mine)"
    events = await run_pipeline(hass, "mine")
    assert events["wake_word-end"]["wake_word_output"]["wake_word_id"] == "mine"


async def test_an_announcement_leads_to_the_entity(hass, transcriber, port):
    """tests/serve/test_discovery.py shows that such a record crosses a network."""
    name, address = f"spikewake-kitchen-{port}._wyoming._tcp.local.", ip_address("127.0.0.1")
    record = ZeroconfServiceInfo(
        ip_address=address,
        ip_addresses=[address],
        port=port,
        hostname=name,
        type="_wyoming._tcp.local.",
        name=name,
        properties={},
    )
    form = await hass.config_entries.flow.async_init("wyoming", context={"source": "zeroconf"}, data=record)
    await hass.config_entries.flow.async_configure(form["flow_id"], {})
    await hass.async_block_till_done()
    assert "alexa" in await offered(hass)
