"""Loops over arrays, compiled by Numba. NumPy and SciPy spend more on setting up a call than one question needs."""

import functools
import itertools
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Annotated, Any, Generic, ParamSpec, TypeAlias, TypeVar, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

# A kernel's annotations are its signature, so no other type can start a compilation while a question waits.
Booleans: TypeAlias = Annotated[NDArray[Any], np.bool_, 1]
Indices: TypeAlias = Annotated[NDArray[Any], np.int32, 1]
Integers: TypeAlias = Annotated[NDArray[Any], np.int64, 1]
Floats: TypeAlias = Annotated[NDArray[Any], np.float32, 1]
FloatRows: TypeAlias = Annotated[NDArray[Any], np.float32, 2]
ByteRows: TypeAlias = Annotated[NDArray[Any], np.int8, 2]
CodeRows: TypeAlias = Annotated[NDArray[Any], np.int8, np.int16, 2]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Kernel(Generic[Parameters, Result]):
    """Decorates a function. It must not call another kernel, and its arrays must be contiguous."""

    def __init__(self, function: Callable[Parameters, Result]) -> None:
        self.function = function
        _KERNELS.append(self)

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        return self.compiled(*args, **kwargs)

    @functools.cached_property
    def compiled(self) -> Callable[Parameters, Result]:
        import numba

        hints = get_type_hints(self.function, include_extras=True)
        parameters = [_numba_types(hint) for name, hint in hints.items() if name != "return"]
        # Indices come from model folders, so they are checked.
        compiled: Any = numba.njit(nogil=True, boundscheck=True, error_model="numpy")(self.function)
        # Where no folder can be written to, each process compiles for itself.
        with suppress(RuntimeError):
            compiled.enable_caching()
        for signature in itertools.product(*parameters):
            compiled.compile(signature)
        compiled.disable_compile()
        return compiled  # type: ignore[no-any-return]


_KERNELS: list[Kernel[..., Any]] = []


def compile_kernels() -> None:
    """All that are imported, now and not at the first question."""
    # Their dot products run on SciPy's BLAS, whose threads can be limited only once it is loaded.
    import_module("scipy.linalg")
    for kernel in _KERNELS:
        _ = kernel.compiled


def _numba_types(hint: Any) -> list[Any]:
    import numba

    if hint in (int, float):
        return [numba.typeof(hint())]
    _, *dtypes, dimensions = get_args(hint)
    return [numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=True) for dtype in dtypes]
