"""Compiled loops, and the thread limit that they run under."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

import numba
import scipy.linalg  # noqa: F401 (loads the BLAS that compiled code calls, so that the limit finds it)
import threadpoolctl
from numba.extending import overload_method

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, **options: Any) -> Function:
    """Compile with numba, free of the GIL. The result is cached beside the source or else in the user's cache."""
    # Reordered sums vectorise. The other fast-math flags would break the handling of infinities.
    options |= {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Nowhere is writable.
        return cast(Function, numba.njit(**options)(function))


def compiled_leaf(function: Function) -> Function:
    """For a function that makes no arrays. It is inlined and counts no references, which saves most of its cost."""
    return compiled(function, _nrt=False, forceinline=True)


def compiled_method(name: str, makes_arrays: bool = False) -> None:
    """Let compiled code call the method of this name on any NamedTuple that has compiled one.

    numba has no classes with methods that it can cache, so this is how one loop serves several kinds of part.
    """

    @overload_method(numba.types.BaseNamedTuple, name, jit_options={"_nrt": makes_arrays, "forceinline": True})  # type: ignore[call-arg]
    def find(self: Any, *arguments: Any) -> Any:
        method = getattr(self.instance_class, name, None)

        def call(self: Any, *arguments: Any) -> Any:
            return method(self, *arguments)  # type: ignore[misc]

        return call if method else None


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep linear algebra on one thread: small matrices run faster so, and results do not depend on the cores."""
    with _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> threadpoolctl.ThreadpoolController:
    return threadpoolctl.ThreadpoolController()
