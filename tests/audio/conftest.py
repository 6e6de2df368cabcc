import os
import threading

import pytest


@pytest.fixture
def saved(tmp_path):
    def save(data, name="sound"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.fixture
def piped(tmp_path):
    def pipe(data):
        os.mkfifo(tmp_path / "pipe")
        threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[data], daemon=True).start()
        return tmp_path / "pipe"

    return pipe
