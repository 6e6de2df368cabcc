import multiprocessing
import os
import time
import uuid

import pytest

from spikewake.errors import AudioError
from spikewake.files.workers import map_in_processes


def test_each_worker_is_set_up_once_and_the_results_keep_their_order():
    def set_up():
        mark = uuid.uuid4()
        return lambda item: (item * item, os.getpid(), mark)

    squares, processes, marks = zip(*map_in_processes(set_up, range(50), 2), strict=True)
    assert squares == tuple(item * item for item in range(50))
    assert os.getpid() not in processes
    assert len(set(marks)) == len(set(processes))


def test_an_error_is_raised_here_and_does_not_wait_for_the_other_items():
    def work(item):
        if not item:
            raise AudioError("damaged")
        time.sleep(3600)

    with pytest.raises(AudioError, match="damaged"):
        list(map_in_processes(lambda: work, range(20), 2))
    assert not multiprocessing.active_children()
