"""Training rows as the kernels see them: as given, or merged into distinct rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from pgm_tan._support.types import Bools, Codes, Floats, Ints


@dataclass(frozen=True)
class Sample:
    """Encoded rows. An attribute's code for a missing value is its number of states."""

    codes: Codes  # (attributes, rows)
    labels: Ints  # (rows,)
    weights: Floats | None  # (rows,), all positive; None when every row counts once
    n_states: Ints  # (attributes,)
    n_classes: int

    @property
    def n_attributes(self) -> int:
        """The number of attributes."""
        return len(self.n_states)

    @property
    def n_rows(self) -> int:
        """The number of rows, whatever their weights."""
        return len(self.labels)

    def row_weights(self) -> Floats:
        """Spell out the weight of each row, shape (rows,)."""
        return np.ones(self.n_rows) if self.weights is None else self.weights

    def take(self, rows: Ints) -> "Sample":
        """Select rows by position."""
        weights = None if self.weights is None else self.weights[rows]
        codes = self.codes.take(rows, axis=1)
        return replace(self, codes=codes, labels=self.labels[rows], weights=weights)


@dataclass(frozen=True)
class Partition(Sample):
    """Some rows of a table that is not in memory."""

    held: Bools  # those that are held out, which the table's sample lacks too


class Partitions(Protocol):
    """All the encoded rows of such a table."""

    def take_attributes(self, kept: Ints) -> "Partitions":
        """Select attributes by position."""

    def total(self, count: Callable[[Partition], list[Any]]) -> list[Any]:
        """Add up, item by item, the lists of arrays that a function makes of each partition."""


@dataclass(frozen=True)
class DistinctRows(Sample):
    """Merged rows, shuffled in a way that depends on their contents and a seed alone.

    Their weights measure evidence: those of a class add up to its independent observations. That
    undoes any weighting or oversampling of classes, which changes only the bias of the log odds.
    """

    weights: Floats
    observations: Ints  # into which each row may be split among folds
    groups: Ints | None  # rows of one group are never split
    scales: Floats  # (classes,): the factors that the weights as given have been scaled by
    sampled: Floats | float = 1.0  # for a sample: the rows that one of each class stands for
    partitions: Partitions | None = None  # for a sample: the whole table

    def take_attributes(self, kept: Ints) -> "DistinctRows":
        """Select attributes by position."""
        partitions = self.partitions and self.partitions.take_attributes(kept)
        return replace(
            self, codes=self.codes[kept], n_states=self.n_states[kept], partitions=partitions
        )

    def total(self, count: Callable[[Sample], list[Any]]) -> list[Any]:
        """Add a function up over the whole table, which in memory is one partition."""
        return self.partitions.total(count) if self.partitions else count(self.as_given())

    def standing_for(self, sampled: Floats | float) -> "DistinctRows":
        """Say that these rows are a sample, which may have drawn each class at its own rate."""
        return replace(self, scales=self.scales / sampled, sampled=sampled)

    def counts(self, node: int) -> Floats:
        """The weight of each state of an attribute, without its missing values."""
        counts = np.bincount(self.codes[node], self.weights, self.n_states[node] + 1)
        return counts[:-1].astype(np.float64, copy=False)

    def log_prior(self) -> Floats:
        """The logarithm of each class's share, with half an observation added."""
        counts = np.bincount(self.labels, self.weights, self.n_classes) + 0.5
        return np.log(counts / counts.sum())

    def as_given(self) -> "DistinctRows":
        """Give the classes their shares as given again, with the same weight in all."""
        weights = self.weights / self.scales[self.labels]
        total = self.weights.sum() / weights.sum()
        return replace(self, weights=weights * total, scales=np.full(self.n_classes, total))

    def held_out_weights(self, n_folds: int, n_wanted: int) -> list[Floats]:
        """Deal each class's rows, or whole groups, to folds in turn. Give the first few folds.

        A row of several observations is dealt at random. Dealt evenly, each fold would mirror the
        others, noise and all.
        """
        units = np.arange(self.n_rows) if self.groups is None else self.groups
        _, firsts, units = np.unique(units, return_index=True, return_inverse=True)
        folds = np.argsort(np.lexsort((firsts, self.labels[firsts])))[units] % n_folds
        shares = (folds == np.arange(n_wanted)[:, None]) * 1.0
        several = (self.observations > 1) & (self.groups is None)
        counts = self.observations[several]
        dealt = np.random.default_rng(0).multinomial(counts, [1 / n_folds] * n_folds)
        shares[:, several] = dealt.T[:n_wanted] / counts
        return [self.weights * share for share in shares]


def merge_rows(
    sample: Sample, observations: Floats, rng: np.random.Generator, groups: Ints | None = None
) -> DistinctRows:
    """Sort the rows by a random hash, and merge equal ones of the same group.

    An optimiser magnifies differences in rounding. Working on these rows, it sees the very same
    numbers whether a row came twice or with a weight of 2.
    """
    keys = np.full(sample.n_rows, rng.integers(2**63), np.uint64)
    for column in (sample.labels, *(() if groups is None else [groups])):
        mix(keys, column.astype(np.uint64))
    for column in sample.codes:
        mix(keys, column)
    _, firsts, merged = np.unique(keys, return_index=True, return_inverse=True)
    labels, weights = sample.labels[firsts], np.bincount(merged, sample.row_weights())
    counts = np.maximum(np.rint(np.bincount(merged, observations) + 1e-6), 1)
    scales = class_scales(sample.labels, sample.row_weights(), observations, sample.n_classes)
    return DistinctRows(
        sample.codes.take(firsts, axis=1).astype(np.uint16, copy=False),
        labels.astype(np.int64, copy=False),
        weights * scales[labels],
        sample.n_states.astype(np.int64),
        sample.n_classes,
        counts.astype(np.int64),
        None if groups is None else groups[firsts],
        scales,
    )


def class_scales(labels: Ints, weights: Floats, observations: Floats, n_classes: int = 0) -> Floats:
    """Find the factors that make each class's weight that of its observations, shape (classes,).

    They have 20 bits, so that their multiples add up without rounding, in any order.
    """
    found, claimed = (np.bincount(labels, each, n_classes) for each in (observations, weights))
    overall = np.full(len(found), found.sum() / claimed.sum())
    digits, powers = np.frexp(np.divide(found, claimed, out=overall, where=claimed > 0))
    return np.ldexp(np.round(digits * 2**20), powers - 20)


def mix(keys: np.ndarray, values: np.ndarray | np.uint64) -> np.ndarray:
    """Hash one more unsigned value into each 64-bit key, in place."""
    keys += values
    keys *= np.uint64(0x9E3779B97F4A7C15)
    keys ^= keys >> np.uint64(29)
    return keys
