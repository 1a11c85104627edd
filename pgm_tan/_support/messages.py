"""What users are told: pieces of error messages, warnings and progress bars."""

import inspect
import shlex
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from typing import TypeVar

_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)

Item = TypeVar("Item")


def listing(values: Iterable[object], limit: int = 20) -> str:
    """List values as Python writes them, counting those past the limit."""
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + rest


def suggestion(wrong: object, valid: Iterable[object]) -> str:
    """Ask " Did you mean ...?" if a valid name is close to the wrong one."""
    by_text = {str(name).casefold(): name for name in valid}
    close = get_close_matches(str(wrong).casefold(), by_text, n=1)
    return f" Did you mean {by_text[close[0]]!r}?" if close else ""


def unknown(what: str, wrong: object, valid: Iterable[object]) -> ValueError:
    """Make the error for a name that is not among the valid ones, which it lists."""
    names = list(valid)
    return ValueError(
        f"Unknown {what} {wrong!r}.{suggestion(wrong, names)} Choose from {listing(names, 100)}."
    )


def kind_option(column: object, kind: str, python: str = "{}") -> str:
    """Write the option that sets a column's kind, within the call ``python`` and as a flag."""
    argument = f"kinds={ {column: kind}!r}"
    return f"{python.format(argument)} (--{kind} {shlex.quote(str(column))})"


def printable(value: object) -> str:
    """Turn a value into one line of text, with control characters spelt out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value))


def warn(message: str) -> None:
    """Warn, pointing at the first caller outside this package; but see `collected_warnings`."""
    if (collected := _collected.get()) is not None:
        collected.append(message)
        return
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("pgm_tan."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, UserWarning, stacklevel=level)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Have `warn` add to a list instead, in this thread alone, so that a caller can sum them up."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def progress(
    items: Iterable[Item], title: str, unit: str, verbose: int, total: int | None = None
) -> Iterable[Item]:
    """Show a bar while iterating. Even a disabled one would start a thread, so none is made."""
    if not verbose:
        return items
    from tqdm import tqdm

    return tqdm(items, desc=title, unit=unit, total=total)
