"""The training kernels. extension/kernels/kernels.h gives each buffer's shape. The first argument is the threads."""

from typing import Any

from numpy.typing import NDArray

_Buffer = NDArray[Any] | None
_Buffers = list[_Buffer]
_Shape = tuple[int, ...]
_Numbers = tuple[float, ...]

def layer_sizes(threads: int, shape: _Shape, settings: _Numbers, parameters: _Buffers, /) -> tuple[int, int]:
    """The floats of tape and of scratch that a layer needs."""

def layer(threads: int, shape: _Shape, settings: _Numbers, parameters: _Buffers, /, *buffers: _Buffer) -> None: ...
def layer_grad(
    threads: int,
    shape: _Shape,
    settings: _Numbers,
    parameters: _Buffers,
    sampling: _Numbers,
    grads: _Buffers,
    /,
    *buffers: _Buffer,
) -> None: ...
def encode(threads: int, shape: _Shape, steps: _Numbers, /, *buffers: _Buffer) -> None: ...
def encode_grad(threads: int, shape: _Shape, steps: _Numbers, /, *buffers: _Buffer) -> None: ...
def mix(threads: int, shape: _Shape, /, *buffers: _Buffer) -> None: ...
def search(threads: int, shape: _Shape, /, *buffers: _Buffer) -> None: ...
def use_instruction_set(name: str, /) -> bool:
    """Switches to "base", "avx2" or "avx512", if this processor has it. The default is the widest."""

def instruction_set_in_use() -> str: ...
