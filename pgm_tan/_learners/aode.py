"""Averaged one-dependence estimators."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from pgm_tan._core.arrays import Floats
from pgm_tan._core.pairs import PairCounts, count_pairs
from pgm_tan._core.sample import Sample
from pgm_tan._data.discretizer import Discretizer
from pgm_tan._data.training import Training
from pgm_tan._data.variables import Variable
from pgm_tan._formats.labelled import LabelledNetwork
from pgm_tan._learners.incremental import Incremental
from pgm_tan._learners.mixture import Mixture
from pgm_tan._parameters.smoothing import counted_network
from pgm_tan._support.progress import progress

MAX_COLUMNS = 1_000  # there is a table for every ordered pair


class AODE(Incremental, Mixture):
    """The average of one network for each attribute, in which it is a parent of all the others.

    It has no structure to search for. The members' joint probabilities are averaged.

    Parameters
    ----------
    alpha, discretizer, missing, n_jobs, verbose
        As for `NaiveBayes`.

    Attributes
    ----------
    members_ : list of length columns
        The networks, each of which predicts, explains and exports.

    References
    ----------
    Webb, Boughton and Wang (2005), "Not So Naive Bayes: Aggregating One-Dependence Estimators".

    Examples
    --------
    >>> from pgm_tan import AODE
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"]
    >>> [member.arcs_ for member in AODE().fit(X, y).members_]
    [[('x0', 'x1')], [('x1', 'x0')]]
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        discretizer: Discretizer | None = None,
        missing: str = "marginalize",
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.discretizer = discretizer
        self.missing = missing
        self.n_jobs = n_jobs
        self.verbose = verbose

    _count = staticmethod(count_pairs)

    def _learn(self, training: Training, by_name: bool) -> None:
        if len(training.variables) > MAX_COLUMNS:
            raise ValueError(
                f"AODE takes at most {MAX_COLUMNS:,} columns, not {len(training.variables):,}. "
                "Select columns first, or use CITAN."
            )
        super()._learn(training, by_name)

    def _learn_from_counts(
        self, counts: PairCounts, variables: Sequence[Variable], sample: Sample, by_name: bool
    ) -> None:
        attributes = range(sample.n_attributes)

        def member(hub: int) -> LabelledNetwork:
            parents = tuple(() if child == hub else (hub,) for child in attributes)
            network = counted_network(parents, counts.families(parents), self.alpha)
            return LabelledNetwork.of(network, variables)

        self._adopt(map(member, progress(attributes, "Members", "network", self.verbose)), by_name)

    def _pool(self, joints: Iterator[Floats]) -> Floats:
        return reduce(np.logaddexp, joints)
