"""Training rows in one canonical form, and their division among bags."""

from dataclasses import dataclass, replace

import numpy as np

from pgm_tan._counting.sample import Sample
from pgm_tan._support.arrays import Codes, Floats, Ints


@dataclass(frozen=True)
class DistinctRows:
    """Distinct rows, shuffled in a way that depends on their contents and a seed alone."""

    codes: Codes  # (attributes, rows), uint16
    labels: Codes  # (rows,), uint16
    weights: Floats
    copies: Ints  # how many observations each row stands for
    n_states: Ints
    n_classes: int

    def take_attributes(self, kept: Ints) -> "DistinctRows":
        """Select attributes by position."""
        return replace(self, codes=self.codes[kept], n_states=self.n_states[kept])

    def counts(self, node: int) -> Floats:
        """The weight of each state of an attribute, without its gaps."""
        counts = np.bincount(self.codes[node], self.weights, self.n_states[node] + 1)
        return counts[:-1].astype(np.float64, copy=False)

    def log_prior(self) -> Floats:
        """The logarithm of each class's share, with half an observation added."""
        counts = np.bincount(self.labels, self.weights, self.n_classes) + 0.5
        return np.log(counts / counts.sum())


def merge_rows(sample: Sample, rng: np.random.Generator) -> DistinctRows:
    """Sort the rows by a random hash, and merge equal ones.

    Whole weights count observations, so they give the very same result as repeated rows. Other
    weights only say how much each row matters, and are scaled to a mean of one.
    """
    keys = np.full(sample.n_rows, rng.integers(2**63), np.uint64)
    for column in (sample.labels.astype(np.uint64), *sample.codes):
        keys += column
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    _, firsts, merged = np.unique(keys, return_index=True, return_inverse=True)
    weights = sample.row_weights()
    whole = (weights == np.round(weights)).all() and weights.max() <= 2**31
    weights = weights if whole else weights / weights.max() / np.mean(weights / weights.max())
    return DistinctRows(
        sample.codes.take(firsts, axis=1).astype(np.uint16, copy=False),
        sample.labels[firsts].astype(np.uint16),
        np.bincount(merged, weights).astype(np.float64, copy=False),
        np.bincount(merged, weights if whole else None).astype(np.int64),
        sample.n_states.astype(np.int64),
        sample.n_classes,
    )


def held_out_weights(rows: DistinctRows) -> list[Floats]:
    """Deal each class's observations to folds in turn, and give one fold to each bag.

    The more rows there are, the less a further bag adds, and the smaller a fold can be.
    """
    n_rows = len(rows.labels)
    n_bags, n_folds = (8, 8) if n_rows < 4_000 else (4, 8) if n_rows < 100_000 else (2, 16)
    by_class = np.argsort(rows.labels, kind="stable")
    ends = np.empty(n_rows, np.int64)
    ends[by_class] = np.cumsum(rows.copies[by_class])
    dealt = ((ends + k) // n_folds - (ends - rows.copies + k) // n_folds for k in range(n_bags))
    return [rows.weights * (count / rows.copies) for count in dealt]
