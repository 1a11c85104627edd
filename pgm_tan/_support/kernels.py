"""How inner loops are compiled and spread over threads.

Kernels are serial and release the GIL. Threads only ever split work whose items do not depend
on each other, so no result depends on their number. A kernel calls only kernels of its own
file, because numba's cache does not notice a change in another one.
"""

import gc
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from pgm_tan._support.options import require_number

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Below about this many elementary steps, starting a thread costs more than it saves.
_STEPS_PER_THREAD = 250_000


class _OptionalCache(FunctionCache):
    """A cache only saves time, so one that is damaged or full must not stop the work."""

    def load_overload(self, *request: Any) -> Any:
        try:
            return super().load_overload(*request)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()  # a fresh index, so that the next run finds this compilation
            return None

    def save_overload(self, *compiled: Any) -> None:
        with suppress(Exception):  # saving reads the index too
            super().save_overload(*compiled)


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function on first use, and cache the result wherever a folder is writable."""
    compiled = numba.njit(
        function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
    )
    compiled.compile = _collector_paused()(compiled.compile)
    with suppress(RuntimeError, OSError):
        compiled._cache = _OptionalCache(function)
    return cast(Function, compiled)


def bare_kernel(function: Function) -> Function:
    """Make a kernel that allocates nothing. It counts no references, and so compiles sooner."""
    return kernel(function, _nrt=False)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector, whose passes would take a sixth of the time to compile."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def leaf_kernel(function: Function) -> Function:
    """Compile a part of a kernel that allocates nothing, and that only kernels call.

    It counts no references to its arrays, which would cost more than the work of one row, and it
    has no wrapper for Python, which would take as long to compile as the function itself.
    """
    bare = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, **bare)(function))


def count_threads(n_jobs: int | None) -> int:
    """Resolve ``n_jobs`` as scikit-learn does: None is one thread and -1 is one a core."""
    if n_jobs is None:
        return 1
    require_number("n_jobs", n_jobs, whole=True)
    if n_jobs == 0:
        raise ValueError("n_jobs cannot be 0. Give a number of threads, or -1 for one a core.")
    return n_jobs if n_jobs > 0 else max(1, _count_cores() + 1 + n_jobs)


@cache
def _count_cores() -> int:
    import joblib

    return joblib.cpu_count()


def worthwhile(threads: int, steps: float) -> int:
    """Lower a number of threads to what work of so many steps can keep busy."""
    return int(max(1, min(threads, steps // _STEPS_PER_THREAD)))


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> list[Result]:
    """Apply a function to every item on a pool of threads, keeping the items' order."""
    if threads == 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def spans(length: int, step: int) -> list[slice]:
    """Cut ``range(length)`` into consecutive slices of at most ``step`` items."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
