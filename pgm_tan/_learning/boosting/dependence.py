"""How the attributes depend on each other, and how much of that a graph would miss.

All of it comes from one matrix: the share of the rows in every two bands. Fitting a network for
each graph that is tried would take too long. So a graph's pairs are predicted by regressing the
indicators of each attribute's bands on those of its parents and of the class.

A *hard fact* is a value whose rows all have one value in another attribute, as a city has a
country.
They are few rows, so no measure of a whole table notices them. Bands keep their states apart, and
the graph search counts each one that a graph would lose.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pgm_tan._data.binning.cuts import group_states
from pgm_tan._learning.training.sample import DistinctRows
from pgm_tan._network.inference.chordal import Parents, parents_first
from pgm_tan._support.types import Bools, Codes, Floats, Ints

_FEWEST_FACT_ROWS = 30
_PURITY = 0.98  # of a value's rows, which allows for a stray one
_MANY_STATES = 120  # past which a few values' facts would take the bands that the class needs
_MOST_STATES, _MOST_BINS = 1_000, 10  # of a category; of a number, whose bins are then its values

_MOST_ROWS = 20_000  # the rows are shuffled
_MOST_CLASSES = 64  # more are pooled
_RARE = 0.03  # added to a band's share, so that rare bands do not dominate a chi-square
_CLASS_PROFILE = 3.0  # the weight of the class in a band's profile; all attributes have 1
_GROUPS = 7  # of an attribute's states: about as fine as a question is
_FEW_ROWS = 60  # of a group, at which its error counts for half
_CLASS_WEIGHT = 0.5  # of a class error beside a pair error, since `fit_population` corrects most
# Added to a group's share and rows, which shrinks the noisy class error of a small group.
_PSEUDO_SHARE, _PSEUDO_ROWS = 0.005, 50
# The ridge of the class's regression: this part of each group's share, and so many rows.
_RIDGE_SHARE, _RIDGE_ROWS = 0.05, 20
_KEPT = 0.95  # the probability that keeps a hard fact
_DECIMALS = 7  # so that the search does not magnify rounding, which varies with BLAS's threads


@dataclass(frozen=True)
class Facts:
    """Each line of ``found`` has an attribute, its state, and the attribute and state implied."""

    found: Ints = field(default_factory=lambda: np.empty((0, 4), np.int64))

    @classmethod
    def of(cls, rows: DistinctRows, nodes: Ints, n_ordered: Ints) -> "Facts":
        """Look at every pair of some attributes, which the result numbers by their places."""
        n_states, found = rows.n_states[nodes], [np.empty((0, 4), np.int64)]
        discrete = (n_states > 1) & (n_states <= _MOST_STATES) & (n_ordered <= _MOST_BINS)
        for a, b in combinations(np.flatnonzero(discrete).tolist(), 2):
            cells = rows.codes[nodes[a]] * (n_states[b] + 1) + rows.codes[nodes[b]]
            counts = np.bincount(cells, rows.weights, (n_states[a] + 1) * (n_states[b] + 1))
            counts = counts.reshape(n_states[a] + 1, -1)[:-1, :-1]
            for first, second, own in ((a, b, counts), (b, a, counts.T)):
                pairs = _implied_pairs(own.astype(np.float64))
                found += [np.array([[first, state, second, implied]]) for state, implied in pairs]
        return cls(np.concatenate(found))

    def in_bands(self, maps: Sequence[Ints]) -> "Facts":
        """Say the same of bands, given each attribute's band for each state."""
        lines = [(a, maps[a][i], b, maps[b][j]) for a, i, b, j in self.found.tolist()]
        return Facts(np.unique(np.array(lines, np.int64).reshape(-1, 4), axis=0))

    def kinds(self, node: int, n_states: int) -> Ints:
        """Number an attribute's states so that merging those of one number loses no fact."""
        roles: list[list[tuple[int, ...]]] = [[] for _ in range(n_states)]
        for first, state, second, implied in self.found.tolist():
            if first == node:
                roles[state].append((second, implied))
            if second == node:
                roles[implied].append((implied,))
        return pd.factorize(np.fromiter(map(frozenset, roles), object))[0]


def _implied_pairs(counts: Floats) -> list[list[int]]:
    """Pair each row of a table with the column that it implies, unless half of all have that."""
    sizes, implied = counts.sum(axis=1), counts.argmax(axis=1)
    pure = counts.max(axis=1) > _PURITY * sizes
    repeats = (sizes - 1).clip(0)
    # Where nearly all values settle the other attribute, a rare one does not do so by chance.
    functional = repeats[pure].sum() > max(
        0.9 * repeats.sum(), _FEWEST_FACT_ROWS * counts.shape[1] / 2
    )
    large = (sizes >= _FEWEST_FACT_ROWS) & (np.count_nonzero(sizes) <= _MANY_STATES)
    pure &= (counts.sum(axis=0)[implied] < sizes.sum() / 2) & (functional | large)
    return np.c_[np.flatnonzero(pure), implied[pure]].tolist()


@dataclass(frozen=True)
class PairShares:
    """The joint of every two variables, which are some banded attributes and then the class."""

    joint: Floats  # (bands of all, bands of all)
    starts: Ints  # (variables + 1,): where each one's bands start
    n_rows: float

    @classmethod
    def of(cls, codes: Codes, n_bands: Ints, weights: Floats, posteriors: Floats) -> "PairShares":
        """Count the first rows, given their bands, shape (attributes, rows), and posteriors.

        Posteriors stand for the labels. Bands that fitted the labels' noise would go on to mislead
        every choice that is made on held-out rows.
        """
        columns, weights = codes[:, :_MOST_ROWS].astype(np.intp), weights[:_MOST_ROWS]
        soft = posteriors[:, :_MOST_ROWS] * weights
        soft = np.add.reduceat(soft, np.arange(min(len(soft), _MOST_CLASSES)))
        starts = np.cumsum([0, *n_bands, len(soft)])
        spans, joint = [slice(*ends) for ends in pairwise(starts)], np.zeros((starts[-1],) * 2)
        for a, b in combinations_with_replacement(range(len(n_bands)), 2):
            cells = np.bincount(
                columns[a] * n_bands[b] + columns[b], weights, n_bands[a] * n_bands[b]
            )
            joint[spans[a], spans[b]] = cells.reshape(n_bands[a], -1)
        for span, column, size in zip(spans, columns, n_bands, strict=False):
            joint[span, spans[-1]] = np.transpose([np.bincount(column, own, size) for own in soft])
        joint[spans[-1], spans[-1]] = np.diag(soft.sum(axis=1))
        return cls(np.maximum(joint, joint.T) / weights.sum(), starts, weights.sum())

    @cached_property
    def shares(self) -> Floats:
        """The share of the rows in each band."""
        return self.joint.diagonal()

    @cached_property
    def covariance(self) -> Floats:
        """The covariance of the bands' indicators."""
        return self.joint - np.outer(self.shares, self.shares)

    @cached_property
    def owners(self) -> Ints:
        """The variable of each band."""
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    def merged(self, groups: Sequence[Ints]) -> tuple["PairShares", csr_array]:
        """Merge each attribute's bands. Also give the new bands' members, shape (new, old)."""
        groups = [*groups, np.arange(self.starts[-1] - self.starts[-2])]
        starts = np.cumsum([0, *(own.max() + 1 for own in groups)])
        places = np.concatenate(groups) + starts[self.owners]
        members = csr_array((np.ones(len(places)), (places, np.arange(len(places)))))
        return PairShares(members @ (members @ self.joint).T, starts, self.n_rows), members

    def distances(self, covariance: Floats | float = 0.0) -> Floats:
        """Give each pair of attributes its total variation from some model, beyond chance.

        The default is independence. The result has shape (attributes, attributes).
        """
        found = self._by_pair(np.abs(self.covariance - covariance)) / 2
        return np.sqrt((found**2 - self._chance**2).clip(0)).round(_DECIMALS)

    def profiles(self, node: int, partners: Floats) -> Floats:
        """Give the inner products of an attribute's bands, as points P(partners, class | band).

        Merging two of them then costs what it takes from the chi-squares. Noise is subtracted.
        """
        own = self.owners == node
        weights = np.r_[partners / (partners.sum() + 1e-9), _CLASS_PROFILE]
        given = self.joint[own] / (self.shares[own, None] + 1e-12)
        scaled = given * weights[self.owners] / (self.shares + _RARE)
        noise = (scaled * (1 - given))[:, : self.starts[-2]].sum(axis=1)
        noise /= (self.shares[own] * self.n_rows - 1).clip(1)
        return (scaled @ given.T - np.diag(noise)).round(_DECIMALS)

    def implied(self, parents: Parents) -> Floats:
        """Predict the covariance in a network of some graph."""
        true, implied = self.covariance, np.zeros(self.joint.shape)
        bands = [np.arange(*self.starts[n : n + 2]) for n in range(len(parents) + 1)]
        implied[self.starts[-2] :, self.starts[-2] :] = true[self.starts[-2] :, self.starts[-2] :]
        for node in parents_first(parents):
            own = slice(*self.starts[node : node + 2])
            above = np.concatenate([bands[parent] for parent in (*parents[node], -1)])
            gram = true[above[:, None], above] + np.eye(len(above)) / max(self.n_rows, 1)
            implied[own] = np.linalg.solve(gram, true[above, own]).T @ implied[above]
            implied[:, own] = implied[own].T
            implied[own, own] = true[own, own]
        return implied

    @cached_property
    def _chance(self) -> Floats:
        """Four standard deviations above the total variation that sampling alone gives.

        Half the absolute value of a standard normal has the mean 0.4 and the deviation 0.3.
        """
        variances = (self.shares * (1 - self.shares)).clip(0)
        noise = np.outer(variances, variances) / self.n_rows
        return 0.4 * self._by_pair(np.sqrt(noise)) + 4 * 0.3 * np.sqrt(self._by_pair(noise))

    def _by_pair(self, cells: Floats) -> Floats:
        sums = np.add.reduceat(np.add.reduceat(cells, self.starts[:-1], 1), self.starts[:-1])
        return sums[:-1, :-1] * (1 - np.eye(len(sums) - 1))


class Errors(NamedTuple):
    """What a graph is predicted to get wrong."""

    soft_maximum: float  # of its pair errors and class errors
    blame: Floats  # (attributes, attributes): each pair's part in their squares
    facts: Ints  # the same shape: the hard facts of each pair that are lost

    @property
    def facts_lost(self) -> int:
        """Their number."""
        return int(self.facts.sum()) // 2


@dataclass(frozen=True)
class Misfit:
    """Predicts the pair errors, class errors and lost facts of graphs over one choice of bands."""

    banded: PairShares
    grouped: PairShares  # in the groups that errors are measured in
    spread: csr_array  # (groups, bands): P(group | band)
    slopes: Floats  # (attributes' groups, classes): of the class's regression on all groups
    weights: Floats  # (attributes, attributes)
    dependent: Bools  # the same shape
    facts: Ints  # (2, facts): a band, and the band that it implies

    @classmethod
    def of(
        cls,
        finest: PairShares,
        n_ordered: Ints,
        merges: Sequence[Ints],
        importance: Floats,
        facts: Facts,
    ) -> "Misfit":
        """Prepare for some merges of the finest bands."""
        groups = [
            group_bands(finest.shares[finest.owners == n], k) for n, k in enumerate(n_ordered)
        ]
        (banded, to_bands), (grouped, to_groups) = finest.merged(merges), finest.merged(groups)
        spread = (to_groups * finest.shares) @ (to_bands.T * (1 / (banded.shares + 1e-12)))
        k, covariance = grouped.starts[-2], grouped.covariance
        ridge = np.diag(_RIDGE_SHARE * grouped.shares[:k] + _RIDGE_ROWS / grouped.n_rows)
        slopes = np.linalg.solve(covariance[:k, :k] + ridge, covariance[:k, k:]).astype(float)
        dependent = grouped.distances() + banded.distances() > 0
        found = facts.in_bands(merges).found.T
        ends = banded.starts[found[::2]] + found[1::2]
        # A fact that the bands have lost is beyond any arc.
        ends = ends[:, banded.joint[ends[0], ends[1]] > _KEPT * banded.shares[ends[0]]]
        weights = np.outer(importance, importance)
        return cls(banded, grouped, spread, slopes, weights, dependent, ends)

    @property
    def in_facts(self) -> Bools:
        """Whether each attribute is in a hard fact."""
        return np.isin(np.arange(len(self.weights)), self.banded.owners[self.facts])

    def measure(self, parents: Parents) -> Errors:
        """Predict a graph's errors.

        A group's class error is the covariance that it lacks with all others, times their slopes.
        """
        grouped, k, firsts = self.grouped, len(self.slopes), self.grouped.starts[:-2]
        by_band = self.banded.implied(parents)
        (given, then) = self.facts
        shares = self.banded.shares
        chances = (by_band[given, then] / shares[given] + shares[then]).round(_DECIMALS)
        lost = np.zeros(self.weights.shape, np.int64)
        np.add.at(lost, tuple(self.banded.owners[self.facts]), chances < _KEPT)
        implied = self.spread @ (self.spread @ by_band).T
        pairs = grouped.distances(implied) * self.weights
        between_attributes = grouped.owners[:k, None] != grouped.owners[:k]
        lacking = (grouped.covariance - implied)[:k, :k] * between_attributes
        padded_shares = grouped.shares[:k, None] + _PSEUDO_SHARE + _PSEUDO_ROWS / grouped.n_rows
        lacking *= _CLASS_WEIGHT / padded_shares
        worst = self.slopes[:, np.abs(lacking @ self.slopes).round(_DECIMALS).argmax(axis=1)]
        parts = np.add.reduceat(lacking * worst.T, firsts, axis=1)
        errors = parts.sum(axis=1, keepdims=True)
        blame = np.maximum.reduceat((parts * errors).clip(0), firsts)
        fourth_powers = (pairs**4).sum() / 2 + (np.maximum.reduceat(errors**4, firsts)).sum()
        blame = (pairs**2 + blame + blame.T) * self.dependent
        return Errors(
            round(float(fourth_powers) ** 0.25, _DECIMALS), blame.round(_DECIMALS), lost + lost.T
        )


def hidden_class_errors(
    codes: Codes, posteriors: Floats, n_ordered: int, merges: Sequence[Ints]
) -> Floats:
    """Give the class error that no population could correct after each of some merges of bands.

    Within a merged band, the network gives all states the same other attributes, and so the same
    mean of their ``posteriors``, shape (classes, first rows).
    """
    codes, width = codes[: posteriors.shape[1]], len(merges[0])
    sizes = np.bincount(codes, None, width) + 1e-9
    sums = np.transpose([np.bincount(codes, own, width) for own in posteriors])
    asked = np.eye(_GROUPS + 1)[group_bands(sizes / sizes.sum(), n_ordered)].T
    errors = []
    for groups in merges:
        together = groups[:, None] == groups
        lost = asked @ (sums - together @ sums * (sizes / (together @ sizes))[:, None])
        errors.append(np.abs(lost / (asked @ sizes + _FEW_ROWS)[:, None]).max())
    return np.round(errors, _DECIMALS)


def group_bands(shares: Floats, n_ordered: int, most: int = _GROUPS) -> Ints:
    """Do `group_states`, and number the groups that are used from 0."""
    return np.unique(group_states(shares, n_ordered, most, 1.0), return_inverse=True)[1]
