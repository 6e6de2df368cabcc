import shutil

import pytest


@pytest.fixture(scope="session")
def tool(missing):
    """Returns a program's name, once it is known to be installed."""
    return lambda name: name if shutil.which(name) else missing(f"{name} is not installed")
