"""What each database spells in its own way. Users' names and values are quoted by sqlglot."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from sqlglot import exp

from pgm_tan._support.kernels import spans

Expressions: TypeAlias = Mapping[str, str]  # of one step, by the names of the columns they add

_FEW_KEYS = 16
_MOST_TERMS = 50  # in one chain of additions, since parsers limit how deep an expression is


@dataclass(frozen=True)
class Dialect:
    """A database's limits, and its templates for `str.format`."""

    name: str
    double: str
    array: str  # from numbers with commas between, and their type
    place: str  # of ``text`` among ``keys``, from 0; ``places`` has the same as JSON
    each: str  # the array of ``body`` for ``n`` from 0 to below ``count``; see `over`
    field: str
    quotient: str  # of whole numbers
    log_sum: str  # log of the sum of exp(body) for ``i`` in such a range
    quick_number: str  # a value as a number where a plain cast is enough, else NULL
    text: str  # a value as text that is compared exactly, whatever its column's collation
    moment: str  # a value that `is_date` as a timestamp
    is_date: str
    is_instant: str  # whether it is a timestamp with a time zone
    is_text: str
    microseconds: str  # since 1970
    matches: str
    composed: str  # Unicode's NFC
    failure: str  # stops the query with a message, where a timestamp is expected
    spread: str  # the columns of a row that is held as one value
    fence: str  # keeps the planner from copying a step's work into each place that uses it
    quick_code: str = "{}"  # a whole number in the type that is quickest to multiply
    preamble: str = ""
    most_columns: int | None = None
    name_bytes: int | None = None  # longer names are cut short
    names_keep_case: bool = True
    # Whether its planner copies all earlier steps into each later one, so that their number must
    # not grow with the network.
    needs_few_steps: bool = False
    most_characters: int | None = None  # of the expressions, without the tables

    def identifier(self, name: str) -> str:
        """Quote a name."""
        return exp.to_identifier(_storable(name), quoted=True).sql(self.name)

    def identity(self, name: str) -> bytes:
        """Give the key under which the database compares a name with others."""
        spelling = name.encode()[: self.name_bytes]
        return spelling if self.names_keep_case else spelling.lower()

    def literal(self, value: Any) -> str:
        """Write a text, a boolean or a number. A float keeps all its bits."""
        if isinstance(value, float):
            plain = abs(value) < float("inf") and "e" not in repr(value)
            return f"{value!r}e0" if plain else f"CAST('{value!r}' AS {self.double})"
        return exp.convert(_storable(value) if isinstance(value, str) else value).sql(self.name)

    def numbers(self, values: Iterable[float]) -> str:
        """Write an array as one text, which databases parse far faster than a list of literals."""
        return self.array.format(",".join(map(repr, values)), self.double)

    def pick(self, codes: Iterable[int], place: str) -> str:
        """Take one of some whole numbers by its place, from 0."""
        return f"({self.array.format(','.join(map(str, codes)), 'INTEGER')})[{place} + 1]"

    def switch(self, subject: str, codes: Mapping[Any, Any], otherwise: str = "NULL") -> str:
        """Look a value up, key after key."""
        arms = "".join(f"WHEN {self.literal(key)} THEN {code} " for key, code in codes.items())
        rest = "" if otherwise == "NULL" else f"ELSE {otherwise} "
        return f"CASE {subject} {arms}{rest}END" if codes else otherwise

    def search(self, text: str, codes: Mapping[str, int], otherwise: str = "NULL") -> str:
        """Do what `switch` does for a text, in a time that does not grow with many keys."""
        if len(codes) <= _FEW_KEYS:
            return self.switch(text, codes, otherwise)
        places = json.dumps({key: place for place, key in enumerate(codes)}, ensure_ascii=False)
        keys = ", ".join(map(self.literal, codes))
        place = self.place.format(text=text, keys=keys, places=self.literal(places))
        return first_of(self.pick(codes.values(), place), otherwise)

    def among(self, subject: str, values: Iterable[Any]) -> str:
        """Test for one of some values."""
        return f"{subject} IN ({', '.join(map(self.literal, values))})"

    def fits(self, text: str, pattern: str) -> str:
        """Test a whole text against a regular expression."""
        return self.matches.format(text, self.literal(f"^({pattern})$"))

    def replaced(self, text: str, pattern: str, new: str) -> str:
        """Replace every match of a regular expression."""
        return f"REGEXP_REPLACE({text}, {self.literal(pattern)}, {self.literal(new)}, 'g')"

    def over(self, count: str, digits: Mapping[str, str], body: str) -> str:
        """Make an array of a body's values, for ``n`` in a range and fields ``s.*`` made of it."""
        fields = ", ".join(self.field.format(name=k, value=v) for k, v in digits.items())
        return self.each.format(count=count, fields=fields, body=body)


def first_of(*options: str) -> str:
    """Take the first option that is not NULL. The later ones are then not worked out."""
    given = [option for option in options if option != "NULL"] or ["NULL"]
    return given[0] if len(given) == 1 else f"COALESCE({', '.join(given)})"


def case(*arms: tuple[str, Any], otherwise: Any = "NULL") -> str:
    """Take the result of the first condition that holds."""
    whens = "".join(f"WHEN {condition} THEN {result} " for condition, result in arms)
    rest = "" if otherwise == "NULL" else f"ELSE {otherwise} "
    return f"CASE {whens}{rest}END" if arms else str(otherwise)


def added(terms: Sequence[str], plus: str = " + ") -> str:
    """Add up any number of terms."""
    if len(terms) <= _MOST_TERMS:
        return plus.join(terms)
    return added([f"({added(terms[part], plus)})" for part in spans(len(terms), _MOST_TERMS)], plus)


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the null character in {text!r}. Remove it and refit.")
    return text


DUCKDB = Dialect(
    name="duckdb",
    double="DOUBLE",
    array="CAST('[{}]' AS {}[])",
    place="CAST(ENUM_CODE(TRY_CAST({text} AS ENUM({keys}))) AS INTEGER)",
    each="LIST_TRANSFORM(LIST_TRANSFORM(RANGE({count}), LAMBDA n: STRUCT_PACK({fields})), "
    "LAMBDA s: {body})",
    field="{name} := {value}",
    quotient="//",
    log_sum="LIST_REDUCE(LIST_TRANSFORM(RANGE({count}), LAMBDA i: {body}), "
    "LAMBDA a, b: GREATEST(a, b) + LN(1 + EXP(-ABS(a - b))))",
    # Its cast would read the text 1_000 as a number.
    quick_number="CASE WHEN TYPEOF({0}) <> 'VARCHAR' OR STRPOS(CAST({0} AS TEXT), '_') = 0 "
    "THEN TRY_CAST({0} AS DOUBLE) END",
    text='(CAST({} AS TEXT) COLLATE "binary")',
    moment="CAST({} AS TIMESTAMP)",
    is_date="TYPEOF({0}) SIMILAR TO 'DATE|TIMESTAMP.*'",
    is_instant="TYPEOF({0}) = 'TIMESTAMP WITH TIME ZONE'",
    is_text="TYPEOF({0}) SIMILAR TO 'VARCHAR|ENUM.*'",
    microseconds="EPOCH_US({})",
    matches="REGEXP_MATCHES({}, {})",
    composed="NFC_NORMALIZE({})",
    failure="ERROR({})",
    spread="{}.*",
    fence="",
    quick_code="CAST({} AS DOUBLE)",  # integers are checked for overflow
    names_keep_case=False,
)
POSTGRES = Dialect(
    name="postgres",
    double="FLOAT8",
    array="CAST('{{{}}}' AS {}[])",
    place="CAST(CAST({places} AS JSONB) ->> {text} AS INTEGER)",
    each="ARRAY(SELECT {body} FROM "
    "(SELECT {fields} FROM GENERATE_SERIES(0, {count} - 1) AS n OFFSET 0) AS s)",
    field="{value} AS {name}",
    quotient="/",
    log_sum="(SELECT MAX(top) + LN(SUM(EXP(GREATEST(term - top, -700)))) FROM "
    "(SELECT term, MAX(term) OVER () AS top FROM "
    "(SELECT {body} AS term FROM GENERATE_SERIES(0, {count} - 1) AS i OFFSET 0) AS a) AS b)",
    # By way of text, since even a branch that is never taken needs a cast from the column's type.
    quick_number="CASE WHEN PG_TYPEOF({0}) IN ('int2', 'int4', 'int8', 'float8', 'numeric') "
    "THEN {0}::TEXT::FLOAT8 WHEN PG_TYPEOF({0}) = 'float4'::REGTYPE THEN {0}::TEXT::FLOAT4::FLOAT8 "
    "WHEN PG_TYPEOF({0}) = 'money'::REGTYPE THEN {0}::TEXT::MONEY::NUMERIC::FLOAT8 "
    "WHEN PG_TYPEOF({0}) = 'bool'::REGTYPE THEN {0}::TEXT::BOOLEAN::INTEGER END",
    text='(CAST({} AS TEXT) COLLATE "default")',
    moment="{}::TEXT::TIMESTAMP",
    is_date="PG_TYPEOF({0}) IN ('date', 'timestamp', 'timestamptz')",
    is_instant="PG_TYPEOF({0}) = 'timestamptz'::REGTYPE",
    is_text="PG_TYPEOF({0}) IN ('text', 'varchar', 'bpchar')",
    microseconds="EXTRACT(EPOCH FROM {}) * 1000000",
    matches="{} ~ {}",
    composed="NORMALIZE({}, NFC)",
    failure="CAST({} AS TIMESTAMP)",
    spread="({}).*",
    fence=" OFFSET 0",
    preamble="/* First SET jit = off, or compiling this query can take minutes. */ ",
    most_columns=1664,
    name_bytes=63,
    needs_few_steps=True,
    most_characters=1_500_000,
)
# It has no arrays, so it serves scorecards alone, which need no more of a dialect than its quoting.
SQLITE = replace(DUCKDB, name="sqlite", double="REAL")
DIALECTS = {dialect.name: dialect for dialect in (DUCKDB, POSTGRES, SQLITE)}
