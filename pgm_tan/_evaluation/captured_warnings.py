"""Collecting warnings thread by thread, so that a hundred folds do not each print their own."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_lock = threading.Lock()
_captured: dict[int, list[list[str]]] = {}  # for each thread, the innermost capture last
_diversion = ExitStack()


@contextmanager
def captured_warnings() -> Iterator[list[str]]:
    """Collect the text of this thread's user warnings instead of showing them.

    ``catch_warnings`` acts on the whole process, and folds may overlap on threads, as on a Dask
    worker. So the first capture diverts the warnings and the last restores them.
    """
    thread = threading.get_ident()
    with _lock:
        if not _captured:
            _diversion.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = _capture
        _captured.setdefault(thread, []).append([])
    try:
        yield _captured[thread][-1]
    finally:
        with _lock:
            _captured[thread].pop()
            if not _captured[thread]:
                del _captured[thread]
            if not _captured:
                _diversion.close()


def _capture(message: Warning | str, *_: object, **__: object) -> None:
    _captured.get(threading.get_ident(), [[]])[-1].append(str(message))
