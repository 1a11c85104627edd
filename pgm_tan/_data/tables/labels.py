"""Class labels of any type, as class numbers."""

import shlex
import warnings
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.spelling.numbers import is_missing_word
from pgm_tan._data.spelling.text import lookalikes, places_among, respellings
from pgm_tan._data.tables.columns import in_order, is_number
from pgm_tan._data.tables.frames import Table, as_pandas, is_partitioned
from pgm_tan._support.messages import listing, warn
from pgm_tan._support.types import Floats, Ints

_STRAY_ROWS, _MANY_CLASSES = 3, 100


@dataclass(frozen=True)
class Labels:
    """Each row's class, as an index into the sorted classes."""

    name: Hashable
    classes: np.ndarray
    codes: Ints
    declared: bool  # a categorical, whose classes are all meant
    # The labels as they were given. A part of a table cannot tell which of them are one class.
    spellings: list[Any]
    spelling_codes: Ints

    def take(self, rows: Ints) -> "Labels":
        """Select rows by position."""
        return replace(self, codes=self.codes[rows], spelling_codes=self.spelling_codes[rows])

    def among(self, classes: np.ndarray) -> Ints:
        """Number the rows by other classes, which must include all of these."""
        places = places_among(self.spellings, classes.tolist())
        if new := [label for label, at in zip(self.spellings, places, strict=True) if at < 0]:
            raise ValueError(
                f"y holds {listing(in_order(new))}, but the classes are "
                f"{listing(classes.tolist())}. Name every class in classes= in the first call to "
                "partial_fit."
            )
        return np.array(places, np.int64)[self.spelling_codes]


def as_series(y: Any, n_rows: int) -> pd.Series:
    """Check that there is one label a row. They are matched by position, whatever the index."""
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    if isinstance(y, str):
        raise TypeError(
            f"y must hold the labels, not name them: fit(data.drop(columns={y!r}), data[{y!r}])."
        )
    y = as_pandas(y)
    if not isinstance(y, pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray):
        plain_list = isinstance(y, list | tuple) and not any(isinstance(v, list) for v in y[:1])
        y = pd.Series(y) if plain_list else np.asarray(y)
    if y.ndim == 2 and y.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected. Pass its one column."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else y[:, 0]
    if y.shape != (n_rows,):
        raise ValueError(
            f"y should be a 1d array with a label for each of the {n_rows} rows of X, "
            f"but has shape {y.shape}."
        )
    return pd.Series(y, copy=False)


def read_labels(y: pd.Series, weights: Floats | None = None) -> Labels:
    """Find the classes that some row has, refusing missing and continuous labels."""
    name = "class" if y.name is None else y.name
    try:
        codes, distinct = pd.factorize(y)
    except TypeError:
        raise TypeError(f"The labels in {name!r} are lists or the like. Give one a row.") from None
    values = distinct.tolist()
    if codes.min(initial=0) < 0 or any(value != value for value in values):
        raise ValueError(
            f"The class column {name!r} has missing labels (NaN). Drop those rows, or give them "
            "a label."
        )
    declared = isinstance(y.dtype, pd.CategoricalDtype)
    fractions = [value for value in values if is_number(value) and value % 1 != 0]
    if fractions and not declared:
        raise ValueError(
            f"Unknown label type: the class column {name!r} is continuous, with values such as "
            f"{listing(fractions[:3])}. Bin it into classes, for example with pandas.cut."
        )
    rows = dict(zip(values, np.bincount(codes, weights).tolist(), strict=True))
    classes = label_array(in_order(rows_by_class(rows, declared)))
    places = np.array(places_among(values, classes.tolist()), np.int64)
    return Labels(name, classes, places[codes], declared, values, codes)


def rows_by_class(rows: Mapping[Any, float], declared: bool) -> Counter[Any]:
    """Add up the rows of each label's spellings under the commonest, unless all are declared."""
    names = {} if declared else respellings(rows)
    totals: Any = Counter()
    for label, count in rows.items():
        totals[names.get(label, label)] += count
    return totals


def label_array(labels: Sequence[Any]) -> np.ndarray:
    """Make an array of labels: of numbers or of booleans if they all are, else of objects."""
    classes = _objects(labels)
    typed = pd.Series(classes, dtype=object).infer_objects()
    return typed.to_numpy(copy=True) if typed.dtype.kind in "biuf" else classes


def without_class_column(X: Table, y: Any) -> Table:
    """Drop the column that ``y`` was taken from, which would give the answer away."""
    if is_partitioned(X):
        name = getattr(y, "name", None)
        holds = name in X.columns and X[name].__dask_keys__() == y.__dask_keys__()
    else:
        y = as_pandas(y)
        name = y.name if isinstance(y, pd.Series) else None
        holds = name in X.columns and X[name].equals(y)
    return X.drop(columns=[name]) if holds else X


def warn_of_earlier_answers(columns: Sequence[Hashable], classes: np.ndarray) -> None:
    """Point out the columns that `predict_table` adds."""
    added = [
        name for name in (*(f"p_{label}" for label in classes), "predicted") if name in columns
    ]
    if len(added) > 1:
        warn(
            f"The columns {listing(added)} look like a model's own answers, which new rows will "
            "not have. Drop them (--ignore), or fit on the table from before it was scored."
        )


def warn_of_odd_labels(labels: Labels, classes: np.ndarray, counts: Floats) -> None:
    """Point out classes that may be slips: a full stop, marks of a missing value, and strays."""
    rows, name = dict(zip(classes.tolist(), counts.tolist(), strict=True)), labels.name
    if labels.declared:
        return
    meant = "If it is a class, make the labels a categorical (--categorical)."
    alike = lookalikes(label for label in rows if isinstance(label, str))
    for group in alike:
        warn(
            f"The labels {listing(group)} in {name!r} differ only in a full stop, and are "
            "separate classes. If they mean the same, spell them the same."
        )
    blanks = [label for label in rows if _marks_no_label(label, rows)]
    for label in blanks:
        warn(
            f"{label!r} is a class of {name!r}. If it marks rows with no label, drop them "
            f"(--missing-value {shlex.quote(f'{name}={label}')}). {meant}"
        )
    # Where there are many rare classes, one more is no surprise.
    rare = [label for label, n in rows.items() if 0 < n <= min(_STRAY_ROWS, counts.sum() / 500)]
    others = [n for label, n in rows.items() if label not in rare and n]
    strays = [label for label in rare if label not in {*blanks, *chain(*alike)}]
    if strays and len(rare) <= 3 and len(others) > 1 and min(others) > 10 * _STRAY_ROWS:
        warn(
            f"The label {listing(strays)} in {name!r} has only "
            f"{sum(map(rows.__getitem__, strays)):g} of {counts.sum():,.0f} rows. If it is a slip, "
            f"correct it or drop its rows. {meant}"
        )


def _marks_no_label(label: Any, classes: Collection[Any]) -> bool:
    """Tell a word for a missing value. "None" may be a real class, as may "-" beside "+"."""
    if not isinstance(label, str) or label.strip().lower() == "none":
        return False
    is_dash = (
        not label.strip(" -._\N{EN DASH}\N{EM DASH}") and len(classes) > 2 and "+" not in classes
    )
    return is_missing_word(label) or is_dash


def check_classes(classes: np.ndarray, labels: Labels, n_rows: float) -> None:
    """Refuse one class alone, and many that hardly repeat; of fewer, only point that out."""
    name = labels.name
    if max(_MANY_CLASSES, n_rows / 4) < len(labels.classes) and not labels.declared:
        raise ValueError(
            f"Column {name!r} has {len(labels.classes):,} different values in {n_rows:,.0f} rows, "
            "so it is no class. Choose another column, or group its values. If they are all meant "
            "as classes, make it a categorical (--categorical)."
        )
    if n_rows > 20 and 0.9 * n_rows < len(classes) <= n_rows:
        warn(f"Nearly every row has a class of its own in {name!r}. Is that the right column?")
    if len(classes) < 2:
        raise ValueError(
            f"The class column {name!r} has only one class, {listing(classes.tolist())}. "
            "Add rows of another class."
        )


def _objects(values: Sequence[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values))
