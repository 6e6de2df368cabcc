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

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"
if sys.platform != "linux":
    pytest.skip("Triton runs on Linux alone", allow_module_level=True)

from spikewake.network.fused import gpu  # noqa: E402

# The interpreter takes a millisecond or two for each step of each clip.
SIZES = {} if DEVICE == "cuda" else {"clips": [1, 3], "steps": [1, 4, 7], "widths": [1, 17, 70]}


@pytest.mark.parametrize(("check", "seeds"), [(check_encoder, 10), (check_layer, 32), (check_two_layers, 4)])
def test_outputs_and_gradients_match_the_plain_loop(check, seeds, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    for seed in range(seeds):
        check(gpu, np.random.default_rng(seed), DEVICE, **SIZES)


def test_every_kernel_compiles_for_an_nvidia_card(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    program = Path(__file__).with_name("compile_for_nvidia.py")
    done = subprocess.run([sys.executable, program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split()[::2] == ["encode", "encode_grad", "fire", "fire_grad"] * 2


def test_no_condition_is_joined_with_and_or_or():
    """Triton 3.2, which comes with torch 2.6, compiles both sides even where a constant decides."""
    assert not any(isinstance(node, ast.BoolOp) for node in ast.walk(ast.parse(inspect.getsource(gpu.gpu_kernels))))
