"""Naive Bayes."""

from collections.abc import Sequence

from pgm_tan._core.counts import FamilyCounts, count_families
from pgm_tan._core.sample import Sample
from pgm_tan._data.discretizer import Discretizer
from pgm_tan._data.variables import Variable
from pgm_tan._learners.incremental import Incremental
from pgm_tan._learners.single import SingleLearner


class NaiveBayes(Incremental, SingleLearner):
    """The network in which the class is each attribute's only parent.

    Parameters
    ----------
    alpha : float, default=1.0
        The count added to every cell of every table, the class prior's too.
    parameters : {"counts", "discriminative"}, default="counts"
        Smoothed frequencies, or tables fitted to make the class probabilities accurate.
    discretizer : Discretizer, optional
        How to read and bin the columns. By default numbers are cut by MDL.
    missing : {"marginalize", "state"}, default="marginalize"
        Sum gaps out, or make them a state of the columns that have gaps in training.
    n_jobs : int or None, default=-1
        The number of threads, -1 for one a core. It never changes a result.
    verbose : int, default=0
        Report progress on standard error.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import NaiveBayes
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> NaiveBayes().fit(X, y).predict(X.iloc[[0, 50, 100]])
    array([0, 1, 2])
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        parameters: str = "counts",
        discretizer: Discretizer | None = None,
        missing: str = "marginalize",
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.parameters = parameters
        self.discretizer = discretizer
        self.missing = missing
        self.n_jobs = n_jobs
        self.verbose = verbose

    @staticmethod
    def _count(sample: Sample, threads: int) -> FamilyCounts:
        return count_families(sample, ((),) * sample.n_attributes, threads)

    def _learn_from_counts(
        self, counts: FamilyCounts, variables: Sequence[Variable], sample: Sample, by_name: bool
    ) -> None:
        self._adopt(((),) * sample.n_attributes, counts, variables, sample, by_name)
