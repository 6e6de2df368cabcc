import pytest
import torch

from spikewake import _kernels


@pytest.fixture(params=["base", "avx2", "avx512"])
def instruction_set(request):
    before, threads = _kernels.instruction_set_in_use(), torch.get_num_threads()
    if not _kernels.use_instruction_set(request.param):
        pytest.skip(f"this processor has no {request.param}")
    yield
    _kernels.use_instruction_set(before)
    torch.set_num_threads(threads)
