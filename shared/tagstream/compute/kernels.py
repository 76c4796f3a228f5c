"""Loops over arrays, compiled by Numba. NumPy and SciPy spend more on setting up a call than one question needs."""

import functools
import itertools
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Annotated, Any, Generic, ParamSpec, TypeAlias, TypeVar, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

# A kernel's annotations are its signature, so no other type can start a compilation while a question waits.
Booleans: TypeAlias = Annotated[NDArray[Any], np.bool_, 1]
Indices: TypeAlias = Annotated[NDArray[Any], np.int32, 1]
Integers: TypeAlias = Annotated[NDArray[Any], np.int64, 1]
Hashes: TypeAlias = Annotated[NDArray[Any], np.uint64, 1]
Floats: TypeAlias = Annotated[NDArray[Any], np.float32, 1]
FloatRows: TypeAlias = Annotated[NDArray[Any], np.float32, 2]
ByteRows: TypeAlias = Annotated[NDArray[Any], np.int8, 2]
CodeRows: TypeAlias = Annotated[NDArray[Any], np.int8, np.int16, 2]

# Python runs about so many rows of first arguments in a tenth of a second, and a call counts as a few more.
INTERPRETED_ROWS, CALL_ROWS = 30_000, 50

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Kernel(Generic[Parameters, Result]):
    """Decorates a function. It may call only what is `compiled_as` something, and its arrays must be contiguous.

    It must give the same result when Python runs it, in a time that follows its first argument's length.
    """

    def __init__(self, function: Callable[Parameters, Result]) -> None:
        self.function = function
        _KERNELS.append(self)

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        global _rows_to_interpret
        if _rows_to_interpret:
            _rows_to_interpret = max(0, _rows_to_interpret - len(args[0]) - CALL_ROWS)  # type: ignore[arg-type]
            if _rows_to_interpret:
                return self.function(*args, **kwargs)
            prepare_kernels()
        return self.compiled(*args, **kwargs)

    @functools.cached_property
    def compiled(self) -> Callable[Parameters, Result]:
        import numba
        from numba.extending import overload

        while _LOOPS:
            function, loop = _LOOPS.pop()
            options = {"fastmath": {"reassoc", "contract"}, "boundscheck": False}
            overload(function, jit_options=options, strict=False)(lambda *_, loop=loop: loop)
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
_LOOPS: list[tuple[Callable[..., Any], Callable[..., Any]]] = []
_rows_to_interpret = 0


def compiled_as(
    loop: Callable[Parameters, Result],
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """A compiled kernel that calls the decorated function runs `loop` in its place, which Python would find too slow.

    The loop is vectorised: it checks no index, and may sum in any order.
    """

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        _LOOPS.append((function, loop))
        return function

    return decorate


def interpret_at_first() -> None:
    """For a process that may have only a question or two, which Python answers before Numba would have started."""
    global _rows_to_interpret
    _rows_to_interpret = INTERPRETED_ROWS


def prepare_kernels() -> None:
    """Compile all that are imported, now and not at the first question."""
    if not _rows_to_interpret:
        # Their dot products run on SciPy's BLAS, whose threads can be limited only once it is loaded.
        import_module("scipy.linalg")
        for kernel in _KERNELS:
            _ = kernel.compiled
    # Scoring's products are small, and idle BLAS threads spin: they would double its CPU time for nothing.
    threadpool_limits(1, user_api="blas")


def _numba_types(hint: Any) -> list[Any]:
    import numba

    if hint in (int, float):
        return [numba.typeof(hint())]
    _, *dtypes, dimensions = get_args(hint)
    return [numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=True) for dtype in dtypes]
