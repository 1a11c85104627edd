"""From a sheet's cells to typed columns, with a word on whatever is doubtful."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from pgm_tan._files import numbers
from pgm_tan._files.cells import (
    holds_dates,
    lookalikes,
    matches,
    tidy_column,
    without_numeric_gaps,
)
from pgm_tan._files.records import Options, Sheet, kind_option, located, option
from pgm_tan._support.messages import listing, unknown, warn

KINDS = ("numeric", "categorical", "text")

_FEW_VALUES = 10
# Leading zeros, or more digits than a float keeps, make a label of a number.
_CODE = r"0[0-9]+|[0-9]{16,}"


def typed_table(
    sheet: Sheet,
    options: Options,
    kinds: Mapping[str, str],
    on_dates: Callable[[str], None] = warn,
) -> pd.DataFrame:
    """Give each column its type, keeping the rows' numbers as the index.

    ``on_dates`` receives the message about columns of dates that have no entry in ``kinds``.
    """
    _check_kinds(kinds, sheet.cells.columns)
    stored = {name: cells for name, cells in sheet.cells.items() if not _is_text(cells)}
    texts = {
        name: tidy_column(cells, options.missing_values)
        for name, cells in sheet.cells.items()
        if name not in stored
    }
    dated = [
        name
        for name in sheet.cells
        if name not in kinds
        and sheet.kinds.get(name) not in ("numeric", "categorical")
        and (holds_dates(texts[name]) if name in texts else _stores_dates(stored[name]))
    ]
    if dated:
        on_dates(_about_dates(dated))
    settled = {**sheet.kinds, **dict.fromkeys(dated, "text"), **kinds}
    columns = {
        name: _stored_column(cells, kinds.get(name), options.missing_values)
        for name, cells in stored.items()
    }
    columns |= _numeric_columns(texts, settled, options.decimal, sheet)
    for name in [name for name in texts if name not in columns]:
        columns[name] = _text_column(texts[name], settled.get(name), sheet.states.get(name))
    index = sheet.cells.index
    whole = {name: narrowed(columns[name].reindex(index)) for name in texts}
    return pd.DataFrame({name: whole.get(name, columns[name]) for name in sheet.cells})


def narrowed(column: pd.Series) -> pd.Series:
    """Turn a column with no gaps into plain integers or booleans, if it holds only those."""
    if column.dtype == "boolean" and not column.hasnans:
        return column.astype(bool)
    if column.dtype == "float64" and (column.abs() < 2**53).all() and (column % 1 == 0).all():
        return column.astype("int64")
    return column


def _check_kinds(kinds: Mapping[str, str], columns: pd.Index) -> None:
    for name, kind in kinds.items():
        if name not in columns:
            raise unknown("column", name, columns)
        if kind not in KINDS:
            raise unknown("kind", kind, KINDS)


def _is_text(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(cells) == "string"


def _stores_dates(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(cells).startswith("date")


def _about_dates(names: list[str]) -> str:
    return (
        f"There are dates in {listing(names)}, and a network cannot learn from them as they "
        "stand. Replace them with a number, such as an age in days, or leave them out of the "
        f"model; {kind_option(names[0], 'text')} lets a column pass unread."
    )


def _stored_column(cells: pd.Series, kind: str | None, missing: Sequence[str]) -> pd.Series:
    """Adjust a column whose type came with the file."""
    if pd.api.types.infer_dtype(cells) == "decimal":
        cells = cells.astype(float)
    if len(missing) and kind != "text":
        markers = pd.to_numeric(pd.Series(list(missing)), errors="coerce").dropna()
        cells = cells.mask(cells.isin([*missing, *markers]))
    if kind == "numeric" and isinstance(cells.dtype, pd.CategoricalDtype):
        return pd.to_numeric(cells.astype(object))
    return cells.astype("category") if kind == "categorical" else cells


def _numeric_columns(
    texts: Mapping[str, pd.Series], kinds: Mapping[str, str], decimal: str | None, sheet: Sheet
) -> dict[str, pd.Series]:
    spelt = {
        name: _spelt_as_numbers(text, kinds.get(name))
        for name, text in texts.items()
        if kinds.get(name) in (None, "numeric")
    }
    found = {name: text for name, text in spelt.items() if text is not None}
    in_file = numbers.shown_mark(text.head(1000) for text in found.values())
    marks = {
        name: decimal or numbers.column_mark(text, in_file, sheet.decimal)
        for name, text in found.items()
    }
    return {
        name: _reported(numbers.parse_numbers(text, marks[name]), texts[name], name in kinds)
        for name, text in found.items()
    }


def _spelt_as_numbers(text: pd.Series, kind: str | None) -> pd.Series | None:
    """Return the cells in plain spelling if the column is numeric, and None if it is not."""
    present = without_numeric_gaps(text)
    if kind is None and len(text) and not present.str.contains("[0-9\uff10-\uff19]").any():
        return None
    spelt = numbers.plain_spelling(present)
    if kind == "numeric":
        return spelt
    good = numbers.is_number(spelt)
    if matches(spelt, _CODE).any():
        return None
    if good.all():
        return spelt
    if not _has_many_values(spelt[good]):
        return None
    if good.mean() >= 0.9 or (spelt[~good].nunique() <= 3 and spelt[good].nunique() > 2):
        return spelt
    if good.mean() >= 0.5:
        warn(
            f"Column {text.name!r} mixes numbers with text, such as {located(present[~good], 3)}, "
            f"and was read as text. To read numbers, pass {kind_option(str(text.name), 'numeric')}."
        )
    return None


def _has_many_values(spelt: pd.Series) -> bool:
    """Tell measurements from a short scale such as 2, 3, 4, in a table of any length."""
    distinct = spelt.nunique()
    if distinct > _FEW_VALUES or distinct <= 0.7 * len(spelt):
        return distinct > _FEW_VALUES
    return bool(spelt.str.contains("[.,]").any() or (distinct > 4 and spelt.str.len().min() > 1))


def _reported(values: pd.Series, text: pd.Series, settled: bool) -> pd.Series:
    bad = text[values.index[values.isna()]]
    if len(bad) == len(values) > _FEW_VALUES:
        raise ValueError(
            f"Column {text.name!r} has no numbers, though it should: {located(bad)}. Check that "
            "it is the right column, and the decimal mark."
        )
    if not bad.empty:
        override = kind_option(str(text.name), "categorical")
        otherwise = "" if settled else f", or keep every value as a state with {override}"
        warn(
            f"Column {text.name!r} holds numbers, so these cells were read as gaps: "
            f"{located(bad, 10)}. Correct them, or declare a gap with "
            f"{option('missing_values', bad.iloc[0][:40])}{otherwise}."
        )
    return values


def _text_column(text: pd.Series, kind: str | None, declared: Sequence[str] | None) -> pd.Series:
    if kind is None and matches(text, "(?i:true|false)").all():
        return (text.str.lower() == "true").astype("boolean")
    codes, distinct = text.factorize(sort=True)
    states = distinct.tolist()
    if kind != "text" and declared is None and (alike := lookalikes(states)):
        groups = "; ".join(listing(group, 5) for group in alike[:5])
        warn(
            f"Column {text.name!r} has values that differ only in letter case or punctuation, and "
            f"they stay separate states: {groups}. If they mean the same, spell them the same."
        )
    column = pd.Series(pd.Index(states).take(codes), text.index)
    if kind != "categorical":
        return column
    if declared is None and matches(text, r"-?[0-9]+(?:\.[0-9]+)?").all():
        states.sort(key=float)
    return column.astype(pd.CategoricalDtype(states if declared is None else declared))
