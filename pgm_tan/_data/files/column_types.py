"""From a sheet's cells to typed columns under one decimal mark, with warnings of doubts.

Which texts are numbers is decided in `pgm_tan._data.spelling.numbers`, for DataFrames too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._data.files.sheet import Options, Sheet, located, option
from pgm_tan._data.spelling import numbers
from pgm_tan._data.spelling.numbers import OTHER_MARK, SAMPLE_TEXTS, read_numbers, strays
from pgm_tan._data.spelling.text import (
    Texts,
    characters_in,
    lookalikes,
    matches,
    tidy_all,
    without_nulls,
)
from pgm_tan._support.messages import kind_option, listing, unknown, warn
from pgm_tan._support.types import Bools, Floats, Ints

_PROBE_ROWS = 2000

KINDS = ("numeric", "categorical", "text")


@dataclass(frozen=True)
class Distinct:
    """Tidy texts in the order of their first rows, and each row's text, or -1 if it is missing.

    A long column whose cells seldom repeat keeps a text for each row, since that is quicker.
    """

    name: str
    texts: pa.Array
    codes: np.ndarray
    rows: pd.Index
    verbatim: pa.ChunkedArray | None  # the cells, if none was tidied or is a missing value

    @classmethod
    def of(cls, cells: pd.Series, markers: Sequence[str]) -> "Distinct":
        """Gather a column's cells."""
        typed = without_nulls(pa.table({"cells": cells})["cells"])
        if len(typed[:_PROBE_ROWS].unique()) > 0.9 * _PROBE_ROWS:
            spelt, codes = typed.combine_chunks(), np.arange(len(typed), dtype=np.int32)
        else:
            found = typed.dictionary_encode().combine_chunks()
            spelt, codes = found.dictionary, found.indices.to_numpy()
        texts = tidy_all(spelt)
        if not texts.equals(spelt):
            merged, typed = texts.dictionary_encode(), None
            texts, codes = merged.dictionary, merged.indices.to_numpy()[codes]
        dropped = reduce(pc.or_, (pc.equal(texts, marker) for marker in markers))
        return cls(str(cells.name), texts, codes, cells.index, typed).without(np.array(dropped))

    @cached_property
    def counts(self) -> Ints:
        """The number of rows with each text."""
        if len(self.texts) == np.count_nonzero(self.codes >= 0):
            return np.broadcast_to(1, len(self.texts))
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def without(self, dropped: Bools) -> "Distinct":
        """Make missing values of some texts."""
        if not dropped.any():
            return self
        codes = np.full(len(dropped) + 1, -1, np.int32)
        codes[:-1][~dropped] = np.arange(np.count_nonzero(~dropped), dtype=np.int32)
        return replace(
            self, texts=self.texts.filter(~dropped), codes=codes.take(self.codes), verbatim=None
        )

    def spread(self, values: pa.Array) -> pa.Array:
        """Give each row the value of its text, or null."""
        return values.take(pa.array(self.codes, mask=self.codes < 0))

    def located(self, chosen: Bools, limit: int = 5) -> str:
        """List the cells that hold the chosen texts, with their row numbers."""
        at = np.flatnonzero(np.append(chosen, False)[self.codes])
        return located(self.texts.take(self.codes[at]).to_pandas().set_axis(self.rows[at]), limit)


def typed_table(sheet: Sheet, options: Options, kinds: Mapping[str, str]) -> pd.DataFrame:
    """Give each column its type, keeping the rows' numbers as the index."""
    _check_kinds(kinds, sheet.cells.columns)
    settled, columns, texts = {**sheet.kinds, **kinds}, {}, {}
    for name, cells in sheet.cells.items():
        kind, markers = kinds.get(name), options.markers(name)
        cells = sheet.percentages.get(name, cells)
        if _is_text(cells, kind == "numeric" or (kind == "text" and not options.scoring)):
            is_state = kind == "text" and "?" in options.model_states
            missing = [""] if is_state else numbers.MISSING_MARKS
            texts[name] = Distinct.of(cells, [*missing, *markers])
        else:
            columns[name] = _stored_column(cells, kind, markers)
    candidates = {name for name in texts if settled.get(name) in (None, "numeric")}
    shown = options.decimal or (sheet.decimal if sheet.decimal in ".," else None)
    shown = shown or shown_mark([texts[name].texts for name in candidates], sheet.decimal)
    trained = options.training_decimal
    shown = shown or (trained if sheet.decimal != "usual" else None)
    in_percent = []
    for name in list(texts):
        kind, mark, column = settled.get(name), shown or ".", texts.pop(name)
        column = column.without(_equal_as_numbers(column.texts, options.markers(name), mark))
        if kind == "numeric" and options.decimal is None and _has_other_mark(column.texts, mark):
            mark = OTHER_MARK[mark]
        if (values := _numbers(column, kind, mark)) is None:
            columns[name] = _text_column(column, kind, options.scoring)
            continue
        if options.decimal is None and (shown is None or shown != trained):
            _check_mark(column, shown, sheet.decimal)
        columns[name] = _numeric_column(column, values, kind)
        in_percent += [name] * are_percentages(column.texts, values)
    table = pd.DataFrame({name: columns[name] for name in sheet.cells}, copy=False)
    if shown == ",":  # so that a model of this table reads typed numbers in the same way
        table.attrs["decimal"] = shown
    if in_percent:  # and a workbook's percentages as they are shown
        table.attrs["percent"] = in_percent
    return table


def are_percentages(texts: pa.Array, values: Floats) -> bool:
    """Say whether some of the texts that have values are written with a percent sign."""
    signed = characters_in(texts, "%")
    return bool(signed and characters_in(texts.filter(~np.isnan(values)), "%"))


def narrowed(column: pd.Series) -> pd.Series:
    """Turn a complete column into plain integers or booleans, if it holds only those."""
    if column.dtype == "boolean" and not column.hasnans:
        return column.astype(bool)
    if column.dtype == "float64" and _are_whole(column.to_numpy()):
        return column.astype("int64")
    return column


def _are_whole(values: Floats) -> bool:
    return all(((np.rint(v) == v) & (abs(v) < 2**53)).all() for v in (values[:100], values))


def _check_kinds(kinds: Mapping[str, str], columns: pd.Index) -> None:
    for name, kind in kinds.items():
        if name not in columns:
            raise unknown("column", name, columns)
        if kind not in KINDS:
            raise unknown("kind", kind, KINDS)


def _is_text(cells: pd.Series, despite_categories: bool) -> bool:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return despite_categories and pd.api.types.is_string_dtype(cells.cat.categories)
    return pd.api.types.infer_dtype(cells) == "string"


def _equal_as_numbers(texts: Texts, markers: Sequence[str], mark: str) -> Bools:
    """Find the other spellings of markers that are numbers. A code such as 007 is not one."""
    values = np.fmin(numbers.read_numbers(markers), numbers.read_numbers(markers, mark))
    if np.isnan(values).all():
        return np.zeros(len(texts), bool)
    return np.isin(numbers.read_numbers(texts, mark), values) & ~numbers.zero_padded(texts)


def _stored_column(cells: pd.Series, kind: str | None, markers: Sequence[str]) -> pd.Series:
    """Adjust a column whose type came with the file."""
    if isinstance(cells.dtype, pd.ArrowDtype):
        cells = pa.array(cells).to_pandas().set_axis(cells.index)
    if pd.api.types.infer_dtype(cells) == "decimal":
        cells = cells.astype(float)
    missing = [*markers, *(value for value in numbers.read_numbers(markers) if value == value)]
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.cat.remove_categories(
            cells.cat.categories[cells.cat.categories.isin(missing)]
        )
        return pd.to_numeric(cells.astype(object)) if kind == "numeric" else cells
    if missing and pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells):
        cells = cells.mask(cells.isin(missing))
    return cells.astype("category") if kind == "categorical" else cells


def _has_other_mark(texts: pa.Array, mark: str) -> bool:
    """Say whether many numbers need the other decimal mark, and none needs this one."""
    if not characters_in(texts, OTHER_MARK[mark]):
        return False
    own, other = (~np.isnan(read_numbers(texts, each)) for each in (mark, OTHER_MARK[mark]))
    return bool((other & ~own).sum() > numbers.FEW_VALUES and not (own & ~other).any())


def _numbers(column: Distinct, kind: str | None, mark: str) -> Floats | None:
    """Return the texts' values if the column is numeric, and warn if it only just is not."""
    if kind == "numeric" or (kind is None and not len(column.texts)):
        return numbers.read_numbers(column.texts, mark)
    texts = column.texts[: numbers.SAMPLE_TEXTS]
    if kind is not None or matches(texts, "[A-Za-z].*").all():
        return None
    if (values := numbers.numbers_held(column.texts, column.counts, mark)) is not None:
        return values
    rows = column.counts[: len(texts)]
    values, other = numbers.read_numbers(texts, mark), numbers.OTHER_MARK[mark]
    bad = numbers.strays(texts, values)
    good = ~(np.isnan(values) | numbers.zero_padded(texts) | numbers.too_long(texts))
    varied = numbers.are_measurements(texts.filter(good), rows[good].sum())
    if numbers.needs_other_mark(texts, rows, mark):
        remedy = f"A file has one decimal mark; for {other!r}, pass {option('decimal', other)}"
    elif varied and rows[good].sum() >= rows[bad].sum() > 0:
        remedy = f"To read numbers, pass {kind_option(column.name, 'numeric')}"
    else:
        return None
    shown = column.located(np.pad(bad, (0, len(column.texts) - len(bad))), 3)
    warn(f"Column {column.name!r} mixes numbers with text, such as {shown}, and is text. {remedy}.")
    return None


def _numeric_column(column: Distinct, values: Floats, kind: str | None) -> pd.Series:
    bad = numbers.strays(column.texts, values)
    if np.isnan(values).all() and column.counts[bad].sum() > numbers.FEW_VALUES:
        raise ValueError(
            f"Column {column.name!r} has no numbers, though it should: {column.located(bad)}. "
            "Check that it is the right column, and the decimal mark."
        )
    if bad.any():
        override = kind_option(column.name, "categorical")
        otherwise = "" if kind else f", or keep every value as a state with {override}"
        warn(
            f"Column {column.name!r} holds numbers, so these cells were read as missing values: "
            f"{column.located(bad, 10)}. Correct them, or declare a missing value with "
            f"{option('missing_values', str(column.texts[bad.argmax()])[:40])}{otherwise}."
        )
    if (column.codes < 0).any():
        values = np.append(values, np.nan)[column.codes]
    else:
        values = values.astype(np.int64) if _are_whole(values) else values
        values = values if len(values) == len(column.codes) else values[column.codes]
    return pd.Series(values, column.rows, copy=False)


def _text_column(column: Distinct, kind: str | None, scoring: bool) -> pd.Series:
    texts = column.texts
    if kind is None and len(texts) < 50 and matches(texts, "(?i:true|false)").all():
        truths = column.spread(pc.equal(pc.ascii_lower(texts), "true"))
        return narrowed(pd.Series(pd.BooleanDtype().__from_arrow__(truths), column.rows))
    compared = kind is None and len(texts) <= numbers.SAMPLE_TEXTS
    if compared and (alike := lookalikes(sorted(texts.to_pylist()))):
        groups = "; ".join(listing(group, 5) for group in alike[:5])
        warn(
            f"Column {column.name!r} has values that differ only in a full stop, "
            f"and they stay separate states: {groups}. If they mean the same, spell them the same."
        )
    if kind != "categorical" and not scoring:
        cells = (column.verbatim or column.spread(texts)).to_pandas().set_axis(column.rows)
        return cells.where(column.codes >= 0) if cells.dtype == object else cells  # NaN, not None
    states = sorted(texts.unique().to_pylist())
    if matches(texts, r"-?[0-9]+(?:\.[0-9]+)?").all():
        states.sort(key=float)
    places = column.spread(pc.index_in(texts, pa.array(states, texts.type))).fill_null(-1)
    return pd.Series(pd.Categorical.from_codes(places.to_numpy(), states), column.rows)


def shown_mark(columns: Sequence[pa.Array], suggested: str) -> str | None:
    """Return the mark that more of the columns' distinct texts need, or None if they leave it open.

    Where the point is usual, one column that needs it is enough.
    """
    for length in (SAMPLE_TEXTS, None):
        leads = [_lead_of_point(texts[:length]) for texts in columns]
        if sum(leads) > 0 or (suggested == "usual" and max(leads, default=0) > 0):
            return "."
        if sum(leads) < 0:
            return ","
    return None


def _check_mark(column: Distinct, shown: str | None, suggested: str) -> None:
    """Warn, or refuse, if a column of numbers has cells such as 1,234, whose mark is in doubt."""
    marks = OTHER_MARK[shown] if shown else ".,"
    if not characters_in(column.texts, marks):
        return
    doubtful = matches(column.texts, rf"[^\d.,]*[1-9]\d?\d?[{marks}]\d\d\d[^\d.,]*")
    if not doubtful.any():
        return
    grouped = doubtful & matches(column.texts, f".*[{OTHER_MARK[shown or '.']}].*")
    opening = f"Column {column.name!r} has ambiguous numbers, whose mark"
    ending = (
        f"{column.located(grouped if grouped.any() else doubtful)}. Say which mark is decimal with "
        f"{option('decimal', '.')} or {option('decimal', ',')}, or keep the cells as states with "
        f"{kind_option(column.name, 'categorical')}."
    )
    if shown is None and (suggested == "open" or grouped.any()):
        raise ValueError(f"{opening} may set off thousands or decimals: {ending}")
    if grouped.any() and not matches(column.texts, r"\D*\d+[.,]\d{3}[.,].+").any():
        warn(f"{opening} was taken to set off thousands: {ending}")
    # Whoever writes three decimals writes them in every cell, so 870 beside 2.261 is suspect.
    if shown is None and suggested == "likely" and matches(column.texts, r"-?\d{1,3}").any():
        warn(f"{opening} was taken to set off decimals: {ending}")


def _lead_of_point(texts: pa.Array) -> int:
    """Count the texts that need a point, less those that need a comma, unless most are words."""
    if not characters_in(texts, ".,"):
        return 0
    by_point, by_comma = (read_numbers(texts, mark) for mark in ".,")
    if strays(texts, np.fmin(by_point, by_comma)).mean() >= 0.5:
        return 0
    return int(np.isnan(by_comma).sum() - np.isnan(by_point).sum())
