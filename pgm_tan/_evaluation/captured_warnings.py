"""Collecting warnings thread by thread, so that a hundred folds do not each print their own."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_lock = threading.Lock()
_heard: dict[int, list[list[str]]] = {}  # for each thread, the innermost listener last
_diversion = ExitStack()


@contextmanager
def listening() -> Iterator[list[str]]:
    """Collect the text of this thread's user warnings instead of showing them.

    ``catch_warnings`` acts on the whole process, and folds may overlap on threads, as on a Dask
    worker. So the first listener diverts the warnings and the last restores them.
    """
    thread = threading.get_ident()
    with _lock:
        if not _heard:
            _diversion.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = _note
        _heard.setdefault(thread, []).append([])
    try:
        yield _heard[thread][-1]
    finally:
        with _lock:
            _heard[thread].pop()
            if not _heard[thread]:
                del _heard[thread]
            if not _heard:
                _diversion.close()


def _note(message: Warning | str, *_: object, **__: object) -> None:
    _heard.get(threading.get_ident(), [[]])[-1].append(str(message))
