"""Naive Bayes."""

from pgm_tan._learners import batches
from pgm_tan._learners.discretizer import Discretizer
from pgm_tan._learners.filling import fill_tables
from pgm_tan._learners.single import NetworkClassifier
from pgm_tan._model.model import Model
from pgm_tan._training.training import Training


class NaiveBayes(NetworkClassifier):
    """The network in which the class is each attribute's only parent.

    Parameters
    ----------
    alpha : float, default=1.0
        The count added to every cell of every counted table, the class prior's too.
    parameters : {"counts", "discriminative"}, default="counts"
        Smoothed frequencies, or tables boosted to make the class probabilities accurate.
    discretizer : Discretizer, optional
        How to read and bin the columns. By default numbers are cut by MDL.
    missing : {"marginalize", "state"}, default="marginalize"
        Sum gaps out, or make them a state of the columns that have gaps in training.
    weights : {"frequency", "relative"}, optional
        What ``sample_weight`` holds: counts of rows, or survey or boosting weights, which are
        scaled to a mean of 1. By default counts, with a warning if they do not look it.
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
        weights: str | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.parameters = parameters
        self.discretizer = discretizer
        self.missing = missing
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose

    partial_fit = batches.partial_fit

    def _learn(self, training: Training) -> Model:
        parents = ((),) * len(training.variables)
        return fill_tables(training, parents, self.alpha, self.parameters, training.counts)
