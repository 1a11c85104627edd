"""From the reading flags to the reader's options."""

from pgm_tan._cli.flags import Reading
from pgm_tan._files.records import Options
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
