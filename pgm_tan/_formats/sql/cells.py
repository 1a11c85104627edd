"""One cell of a column of unknown type, read in SQL as text, as a number or as a date."""

from dataclasses import dataclass

from pgm_tan._formats.sql.dialects import Dialect, case, first_of
from pgm_tan._schema.fields import Field
from pgm_tan._tables.columns import as_number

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
        """The tidied text in lower case, with single spaces."""
        return self.dialect.replaced(f"LOWER({self.tidied})", r"\s+", " ")

    @property
    def bare_number(self) -> str:
        """The number that the text is, without units or separators; else NULL."""
        return case((self.dialect.fits(self.tidied, _BARE), self._double(self.tidied)))

    @property
    def amount(self) -> str:
        """The number that the text spells, as 1,200, $5, 13.5% and (2.50) do; else NULL."""
        signed = self.dialect.replaced(self.tidied, _OWED, r"-\1\2")
        digits = self.dialect.replaced(signed, f"[, ']|{_UNIT}", "")
        return case((self.dialect.fits(signed, _AMOUNT), self._double(digits)))

    @property
    def number(self) -> str:
        """The value of a numeric column: NULL for NaN, for words and for marks of a gap."""
        dialect = self.dialect
        spelt = case((f"{self.value} IS NOT NULL", self.amount))
        number = first_of(dialect.quick_number.format(self.value), spelt)
        for gap in dict.fromkeys(
            map(dialect.literal, map(as_number, ["nan", *self.field.missing]))
        ):
            number = f"NULLIF({number}, {gap})"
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
        return case(
            (dialect.is_date.format(self.value), dialect.moment.format(self.value)),
            *(marked if self.field.missing else ()),
            (dialect.fits(text, _MOMENT), f"CAST({text} AS TIMESTAMP)"),
            (no_day, "NULL"),
            (
                dialect.fits(self.text, ".*[0-9].*"),
                dialect.failure.format(f"{dialect.literal(advice)} || {self.text}"),
            ),
        )

    def _double(self, text: str) -> str:
        return f"CAST({text} AS {self.dialect.double})"
