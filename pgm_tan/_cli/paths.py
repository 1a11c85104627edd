"""Checks of an output's path, made before any work is done."""

from collections.abc import Collection
from pathlib import Path


def check_output(output: Path | None, *inputs: Path | None, suffixes: Collection[str] = ()) -> None:
    """Refuse an output that is an input or lies in one, or that could not be written."""
    if output is None:
        return
    target = output.expanduser().resolve()
    for source in (path.expanduser().resolve() for path in inputs if path is not None):
        if target.exists() and source.exists() and target.samefile(source):
            raise ValueError(f"The output {output} is also an input. Give it another name.")
        if source in target.parents:
            raise ValueError(f"The output {output} is inside the input folder. Put it elsewhere.")
    if suffixes and output.suffix.lower() not in suffixes:
        raise ValueError(f"Cannot write {output}: end its name in one of {', '.join(suffixes)}.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {output}: create the folder {target.parent} first.")
