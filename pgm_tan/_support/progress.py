"""Progress bars, on standard error."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(
    items: Iterable[Item], title: str, unit: str, verbose: int, total: int | None = None
) -> Iterable[Item]:
    """Show a bar while iterating. Even a disabled one would start a thread, so none is made."""
    return tqdm(items, desc=title, unit=unit, total=total) if verbose else items
