"""The Triton kernels against the plain PyTorch loops: on CUDA if there is one, and else in Triton's interpreter."""

import ast
import inspect
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from network.agreement import check_encoder, check_layer, check_two_layers
from network.test_search import PHONES, random_phrases
from spikewake.model.search import TABLES
from spikewake.network import search

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"
if sys.platform != "linux":
    pytest.skip("Triton runs on Linux alone", allow_module_level=True)

from spikewake.network.fused import gpu, gpu_search  # noqa: E402

# The interpreter takes a millisecond or two for each step of each clip.
SIZES = {} if DEVICE == "cuda" else {"clips": [1, 3], "steps": [1, 4, 7], "widths": [1, 17, 70]}


@pytest.mark.parametrize(("check", "seeds"), [(check_encoder, 10), (check_layer, 32), (check_two_layers, 4)])
def test_outputs_and_gradients_match_the_plain_loop(check, seeds, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    for seed in range(seeds):
        check(gpu, np.random.default_rng(seed), DEVICE, **SIZES)


@pytest.mark.parametrize(("clips", "steps", "has_spans"), [(1, 1, False), (5, 9, False), (19, 10, True)])
def test_the_search_matches_the_processors(clips, steps, has_spans, monkeypatch):
    rng = np.random.default_rng(clips)
    # Below the odds from which every chance is 1, since there paths would tie.
    tables = torch.tensor(rng.normal(-0.7, 0.6, (clips, steps, TABLES * (PHONES + 1))), requires_grad=True)
    phones = random_phrases(rng, -(-clips // search.GROUP), 5, 5)
    phones[:, 0, 1:], phones[:, 1] = 0, 0
    firsts = np.sort(rng.integers(-2, steps, phones.shape))
    spans = np.stack([firsts, firsts + rng.integers(6, size=phones.shape)], -1) if has_spans else None
    expected = search.best_paths(tables.float(), phones, spans)
    monkeypatch.setattr(search, "_kernel_for", lambda _: gpu_search.BestPaths)
    got, fits = search.best_paths(tables.float().to(DEVICE), phones, spans).cpu(), expected > search.NO_PATH
    assert torch.equal(got > search.NO_PATH, fits) and fits.any()
    torch.testing.assert_close(got[fits], expected[fits], rtol=1e-5, atol=1e-5)
    probe = torch.tensor(rng.normal(size=fits.shape) * (rng.random(fits.shape) < 0.8))
    grad, expected_grad = (torch.autograd.grad((x * probe).sum(), tables)[0] for x in (got, expected))
    assert expected_grad.any()
    torch.testing.assert_close(grad, expected_grad, rtol=1e-4, atol=1e-5)


def test_every_kernel_compiles_for_an_nvidia_card(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    program = Path(__file__).with_name("compile_for_nvidia.py")
    done = subprocess.run([sys.executable, program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    layer = ["filter_currents", "fire", "fire_grad", "fold_grad", "filter_grad"]
    assert done.stdout.split()[::2] == ["encode", "encode_grad", *layer, "find_paths", "paths_grad"] * 2


def test_no_condition_is_joined_with_and_or_or():
    """Triton 3.2, which comes with torch 2.6, compiles both sides even where a constant decides."""
    source = inspect.getsource(gpu.gpu_kernels) + inspect.getsource(gpu_search)
    assert not any(isinstance(node, ast.BoolOp) for node in ast.walk(ast.parse(source)))
