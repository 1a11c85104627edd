"""Reading true classes and scores, and matching the scores' columns to the classes."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgm_tan._data.spelling.text import places_among, respellings
from pgm_tan._data.tables.frames import require_same_order
from pgm_tan._data.tables.weights import read_weights
from pgm_tan._support.messages import listing, unknown
from pgm_tan._support.types import Bools, Floats, Ints

ClassOrder: TypeAlias = Iterable[Hashable] | None

# Loose enough for probabilities that were rounded to two decimals in a file.
_ROUNDING_PER_CLASS = 0.005


@dataclass(frozen=True)
class Ranking:
    """One class against the rest, with a score that rises with that class."""

    hits: Bools
    scores: Floats
    weights: Floats

    @cached_property
    def levels(self) -> Ints:
        """Each row's place among the distinct scores, the highest first."""
        return np.unique(-self.scores, return_inverse=True)[1]

    @property
    def thresholds(self) -> Floats:
        """Infinity, which no row is taken to reach, and then the distinct scores, falling."""
        distinct = np.empty(self.levels.max() + 1)
        distinct[self.levels] = self.scores
        return np.r_[np.inf, distinct]

    def running_total(self, amounts: ArrayLike = 1.0) -> Floats:
        """Sum the rows' weighted amounts down to each of the `thresholds`."""
        return np.r_[0.0, np.bincount(self.levels, self.weights * np.asarray(amounts)).cumsum()]


@dataclass(frozen=True)
class Scored:
    """True classes and scores of the rows that have any weight."""

    classes: list[Any]
    codes: Ints
    scores: Floats  # (rows,) or (rows, classes)
    weights: Floats
    kept: Bools  # which of the given rows these are

    def ranking(self, positive: Hashable, *, symmetric: bool = False) -> Ranking:
        """Set one class against the rest.

        For a ``symmetric`` measure either of two columns serves, so neither need be named.
        """
        if positive is None and symmetric and self.scores.shape[1:] == (2,):
            positive = self.classes[1]
        code = find_positive(self.classes, positive)
        scores = self.scores if self.scores.ndim == 1 else self.scores[:, code]
        return Ranking(self.codes == code, scores, self.weights)

    def roc_ranking(self, positive: Hashable) -> Ranking:
        """Give the ranking behind a ROC curve, which needs rows on both sides."""
        self.require_two_classes()
        ranking = self.ranking(positive, symmetric=True)
        if not ranking.hits.any():
            raise ValueError(f"y has no row of the positive class {positive!r}, so none to rank.")
        return ranking

    def require_two_classes(self) -> None:
        """Refuse rows that are all of one class."""
        if (self.codes == self.codes[0]).all():
            raise ValueError(
                f"y has only one class, {self.classes[self.codes[0]]!r}. "
                "A ranking is judged on rows of at least two classes."
            )


def read_scored(
    y: ArrayLike, scores: ArrayLike, sample_weight: ArrayLike | None, labels: ClassOrder
) -> Scored:
    """Check true classes against a score vector or one column of scores per class."""
    codes, found = _read_spellings(y, "y")
    values = read_scores(scores)
    if len(values) != len(codes):
        raise ValueError(f"y has {len(codes):,} rows but the scores have {len(values):,}.")
    require_same_order(y=y, scores=scores, sample_weight=sample_weight)
    # Another package's model has a column for each spelling.
    merged = found if values.shape[1:] == (len(found),) else _merged(y, codes, found)
    classes = column_classes(scores, labels) or sort_classes(merged)
    if values.ndim == 2:
        require_columns(values, classes)
    weights = positive_weights(sample_weight, len(codes))
    kept = weights > 0
    codes = recode(codes[kept], found, classes, "y")
    return Scored(classes, codes, values[kept], weights[kept], kept)


def read_rankings(
    y: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    sample_weight: ArrayLike | None,
    labels: ClassOrder,
    positive: Hashable,
) -> list[Ranking]:
    """Read two models' scores as rankings of the same class."""
    one, other = (
        read_scored(y, scores, sample_weight, labels).roc_ranking(positive)
        for scores in (first, second)
    )
    if not np.array_equal(one.hits, other.hits):
        raise ValueError("The scores order their classes differently. Name one with positive=.")
    return [one, other]


def read_classes(values: ArrayLike, name: str) -> tuple[Ints, list[Any]]:
    """Number the rows' classes in order of appearance, and list those classes."""
    codes, found = _read_spellings(values, name)
    classes = _merged(values, codes, found)
    return recode(codes, found, classes, name), classes


def _merged(values: ArrayLike, codes: Ints, found: list[Any]) -> list[Any]:
    """List the classes as a fit would, with each in its commonest spelling."""
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        return found
    names = respellings(dict(zip(found, np.bincount(codes).tolist(), strict=True)))
    return list(dict.fromkeys(names.get(label, label) for label in found))


def _read_spellings(values: ArrayLike, name: str) -> tuple[Ints, list[Any]]:
    column = values if hasattr(values, "dtype") else np.asarray(values, dtype=object)
    if np.shape(column)[1:] == (1,):
        column = np.asarray(column)[:, 0]
    if np.ndim(column) != 1 or not np.size(column):
        raise ValueError(f"{name} has shape {np.shape(column)}; give one value for each row.")
    codes, found = pd.factorize(pd.Series(column))
    if (codes < 0).any():
        raise ValueError(f"{name} is missing in row {codes.argmin()}. Leave such rows out.")
    return codes.astype(np.int64), _plain(found)


def read_floats(values: ArrayLike, name: str) -> Floats:
    """Turn values into an array of floats that has no missing values."""
    try:
        if isinstance(values, pd.DataFrame | pd.Series):
            values = values.astype("float64")
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from None
    missing = np.argwhere(np.isnan(np.atleast_1d(numbers)))
    if len(missing):
        raise ValueError(f"{name} must be numbers, but row {missing[0, 0]} has a missing value.")
    return numbers


def read_scores(scores: ArrayLike) -> Floats:
    """Read a score vector, shape (rows,), or scores of shape (rows, classes)."""
    values = read_floats(scores, "The scores")
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(
            f"The scores have shape {values.shape}; give a vector, or one column per class."
        )
    return values[:, 0] if values.shape[1:] == (1,) else values


def read_amounts(values: ArrayLike, name: str, n_rows: int) -> Floats:
    """Read sums of money: one for all rows, or one for each."""
    amounts = read_floats(values, name)
    if amounts.shape not in ((), (n_rows,)) or not np.isfinite(amounts).all():
        raise ValueError(f"{name} must be one finite number, or one for each of {n_rows:,} rows.")
    return amounts


def positive_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Read weights of which at least one is above zero. None weighs each row once."""
    weights = read_weights(sample_weight, n_rows)
    if weights is None:
        return np.ones(n_rows)
    if not weights.any():
        raise ValueError("sample_weight is zero in every row. Give some row a weight.")
    return weights


def column_classes(scores: object, labels: ClassOrder) -> list[Any] | None:
    """Give the classes that the caller has named, by ``labels`` or by a DataFrame's columns."""
    named = None
    if isinstance(scores, pd.DataFrame) and scores.shape[1] > 1:
        merely_numbered = list(scores.columns) == list(range(scores.shape[1]))
        named = None if merely_numbered else _plain(scores.columns)
    classes = named if labels is None else _plain(labels)
    if classes is not None and len(set(classes)) < len(classes):
        raise ValueError(f"The labels {listing(classes)} name a class twice.")
    if named and classes and named != classes and set(named) == set(classes):
        raise ValueError(
            f"labels are {listing(classes)} but the columns are {listing(named)}. "
            "Leave labels out to go by the columns' names."
        )
    return classes


def sort_classes(classes: Iterable[Any]) -> list[Any]:
    """Put classes in the order of a classifier's ``classes_``."""
    try:
        return sorted(classes)
    except TypeError:
        raise ValueError(
            f"The classes {listing(classes)} cannot be sorted. Give their order as labels=."
        ) from None


def recode(codes: Ints, found: list[Any], valid: list[Any], name: str) -> Ints:
    """Renumber rows from their places in ``found`` to their places in ``valid``."""
    recoded = np.array(places_among(found, valid), dtype=np.int64)[codes]
    if (recoded < 0).any():
        raise ValueError(
            f"{name} has {found[codes[recoded.argmin()]]!r}, which is not among {listing(valid)}. "
            "Check the spelling, or name the columns' classes with labels=."
        )
    return recoded


def find_positive(classes: list[Any], positive: Hashable) -> int:
    """Give the positive class's place, which is past the end for a 1 that no row has."""
    yes_or_no = set(classes) <= {0, 1} or set(classes) <= {-1, 1}
    if yes_or_no and positive in (None, 1):
        return [*classes, 1].index(1)
    if positive is None:
        raise ValueError(f"Say which class is meant with positive=, one of {listing(classes)}.")
    if (place := places_among([positive], classes)[0]) < 0:
        raise unknown("positive class", positive, classes)
    return place


def require_columns(values: Floats, classes: list[Any]) -> None:
    """Refuse scores that do not have one column per class."""
    if values.shape[1] != len(classes):
        raise ValueError(
            f"There are {values.shape[1]} columns of scores for the classes {listing(classes)}. "
            "Name each column's class, as in labels=model.classes_."
        )


def require_probabilities(values: Floats) -> None:
    """Refuse scores outside 0 to 1, and rows of several classes that do not sum to 1."""
    rows = values.reshape(len(values), -1)
    wrong = ((rows < 0) | (rows > 1 + 1e-9)).any(axis=1)
    if values.ndim == 2:
        wrong |= np.abs(rows.clip(0, 2).sum(axis=1) - 1) > _ROUNDING_PER_CLASS * rows.shape[1]
    if wrong.any():
        raise ValueError(
            f"Row {wrong.argmax()} of proba is {listing(rows[wrong.argmax()].tolist())}. Give "
            "probabilities: numbers from 0 to 1, which sum to 1 over the classes."
        )


def require_count(value: object, name: str, least: int = 1) -> None:
    """Refuse an option that is not a whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def _plain(values: Iterable[Any]) -> list[Any]:
    return [value.item() if isinstance(value, np.generic) else value for value in values]
