"""From what is typed on a command line to the reader's options, and to names and values."""

from collections.abc import Hashable, Iterable

from pgm_tan._cli.flags import Reading
from pgm_tan._files.sheet import Options
from pgm_tan._spelling.names import require_name, split_assignment
from pgm_tan._spelling.text import tidy

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def reader_options(flags: Reading) -> Options:
    """Translate what is easier to type on a command line."""
    return Options(
        encoding=flags.encoding,
        separator=_SEPARATOR_NAMES.get(flags.separator or "", flags.separator),
        decimal=flags.decimal,
        header=flags.header,
        names=None if flags.names is None else list(map(tidy, flags.names.split(","))),
        skip_rows=flags.skip_rows,
        missing_values=flags.missing_value or (),
        sheet=flags.sheet,
    )


def read_assignment(text: str, names: Iterable[Hashable], flag: str) -> tuple[Hashable, str]:
    """Read a flag's NAME=VALUE, or refuse it."""
    if "=" not in text:
        raise ValueError(f"{flag} takes NAME=VALUE, as in age=37, not {text!r}.")
    name, value = split_assignment(text, names) or text.split("=", 1)
    return require_name(name, names, "variable"), tidy(str(value))
