"""Averaged one-dependence estimators."""

from typing import NoReturn

from pgm_tan._counting.pairs import PairCounts, count_pairs
from pgm_tan._counting.sample import Sample
from pgm_tan._learners import batches
from pgm_tan._learners.base import Unavailable
from pgm_tan._learners.discretizer import Discretizer
from pgm_tan._learners.filling import fill_tables
from pgm_tan._learners.pooled import PooledClassifier
from pgm_tan._model.model import Model
from pgm_tan._structure.arc_rules import forest_rules
from pgm_tan._support.progress import progress
from pgm_tan._training.training import Training

MAX_COLUMNS = 1_000  # there is a table for every ordered pair


class AODE(PooledClassifier):
    """The average of one network for each attribute, in which it is a parent of all the others.

    It has no structure to search for. The members' joint probabilities are averaged.

    Parameters
    ----------
    alpha, discretizer, missing, weights, n_jobs, verbose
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
        weights: str | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.discretizer = discretizer
        self.missing = missing
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose

    partial_fit = batches.partial_fit

    @staticmethod
    def _count(sample: Sample, threads: int) -> PairCounts:
        if sample.n_attributes > MAX_COLUMNS:
            raise ValueError(
                f"AODE takes at most {MAX_COLUMNS:,} columns, not {sample.n_attributes:,}. "
                "Select columns first, or use CITAN."
            )
        return count_pairs(sample, threads)

    def _learn(self, training: Training) -> Model:
        attributes = range(len(training.variables))
        allowed = forest_rules(training.schema).allowed(attributes)

        def member(hub: int) -> Model:
            parents = tuple((hub,) if joined else () for joined in allowed[hub])
            counts = training.counts.families(parents)
            return fill_tables(training, parents, self.alpha, "counts", counts)

        hubs = progress(attributes, "Members", "network", self.verbose)
        return Model.pool([member(hub) for hub in hubs], "probabilities")

    @property
    def explain(self) -> NoReturn:
        """Absent, since a mean of probabilities has no log odds that add up."""
        raise Unavailable(
            "AODE averages its networks' probabilities, so it has no explain of its own. Each of "
            "its members_ does: use model.members_[0].explain."
        )
