"""One cell of a column of unknown type, read in SQL as text, as a number or as a date."""

import string
from dataclasses import dataclass

from pgm_tan._formats.sql.dialects import Dialect, case, first_of
from pgm_tan._schema.fields import Field
from pgm_tan._schema.zones import fixed_minutes
from pgm_tan._tables.columns import as_number

USUAL_WIDTH = string.ascii_lowercase * 2 + string.digits + " "
FULL_WIDTH = "".join(chr(ord(c) + 0xFEE0) for c in string.ascii_letters + string.digits) + "\u3000"

_SPACES = r"\s+"
_UNIT = r"[$€£¥₹\x25]"  # a percent sign would be a placeholder to some drivers
_GROUPED = "[1-9][0-9]{0,2}([, '][0-9]{3})+|[1-9][0-9]?([, '][0-9]{2})+[, '][0-9]{3}"
_POWER = "([eE][-+]?[0-9]+)?"
_BARE = rf"[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+){_POWER}|[iI]nf(inity)?)"
_SIZE = f"(([0-9]+|{_GROUPED})([.][0-9]*)?|[.][0-9]+){_POWER}"
_AMOUNT = f"([-+]?({_UNIT} ?)?|{_UNIT} ?[-+]){_SIZE}( ?{_UNIT})?|{_BARE}"
_OWED = r"^\(([^-+a-zA-Z]+)\)$|^([0-9,]*[0-9][.,][0-9]+)-$"

_YEAR, _SMALL = "([0-9]{4})", "([0-9][0-9]?)"
# The days and times that the schema reads. PostgreSQL can try no cast, so a pattern has to tell.
_DAY = "(0?[1-9]|1[0-2])-(0?[1-9]|1[0-9]|2[0-8])|(0?[13-9]|1[0-2])-(29|30)|(0?[13578]|1[02])-31"
_LEAP_YEAR = "(1[6-9]|2[01])(0[48]|[2468][048]|[13579][26])|1600|2000"
_TIME = "[ T]([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
_MOMENT = f"((1[6-9]|2[01])[0-9]{{2}}-({_DAY})|({_LEAP_YEAR})-0?2-29)({_TIME})?"
_CLOCK = "([ T][0-9][0-9]?:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?)"
_ZONE = " ?(Z|UTC|[-+][0-9]{2}(:?[0-9]{2})?)$"
_OFFSET = "^.*([-+])([0-9]{2}):?([0-9]{2})$"
_TO_YEAR_FIRST = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2"}


@dataclass(frozen=True)
class Cell:
    """Expressions for the value that ``value`` names."""

    dialect: Dialect
    value: str
    field: Field

    @property
    def text(self) -> str:
        """The value as the database writes it."""
        return self.dialect.text.format(self.value)

    @property
    def tidied(self) -> str:
        """The text without outer spaces, and with its accents composed."""
        spaced = f"REPLACE({self.dialect.composed.format(self.text)}, CHR(160), ' ')"
        return self.dialect.replaced(spaced, r"^\s+|\s+$", "")

    @property
    def folded(self) -> str:
        """The tidied text in lower case, with single spaces and letters of the usual width."""
        narrow = f"TRANSLATE(LOWER({self.tidied}), '{FULL_WIDTH}', '{USUAL_WIDTH}')"
        return f"TRIM({self.dialect.replaced(narrow, _SPACES, ' ')})"

    @property
    def bare_number(self) -> str:
        """The number that the text is, without units or separators; else NULL."""
        return case((self.dialect.fits(self.tidied, _BARE), self._double(self.tidied)))

    @property
    def amount(self) -> str:
        """The number that the text spells, as 1,200, $5, 13.5% and (2.50) do; else NULL."""
        return self._amount(self.tidied)

    def _amount(self, text: str) -> str:
        signed = self.dialect.replaced(text, _OWED, r"-\1\2")
        digits = self.dialect.replaced(signed, f"[, ']|{_UNIT}", "")
        return case((self.dialect.fits(signed, _AMOUNT), self._double(digits)))

    @property
    def number(self) -> str:
        """The value of a numeric column: NULL for NaN, for words and for marks of a gap."""
        dialect = self.dialect
        spelt = case((f"{self.value} IS NOT NULL", self.amount))
        number = first_of(dialect.quick_number.format(self.value), spelt)
        if self.field.decimal == ",":
            swapped = self._amount(f"TRANSLATE({self.tidied}, '.,', ',.')")
            number = first_of(case((dialect.is_text.format(self.value), swapped)), number)
        for marker in dict.fromkeys(
            map(dialect.literal, map(as_number, ["nan", *self.field.missing]))
        ):
            number = f"NULLIF({number}, {marker})"
        return number

    @property
    def moment(self) -> str:
        """The value of a column of dates. Text with digits that it cannot read stops the query."""
        dialect, text = self.dialect, self.tidied
        if order := _TO_YEAR_FIRST.get(self.field.date_order or ""):
            text = dialect.replaced(text, f"^{_SMALL}[-/.]{_SMALL}[-/.]{_YEAR}", order)
        text = dialect.replaced(text, f"^{_YEAR}[-/.]{_SMALL}[-/.]{_SMALL}", r"\1-\2-\3")
        text = dialect.replaced(text, _CLOCK + _ZONE, r"\1")
        # A day that does not exist is a gap. A month past 12 may mean another order, which is not.
        no_day = dialect.fits(text, f"{_YEAR}-(0?[0-9]|1[0-2]|99)-{_SMALL}{_CLOCK}?")
        advice = f"Give column {self.field.name!r} the type DATE or TIMESTAMP. It holds: "
        marked = [(dialect.among(self.tidied, self.field.missing), "NULL")]
        typed, read = dialect.is_date.format(self.value), f"CAST({text} AS TIMESTAMP)"
        if self.field.zone:  # an instant goes by way of its text, which has the session's offset
            typed += f" AND NOT ({dialect.is_instant.format(self.value)})"
            zoned = dialect.fits(self.tidied, f".*{_CLOCK}{_ZONE}")
            read = case((zoned, self._on_wall_clock(read, self.field.zone)), otherwise=read)
        return case(
            (typed, dialect.moment.format(self.value)),
            *(marked if self.field.missing else ()),
            (dialect.fits(text, _MOMENT), read),
            (no_day, "NULL"),
            (
                dialect.fits(self.text, ".*[0-9].*"),
                dialect.failure.format(f"{dialect.literal(advice)} || {self.text}"),
            ),
        )

    def _on_wall_clock(self, clock: str, zone: str) -> str:
        """Move the time of a text that ends in an offset to a zone."""
        dialect = self.dialect
        text = dialect.replaced(self.tidied, "(Z|UTC)$", "+00")
        text = dialect.replaced(text, "([-+][0-9]{2})$", r"\1:00")
        hours, minutes = (
            f"CAST({dialect.replaced(text, _OFFSET, part)} AS INTEGER)"
            for part in (r"\1\2", r"\1\3")
        )
        utc = f"({clock} - ({hours} * 60 + {minutes}) * INTERVAL '1 minute')"
        if (ahead := fixed_minutes(zone)) is not None:
            return f"({utc} + {ahead} * INTERVAL '1 minute')"
        return f"TIMEZONE({dialect.literal(zone)}, TIMEZONE('UTC', {utc}))"

    def _double(self, text: str) -> str:
        return f"CAST({text} AS {self.dialect.double})"
