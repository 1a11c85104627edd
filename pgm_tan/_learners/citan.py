"""Tree-augmented naive Bayes by conditional mutual information."""

from collections.abc import Hashable

from pgm_tan._core.pairs import count_pairs
from pgm_tan._data.training import Training
from pgm_tan._learners import batches
from pgm_tan._learners.discretizer import Discretizer
from pgm_tan._learners.filling import fill_tables
from pgm_tan._learners.single import NetworkClassifier
from pgm_tan._model.model import Model
from pgm_tan._structure.spanning import PENALTIES, spanning_parents
from pgm_tan._support.options import require_choice


class CITAN(NetworkClassifier):
    """Naive Bayes with the tree of arcs that has the most conditional mutual information.

    Parameters
    ----------
    root : column, optional
        Arcs point away from it. By default the column with the fewest gaps, the earliest among
        equals.
    penalty : {"bic", "aic"}, optional
        Keep only the arcs that earn their parameters, which gives a forest.
    alpha, parameters, discretizer, missing, weights, n_jobs, verbose
        As for `NaiveBayes`.

    References
    ----------
    Friedman, Geiger and Goldszmidt (1997), "Bayesian Network Classifiers".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import CITAN
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> CITAN(root="petal length (cm)").fit(X, y).arcs_[0]
    ('petal length (cm)', 'sepal length (cm)')
    """

    def __init__(
        self,
        *,
        root: Hashable | None = None,
        penalty: str | None = None,
        alpha: float = 1.0,
        parameters: str = "counts",
        discretizer: Discretizer | None = None,
        missing: str = "marginalize",
        weights: str | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.root = root
        self.penalty = penalty
        self.alpha = alpha
        self.parameters = parameters
        self.discretizer = discretizer
        self.missing = missing
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose

    partial_fit = batches.partial_fit
    _count = staticmethod(count_pairs)

    def _learn(self, training: Training) -> Model:
        root = None if self.root is None else training.node_of(self.root, "root")
        parents = spanning_parents(training.counts, root, self.penalty)
        counts = training.counts.families(parents)
        return fill_tables(training, parents, self.alpha, self.parameters, counts)

    def _check_options(self) -> None:
        super()._check_options()
        require_choice("penalty", self.penalty, (None, *PENALTIES))
