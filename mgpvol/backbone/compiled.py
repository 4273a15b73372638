"""Compiled loops, and the thread limit that they run under."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, wraps
from typing import Any, cast

import numba
import scipy.linalg  # noqa: F401 (loads the BLAS that compiled code calls, so that the limit finds it)
import threadpoolctl
from numba.core import event
from numba.extending import overload_method, register_jitable

# Reordered sums vectorise. The other fast-math flags would break the handling of infinities.
OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
LEAF_OPTIONS = OPTIONS | {"_nrt": False, "forceinline": True}
COMPILING = "Compiling the sampler. This takes up to about 20 s, and only the first time."


def compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile with numba, free of the GIL. The result is cached beside the source or else in the user's cache."""
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **OPTIONS, **options)(function))
    except RuntimeError:  # Nowhere is writable.
        return cast(Function, numba.njit(nogil=True, **OPTIONS, **options)(function))


def compiled_in_place[Function: Callable[..., Any]](function: Function) -> Function:
    """`compiled`, for a function that makes no arrays. It counts no references, so it runs and compiles faster."""
    return compiled(function, _nrt=False)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """For a step whose source its callers take in. Any other callee is compiled alone, and again in each caller."""
    return compiled(function, inline="always")


def compiled_leaf[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that makes no arrays. Compiled code inlines it and counts no references, which saves most of its
    cost. From Python it runs uncompiled.
    """
    return cast(Function, register_jitable(**LEAF_OPTIONS)(function))


def compiled_method(declared: Callable[..., Any], makes_arrays: bool = False) -> None:
    """Let compiled code call a method that a protocol has `declared`, on any NamedTuple that implements it.

    numba has no classes with methods that it can cache, so this is how one loop serves several kinds of part.
    """
    name, options = declared.__name__, OPTIONS if makes_arrays else LEAF_OPTIONS

    @overload_method(numba.types.BaseNamedTuple, name, jit_options=options, strict=False)  # type: ignore[call-arg]
    @wraps(declared)  # numba reads the signature.
    def find(part: Any, *arguments: Any) -> Any:
        return getattr(part.instance_class, name, None)


@contextmanager
def announcing_compilation(show: bool) -> Iterator[None]:
    """Say on standard error why there is a wait, if numba has to compile."""
    with event.install_listener("numba:compile", _Announcer()) if show else nullcontext():
        yield


class _Announcer(event.Listener):
    has_spoken = False

    def on_start(self, event: event.Event) -> None:
        if not _Announcer.has_spoken:
            _Announcer.has_spoken = True
            print(COMPILING, file=sys.stderr, flush=True)

    def on_end(self, event: event.Event) -> None:
        """There is nothing more to say."""


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep linear algebra on one thread: small matrices run faster so, and results do not depend on the cores."""
    with _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> threadpoolctl.ThreadpoolController:
    return threadpoolctl.ThreadpoolController()
