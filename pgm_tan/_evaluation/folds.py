"""Cross-validation: cutting a table into folds, and fitting and scoring a learner on one."""

import sys
import time
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import check_cv

from pgm_tan._data.binning.roles import role_of
from pgm_tan._data.schema.date_parts import day_numbers, read_days, shown_century, shown_order
from pgm_tan._data.tables.columns import read_column
from pgm_tan._estimators.base import Classifier, fit_in_groups
from pgm_tan._evaluation.figures import losses
from pgm_tan._learning.training.units import Groups, Units, units_in
from pgm_tan._support.messages import collected_warnings, unknown
from pgm_tan._support.types import Floats, Ints
from pgm_tan.metrics._auc import multiclass_auc
from pgm_tan.metrics._inputs import require_count


class Fold(NamedTuple):
    """The positions of the rows to learn from, and of those to score."""

    repeat: int
    number: int
    train: Ints
    test: Ints
    units: Units  # of the whole table
    declared: bool  # whether the user said what the units are

    def groups(self, found_too: bool) -> Groups:
        """Give the training rows' groups: as they were declared, or perhaps as they were found."""
        if self.units.groups is None:
            return False if self.declared else None
        return self.units.groups[self.train] if self.declared or found_too else None


@dataclass(frozen=True)
class CrossValidation:
    """How to make folds; `compare` documents the fields."""

    n_folds: int = 5
    n_repeats: int = 1
    seed: int = 0
    time: Hashable = None
    in_order: bool = False
    group: Hashable = None  # False declares the rows independent
    cv: Any = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        require_count(self.n_folds, "n_folds", 2)
        require_count(self.n_repeats, "n_repeats")
        for option, column in (("time", self.time), ("group", self.group)):
            if not isinstance(column, Hashable):
                raise TypeError(f"{option} must be the name of a column of data, not its values.")
        if self.time is not None and self.in_order:
            raise ValueError("Give time (--time) or in_order (--in-order), not both.")
        if self.by_time and self.group_column is not None and self.cv is None:
            raise ValueError("Split by time or by group, not both. Choose what new rows will be.")
        if isinstance(self.cv, int | float | str):
            raise TypeError("cv must be a scikit-learn splitter. For a number, use n_folds.")

    @property
    def by_time(self) -> bool:
        """Whether the rows have an order in time."""
        return self.in_order or self.time is not None

    @property
    def n_passes(self) -> int:
        """How often the table is cut into folds. Time can be cut in only one way."""
        return 1 if self.by_time else self.n_repeats

    @property
    def columns(self) -> list[Hashable]:
        """The columns that make the folds, and so are not learned from."""
        return list(dict.fromkeys(n for n in (self.time, self.group_column) if n is not None))

    @property
    def group_column(self) -> Hashable:
        """The column of groups, or None."""
        return None if self.group is False else self.group

    def groups_in(self, rows: pd.DataFrame) -> Any:
        """Give what ``fit`` takes as its groups."""
        return self.group if self.group_column is None else rows[self.group]

    def words(self, units: Units | None = None) -> str:
        """What the folds are, and what scored each."""
        if self.by_time:
            order = "in the order of the rows" if self.in_order else f"by {self.time!r}"
            return f"{self.n_folds} periods {order}, each scored by a model of the rows before it"
        whole = "" if self.group_column is None else f" that keep each {self.group!r} whole"
        if not whole and units and units.summary:
            whole = f" that keep {units.summary.words} whole"
        return f"{self.n_folds} folds{whole}, each scored by a model that never saw it"

    def require_columns(self, rows: pd.DataFrame) -> None:
        """Refuse a table in which the columns that make the folds are absent or incomplete."""
        for name in self.columns:
            if name not in rows.columns:
                raise unknown("column to split by:", name, rows.columns)
            if n_missing := rows[name].isna().sum():
                raise ValueError(
                    f"Column {name!r} is empty in {n_missing:,} of the rows, which then belong to "
                    "no fold. Fill them in, or drop those rows."
                )

    def folds(self, rows: pd.DataFrame, codes: Ints, target: Hashable) -> Iterator[Fold]:
        """Cut a table, given the number of each row's class and the name of their column."""
        if target in self.columns:
            raise ValueError(
                f"The target {target!r} cannot also make the folds. Split by another column."
            )
        self.require_columns(rows)
        given: Any = self.group if self.group_column is None else pd.factorize(rows[self.group])[0]
        attributes = rows.drop(columns=[target, *self.columns], errors="ignore")
        # A split by time, or the user's own, already says which rows are new.
        units = units_in(attributes, codes, None, given, self.cv is None and not self.by_time)
        counted = codes[units.firsts] if units.groups is None else codes
        if self.cv is None and (largest := np.bincount(counted).max()) < self.n_folds:
            raise ValueError(
                f"The target {target!r} has at most {largest} rows in a class, too few for "
                f"{self.n_folds} folds. Lower n_folds, or cut a continuous target into classes."
            )
        # Without a column of times, a copy is as old as its original.
        times: Any = units.numbers if units.groups is None else np.arange(len(codes))
        times = times if self.time is None else self._times(rows[self.time])
        if self.cv is not None:
            pairs = _as_told(self.cv, rows, codes, units.groups, np.argsort(times, kind="stable"))
        elif self.by_time:
            pairs = _periods(times, self.n_folds)
        else:
            pairs = self._shuffled(units, codes)
        per_pass = self.n_folds if self.cv is None else sys.maxsize
        declared = self.group is not None
        return (Fold(*divmod(n, per_pass), *pair, units, declared) for n, pair in enumerate(pairs))

    def _shuffled(self, units: Units, codes: Ints) -> Iterator[tuple[Ints, Ints]]:
        if units.groups is not None and (n_groups := units.groups.max() + 1) < self.n_folds:
            subject = "The table" if self.group is None else f"Column {self.group!r}"
            raise ValueError(
                f"{subject} has {n_groups} groups, too few for {self.n_folds} folds. "
                "Lower n_folds (--n-folds)."
            )
        random = np.random.RandomState(self.seed)
        passes = (units.folds(codes, self.n_folds, random) for _ in range(self.n_repeats))
        return chain.from_iterable(passes)

    def _times(self, values: pd.Series) -> Floats:
        """Give numbers that rise with dates, numbers or ordered categories."""
        if isinstance(values.dtype, pd.CategoricalDtype):
            if values.cat.ordered:
                return values.cat.codes.to_numpy()
            values = values.astype(object)
        column = read_column(self.time, values)
        if role_of(column, None) == "dates":
            order = shown_order(column, self.date_order)
            times = day_numbers(read_days(column, order, shown_century(column, order)))
        else:
            times = column.numbers()
        if np.isnan(times).any():
            raise ValueError(
                f"Column {self.time!r} has {values.iloc[np.isnan(times).argmax()]!r}, which is no "
                "date and no number. Correct it, or sort the rows and pass --in-order "
                "(in_order=True)."
            )
        return times


def _periods(times: Floats | Ints, n_folds: int) -> Iterator[tuple[Ints, Ints]]:
    """Cut time into periods of about equal rows, and test on each but the first.

    Unlike scikit-learn's ``TimeSeriesSplit``, this never parts rows of the same time.
    """
    _, moment, counts = np.unique(times, return_inverse=True, return_counts=True)
    if len(counts) <= n_folds:
        raise ValueError(
            f"The rows have {len(counts)} different times, and {n_folds} folds need "
            f"{n_folds + 1}. Lower n_folds (--n-folds), or use a finer column."
        )
    ends, cuts = counts.cumsum(), [0]
    for left in range(n_folds, 0, -1):
        nearest = np.abs(ends - len(times) * (1 - left / (n_folds + 1))).argmin() + 1
        cuts.append(min(max(nearest, cuts[-1] + 1), len(counts) - left))
    period = np.searchsorted(cuts[1:], moment, side="right")
    return (
        (np.flatnonzero(period < p), np.flatnonzero(period == p)) for p in range(1, n_folds + 1)
    )


def _as_told(
    cv: Any, rows: pd.DataFrame, codes: Ints, groups: Ints | None, order: Ints
) -> Iterator[tuple[Ints, Ints]]:
    """Ask a splitter, to which the rows are shown in the order of time."""
    shown = rows.iloc[order], codes[order], None if groups is None else groups[order]
    for train, test in check_cv(cv).split(*shown):
        if (
            not len(order[train])
            or not len(order[test])
            or np.isin(order[test], order[train]).any()
        ):
            raise ValueError("cv must give some rows to train on, and other rows to test on.")
        yield order[train], order[test]


@dataclass(frozen=True)
class LabelledTable:
    """A table's attributes and target, with the target's classes numbered."""

    X: pd.DataFrame
    y: pd.Series
    codes: Ints
    classes: list[Any]


@dataclass(frozen=True)
class FoldFit:
    """A learner fitted on a fold's training rows, and how it did on the test rows."""

    model: Any
    scores: Floats  # (test rows, the table's classes): probabilities, if the learner has them
    figures: dict[str, float]  # n_train, n_test, auc, accuracy, and the losses of probabilities
    seconds: float
    warnings: list[str]  # of the fit


def fit_fold(learner: Any, table: LabelledTable, fold: Fold) -> FoldFit:
    """Fit a copy of any scikit-learn classifier on a fold's training rows, and score the rest."""
    model, train, test = clone(learner), fold.train, fold.test
    X_train, y_train, X_test = table.X.iloc[train], table.y.iloc[train], table.X.iloc[test]
    groups = fold.groups(found_too=isinstance(model, Classifier) and model._finds_units)
    probabilistic = hasattr(model, "predict_proba")
    with collected_warnings() as captured:
        start = time.perf_counter()
        fit_in_groups(model, X_train, y_train, groups)
        # Later warnings are of values that the training rows lack, which any split produces.
        fit_warnings = list(captured)
        own = model.predict_proba(X_test) if probabilistic else _margins(model, X_test)
        seconds = time.perf_counter() - start
        truth, columns = table.codes[test], [table.classes.index(c) for c in model.classes_]
        if isinstance(model, Classifier):
            correct = np.take(columns, own.argmax(axis=1)) == truth
        else:  # another classifier may have a threshold of its own, so it has to be asked
            correct = np.ravel(model.predict(X_test)) == table.y.to_numpy()[test]
    if np.isnan(own).any():
        raise ValueError("It predicted NaN.")
    # A class that no training row had gets a column too, with the lowest score.
    scores = np.full((len(test), len(table.classes)), 0.0 if probabilistic else -np.inf)
    scores[:, columns] = own
    figures = {
        "n_train": len(train),
        "n_test": len(test),
        "auc": multiclass_auc(truth, scores),
        "accuracy": float(np.mean(correct)),
        **(losses(truth, scores) if probabilistic else {}),
    }
    return FoldFit(model, scores, figures, seconds, fit_warnings)


def _margins(model: Any, X: pd.DataFrame) -> Floats:
    """Give one score per class from a classifier that has no probabilities."""
    if not hasattr(model, "decision_function"):
        return np.equal.outer(model.predict(X), model.classes_).astype(float)
    margins = model.decision_function(X)
    return np.c_[-margins, margins] if margins.ndim == 1 else margins
