"""How many independent observations some rows hold.

Equal rows are of two kinds. Among few states they are separate observations, as in a table of
counts. Among many states chance cannot make them equal, so they are *copies*: one observation,
repeated or weighted. Copies must be held out together, and count once as evidence. So a row counts
as no more observations than chance could give it, judged from the frequency of each of its values
in its class. That depends on the merged rows alone, so whole weights equal repeated rows.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._binning.roles import identifies
from pgm_tan._counting.distinct_rows import mix
from pgm_tan._support.arrays import Floats, Ints
from pgm_tan._support.messages import listing, warn
from pgm_tan._tables.columns import Categories, Column, Numbers, read_column

_ALLOWANCE = 5  # times a row's expected count, since dependent columns make equal rows likelier
_FEW_COPIES = 0.05  # of a class: ordinary tables have as many, and they do no harm
_FEWEST_MULTIPLES = 50  # rows, whose counts then share a divisor by no chance
_MOST_ROWS = 50_000  # beyond which a part of the table is looked at first
_MOST_COLUMNS = 30  # for the design effect


class Copies(NamedTuple):
    """The observations in a table. All arrays have shape (rows,)."""

    units: Ints  # numbered from 0 as they first appear; the copies of a row share theirs
    observations: Floats  # that a row adds; its copies share one among them
    unit_weights: Floats  # of one observation of a row, with all its copies

    @property
    def originals(self) -> Ints:
        """The first row of each unit."""
        return np.unique(self.units, return_index=True)[1]

    def split(self, splitter: Any, labels: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Ask a scikit-learn splitter about the originals, and let their copies follow them."""
        for _, test in splitter.split(self.originals, labels[self.originals]):
            tested = np.isin(self.units, test)
            yield np.flatnonzero(~tested), np.flatnonzero(tested)


def find_copies(columns: Sequence[Column], labels: Ints, weights: Floats | None = None) -> Copies:
    """Tell copies from separate observations. Fractional weights count if no row repeats."""
    n_rows = len(labels)
    if weights is None and n_rows > _MOST_ROWS and _seem_distinct(columns, labels):
        return Copies(np.arange(n_rows), np.ones(n_rows), np.ones(n_rows))
    weights = np.ones(n_rows) if weights is None else weights
    distinct = pd.factorize(_keys(columns, labels))[0]
    firsts = np.unique(distinct, return_index=True)[1]
    counted = len(firsts) == n_rows or not (weights % 1).any()
    claimed = weights.round().clip(1, 2**31) if counted else np.ones(n_rows)
    counts, classes = np.bincount(distinct, claimed).astype(np.float64), labels[firsts]
    allowed = counts
    if counts.max(initial=0) > 1:
        reduced = counts / _common_divisors(counts, classes)[classes]
        logs = sum(_log_shares(column.take(firsts), classes, reduced) for column in columns)
        allowed = _observations(reduced, np.exp(logs) * np.bincount(classes, reduced)[classes])
    excess = np.bincount(classes, counts - allowed)
    if (excess <= 1 + _FEW_COPIES * np.bincount(classes, counts)).all():
        return Copies(np.arange(n_rows), claimed, weights / claimed)
    turns = pd.Series(distinct).groupby(distinct).cumcount().to_numpy() % allowed[distinct]
    return Copies(
        pd.factorize(distinct * n_rows + turns.astype(np.int64))[0],
        claimed * (allowed / counts)[distinct],
        (np.bincount(distinct, weights) / allowed)[distinct],
    )


def copies_in(frame: pd.DataFrame, labels: Ints, weights: Floats | None = None) -> Copies:
    """Find the copies in a raw table, even if they have identifiers of their own."""
    columns = []
    for position, (name, series) in enumerate(frame.items()):
        with suppress(TypeError, ValueError):  # another package's learner may take such a column
            if not identifies(column := read_column(name, series), leading=not position):
                columns.append(column)
    return find_copies(columns, labels, weights)


def design_effect(
    columns: Sequence[Column], labels: Ints, weights: Floats, copies: Copies, groups: Ints
) -> float:
    """Estimate how many observations in groups are worth one independent one (Kish, 1965).

    It is the variance of a column's covariance with the class, summed by group over that summed by
    observation, for the median column. So it is high only if the rows of a group are alike in both.
    """

    def centred(values: np.ndarray) -> Floats:
        return values - np.average(values, weights=weights)

    errors, ratios = centred(labels == np.bincount(labels, weights).argmax()), [1.0]
    for column in columns[:: 1 + len(columns) // _MOST_COLUMNS]:
        products = centred(errors * centred(_halves(column, weights)))
        if (apart := (weights * copies.unit_weights * products**2).sum()) > 0:
            ratios.append((np.bincount(groups, weights * products) ** 2).sum() / apart)
    return max(1.0, round(float(np.median(ratios)), 1))


def warn_of_hidden_groups(columns: Sequence[Column], labels: Ints) -> None:
    """Point out rows that are copies but for one column and any that hardly ever repeat."""
    first = [column.take(slice(_MOST_ROWS)) for column in columns]
    distinct = np.unique(_keys(first, labels[:_MOST_ROWS]), return_index=True)[1]
    first, labels = [column.take(distinct) for column in first], labels[distinct]
    repeating = [c for c in first if np.count_nonzero(np.bincount(_codes(c))) < 0.9 * len(labels)]
    keys = {c.name: _keys([c], np.full(len(labels), j)) for j, c in enumerate(repeating)}
    logs = {c.name: _log_shares(c, labels, np.ones(len(labels))) for c in repeating}
    all_keys = sum(keys.values(), labels.astype(np.uint64))
    all_logs = sum(logs.values(), np.log(np.bincount(labels)[labels]))
    for left_out in (None, *keys):
        sets = pd.factorize(all_keys - keys.get(left_out, 0))[0]
        counts, expected = np.bincount(sets)[sets], np.exp(all_logs - logs.get(left_out, 0))
        found = (_observations(counts, expected) / counts).sum()
        if found < min(0.6 * len(labels), len(labels) - _FEWEST_MULTIPLES):
            names = [c.name for c in first if c.name == left_out or c.name not in keys]
            warn(
                f"The rows come in sets of about {len(labels) / found:.0f} that differ only in "
                f"{listing(names)}, as one customer's rows might. They vouch for each other when "
                "rows are held out, so the model may be overconfident. Say which belong together "
                "with fit(..., groups=) or --group."
            )
            return


def _observations(counts: np.ndarray, expected: np.ndarray) -> Floats:
    return np.minimum(counts, 1 + np.floor(_ALLOWANCE * expected + 1e-9))


def _seem_distinct(columns: Sequence[Column], labels: Ints) -> bool:
    """Draw so many rows that, were a twentieth of all rows copies, twenty pairs would be drawn."""
    drawn = np.random.default_rng(0).choice(len(labels), int(20 * len(labels) ** 0.5), False)
    keys = _keys([column.take(drawn) for column in columns], labels[drawn])
    return len(keys) - len(np.unique(keys)) < 4


def _keys(columns: Sequence[Column], labels: Ints) -> np.ndarray:
    """Hash each row to 64 bits."""
    keys = mix(labels.astype(np.uint64), np.uint64(1))
    for column in columns:
        if isinstance(column, Categories):
            mix(keys, column.codes.astype(np.uint64))
        else:
            mix(keys, pd.util.hash_pandas_object(column.series, index=False).to_numpy())
    return keys


def _codes(column: Column) -> Ints:
    """Number a column's values from 1, with 0 for a gap."""
    codes = column.codes if isinstance(column, Categories) else pd.factorize(column.series)[0]
    return codes.astype(np.int64) + 1


def _log_shares(column: Column, labels: Ints, counts: Floats) -> Floats:
    """Give the logarithm of the share of each row's value in its class."""
    cells = pd.factorize(_codes(column) * (labels.max() + 1) + labels)[0]
    return np.log(np.bincount(cells, counts)[cells] / np.bincount(labels, counts)[labels])


def _common_divisors(counts: Floats, labels: Ints) -> Floats:
    """Find how often each class as a whole was repeated."""
    divisors = np.zeros(labels.max() + 1, np.int64)
    np.gcd.at(divisors, labels, counts.astype(np.int64))
    whole = np.gcd.reduce(divisors) if len(counts) >= 2 * _FEWEST_MULTIPLES else 1
    return np.where(np.bincount(labels) >= _FEWEST_MULTIPLES, divisors, whole) * 1.0


def _halves(column: Column, weights: Floats) -> np.ndarray:
    """Split a column in two: numbers at their median, states into the commonest and the rest."""
    if isinstance(column, Numbers):
        return (column.series.rank(pct=True) > 0.5).to_numpy(bool, na_value=False)
    codes = _codes(column)
    return codes == np.bincount(codes, weights).argmax()
