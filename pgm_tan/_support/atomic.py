"""Writing a file whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft's path, and move the draft onto ``path`` only if the block succeeds.

    The draft has the same file name, for writers that choose a format by it.
    """
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: create the folder {target.parent} first.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is a folder or a device. Name a file instead.")
    try:
        drafts = TemporaryDirectory(dir=target.parent, prefix=".pgm-tan-")
    except OSError as error:
        raise type(error)(
            f"Cannot write {path}: {error.strerror}. Choose another folder."
        ) from None
    with drafts as folder:
        draft = Path(folder, target.name)
        try:
            yield draft
        except OSError as error:
            if error.errno in _NO_ROOM:
                raise OSError(f"Cannot write {path}: {error.strerror}. Make room for it.") from None
            raise
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
