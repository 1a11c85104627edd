"""How inner loops are compiled and spread over threads.

Kernels are serial and release the GIL. Threads only ever split work whose items do not depend
on each other, so no result depends on their number. A kernel calls only kernels of its own
file, because numba's cache does not notice a change in another one.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba

from pgm_tan._support.limits import require_number

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Below about this many elementary steps, starting a thread costs more than it saves.
_STEPS_PER_THREAD = 250_000


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function on first use, and cache the result wherever a folder is writable."""
    jit = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        return cast(Function, jit(function, cache=True))
    except RuntimeError:  # numba found no such folder
        return cast(Function, jit(function))


def bare_kernel(function: Function) -> Function:
    """Make a kernel that allocates nothing, and so needs no reference counts.

    ``_nrt`` is private to numba, whose version is bounded for that reason. Without it, scoring rows
    with missing values takes half as long again, both to compile and to run.
    """
    return kernel(function, _nrt=False)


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


@contextmanager
def thread_pool(threads: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a ``map`` that runs on a pool of threads; for one thread, the built-in one."""
    if threads == 1:
        yield map
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> list[Result]:
    """Apply a function to every item on a pool of threads, keeping the items' order."""
    with thread_pool(threads) as pool_map:
        return list(pool_map(function, items))


def spans(length: int, step: int) -> list[slice]:
    """Cut ``range(length)`` into consecutive slices of at most ``step`` items."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
