"""Compiles every Triton kernel to machine code for one NVIDIA card, with the arguments that gpu.py passes.

It needs no GPU. It is a program of its own, because Triton chooses between compiler and interpreter on import.
"""

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from spikewake.network.fused import gpu, gpu_search
from spikewake.network.spikes import Firing

TYPES = {torch.float32: "*fp32", torch.int32: "*i32", torch.int8: "*i8", int: "i32", float: "fp32"}


def compile_instead(kernel, _span, *arguments):
    signature, constants = {}, {}
    for parameter, value in zip(kernel.params, [*arguments, gpu.BLOCK], strict=True):
        # As in a real launch, None and the integer 1 become constants.
        if parameter.is_constexpr or value is None or (type(value) is int and value == 1):
            signature[parameter.name], constants[parameter.name] = "constexpr", value
        else:
            signature[parameter.name] = TYPES[getattr(value, "dtype", type(value))]
    compiled = triton.compile(ASTSource(kernel, signature, constants), GPUTarget("cuda", 80, 32), {"num_stages": 1})
    print(kernel.__name__, len(compiled.asm["cubin"]))


def leaf(*shape):
    return torch.zeros(shape, requires_grad=True)


if __name__ == "__main__":
    gpu._launch = gpu_search._launch = compile_instead
    for steps, options in ((6, True), (1, False)):
        gpu.encode(leaf(2, steps, 40), leaf(2), 0.75 * options, 3 if options else 1).sum().backward()
        firing = Firing(15, options, options, 3, 64)
        filtered, _ = gpu._Filter.apply(leaf(2, steps, 70), leaf(12 if options else 2, 70))
        gpu._Fire.apply(filtered, leaf(5, 70), leaf(70, 70) if options else None, firing)[0].sum().backward()
        phones = torch.ones(1, steps, steps, dtype=torch.int32)
        gpu_search.BestPaths.apply(leaf(1, 12, steps, 16), phones, torch.stack([phones] * 2, 3)).sum().backward()
