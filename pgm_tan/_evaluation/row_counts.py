"""What some rows show of a model, counted so that the parts of a table add up."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.schema.changes import find_changes
from pgm_tan._data.schema.date_parts import day_numbers
from pgm_tan._data.schema.encoding import encode
from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.tables.columns import Column, read_column
from pgm_tan._evaluation.population import GroupCounts, count_groups
from pgm_tan._network.inference.posteriors import posteriors
from pgm_tan._network.model.model import Model, require_possible
from pgm_tan._support.limits import MAX_CELLS
from pgm_tan._support.types import Floats, Ints

_MOST_STRAYS = 5


@dataclass(frozen=True)
class RowCounts:
    """Counts of all rows, and the class and the probabilities of those that have a label.

    A table of counts has a row for each state, one for missing values and one for unseen values. It
    has a column for each class, one for rows without a label and one for labels that are no class.
    """

    classes: Ints  # the sums of any table's columns
    tables: dict[Variable, Ints]
    outside: Ints  # for each needed column, the rows beyond the range of training
    scores: list[Ints]  # for each class, the rows in each bin of `Model.scores`
    unseen: dict[Hashable, Counter[Any]]  # for each column, the rows of each value that is new
    changes: dict[Hashable, str]  # from `find_changes`, in any part of the table
    strays: tuple[Any, ...]  # some of the labels that are no class
    truth: Ints
    proba: Floats  # (labelled rows, classes)
    groups: GroupCounts | None  # of the labelled rows, for a single network


def count_rows(model: Model, rows: pd.DataFrame, threads: int = 1) -> RowCounts:
    """Score and count some rows, which may have the class column."""
    schema, n_classes = model.schema, len(model.classes)
    labels, strays = read_truth(schema, rows)
    columns, proba = score_rows(model, rows, threads)
    (codes, unseen), by_name = schema.encode(columns, threads), {c.name: c for c in columns}
    profiled = [each.profile.variable for each in schema.needed if each.profile]
    return RowCounts(
        classes=np.bincount(labels, minlength=n_classes + 2),
        tables={
            variable: _count(variable, by_name[variable.name], labels, n_classes + 2)
            for variable in dict.fromkeys([*schema.observed, *profiled])
        },
        outside=np.array([_count_outside(each, by_name[each.name]) for each in schema.needed]),
        scores=[
            np.bincount(np.searchsorted(bins.cuts, proba[:, c]), minlength=len(bins.counts))
            for c, bins in enumerate(model.scores or ())
        ],
        unseen={own.name: _rows_of(by_name[own.name], values) for own, values in unseen},
        changes=dict(find_changes(schema, columns, codes)),
        strays=strays,
        truth=labels[labels < n_classes],
        proba=proba[labels < n_classes],
        groups=count_groups(model, codes, labels, proba),
    )


def score_rows(model: Model, rows: pd.DataFrame, threads: int) -> tuple[list[Column], Floats]:
    """Read some rows and give their probabilities, leaving to the checks what would be warnings."""
    schema = model.schema
    frame = schema.select(rows.drop(columns=[schema.target.name], errors="ignore"), model.learner)
    columns = schema.read(frame, threads)
    scores = model.score_columns(columns, threads)[0]
    require_possible(scores, frame.index)
    return columns, posteriors(scores, threads)


def add_up(parts: Iterable[RowCounts]) -> RowCounts:
    """Add up the parts of a table. Only the labelled rows' probabilities take room."""
    whole, truths, probas, cells = None, [], [], 0
    for part in parts:
        if (cells := cells + part.proba.size) > MAX_CELLS:
            raise ValueError(
                f"The labelled rows times the classes are over the limit of {MAX_CELLS:,}. "
                "Evaluate a sample, or leave the class column out to get the drift alone."
            )
        whole = part if whole is None else _add_counts(whole, part)
        truths.append(part.truth)
        probas.append(part.proba)
    if whole is None or not whole.classes.any():
        raise ValueError("The table has no rows, so there is nothing to evaluate.")
    return replace(whole, truth=np.concatenate(truths), proba=np.concatenate(probas))


def read_truth(schema: Schema, rows: pd.DataFrame) -> tuple[Ints, tuple[Any, ...]]:
    """Give each row's column in a table of counts, and some of the labels that are no class."""
    target = schema.target
    if target.name not in (names := schema.own_names(rows.columns)):
        return np.full(len(rows), len(target.states)), ()
    field = replace(Field.plain(target.name), missing=schema.needed[0].missing)
    (column,) = field.read(read_column(target.name, rows.iloc[:, names.index(target.name)]))
    places, strays = _places(target, column)
    return places, tuple(strays[:_MOST_STRAYS])


def _places(variable: Variable, column: Column) -> tuple[Ints, list[Any]]:
    """Encode a column, but keep unseen values apart from missing values, and list them."""
    (codes,), unseen = encode([variable], [column])
    places = np.minimum(codes, variable.code_of_missing).astype(np.int64)
    if not unseen:
        return places, []
    column, strays = column.categories(), set(unseen[0].values)
    is_stray = np.array([*(value in strays for value in column.values), False])
    return np.where(is_stray[column.codes], variable.code_of_missing + 1, places), unseen[0].values


def _rows_of(column: Column, values: list[Any]) -> Counter[Any]:
    column, wanted = column.categories(), set(values)
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.values)).tolist()
    return Counter({v: n for v, n in zip(column.values, counts, strict=True) if n and v in wanted})


def _count(variable: Variable, column: Column, labels: Ints, width: int) -> Ints:
    cells = _places(variable, column)[0] * width + labels
    return np.bincount(cells, minlength=(variable.code_of_missing + 2) * width).reshape(-1, width)


def _count_outside(field: Field, column: Column) -> int:
    if field.profile is None or field.profile.span is None:
        return 0
    numbers = day_numbers(column) if field.date_order else column.numbers()
    (low, high) = field.profile.span
    amounts = np.isfinite(numbers) & ~np.isin(numbers, field.profile.variable.special)
    return int(np.count_nonzero(amounts & ((numbers < low) | (numbers > high))))


def _add_counts(one: RowCounts, other: RowCounts) -> RowCounts:
    return replace(
        one,
        classes=one.classes + other.classes,
        tables={variable: one.tables[variable] + other.tables[variable] for variable in one.tables},
        outside=one.outside + other.outside,
        scores=[first + second for first, second in zip(one.scores, other.scores, strict=True)],
        unseen={
            name: one.unseen.get(name, Counter()) + other.unseen.get(name, Counter())
            for name in one.unseen | other.unseen
        },
        changes=other.changes | one.changes,
        strays=tuple(dict.fromkeys(one.strays + other.strays))[:_MOST_STRAYS],
        groups=one.groups.plus(other.groups) if one.groups else other.groups,
    )
