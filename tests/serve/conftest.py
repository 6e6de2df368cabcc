import asyncio
import threading

import pytest
from beeps import beep_model

from serve.clients import Server, wait_until
from serve.pages import Running
from spikewake.serve import service
from spikewake.serve.catalogue import Catalogue
from spikewake.serve.server import listening


@pytest.fixture
def folder(tmp_path):
    """`beep` hears 1 kHz, and `boop` 3 kHz."""
    (folder := tmp_path / "models").mkdir()
    beep_model().save(folder / "beep.model")
    beep_model("boop", 3000).save(folder / "boop.model")
    return folder


@pytest.fixture
def server(folder, monkeypatch, caplog):
    """The service on a free loopback port, in a thread. Anything that asyncio logs, such as a traceback, fails."""
    monkeypatch.setattr(service, "CHECK_EVERY_S", 0.01)
    lines, loop, ready = [], asyncio.new_event_loop(), threading.Event()
    running = Server(service.Service(Catalogue(folder, lines.append), lines.append, 512, None), lines)

    async def serve():
        async with listening(running.service, ("127.0.0.1", 0)) as [(_, running.port)]:
            ready.set()
            await running.service.watch()

    task = loop.create_task(serve())
    thread = threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([task])], daemon=True)
    thread.start()
    assert ready.wait(30)
    yield running
    loop.call_soon_threadsafe(task.cancel)
    thread.join()
    loop.close()
    assert task.cancelled()
    assert not caplog.get_records("call")


@pytest.fixture
def launch(tmp_path):
    """Starts the command with these options. A traceback in its log fails."""
    started = []

    def launch(*arguments):
        started.append(running := Running(tmp_path / f"log-{len(started)}", *arguments))
        wait_until(running.is_ready)
        return running

    yield launch
    for running in started:
        running.kill()
    assert not [running.log.read_text("utf-8") for running in started if b"Traceback" in running.log.read_bytes()]


@pytest.fixture
def with_page(launch, folder, tmp_path):
    """Each call starts the service again, with what the last one saved."""
    usual = "--web", f"--state={tmp_path / 'state'}", f"--models={folder}"
    return lambda *more, port=0: launch(*usual, f"--web-port={port}", *more)
