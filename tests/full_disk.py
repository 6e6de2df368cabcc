"""A full disk, without filling one."""

import resource
from contextlib import contextmanager


@contextmanager
def room_for(size):
    """A write that would take any file past `size` bytes fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
