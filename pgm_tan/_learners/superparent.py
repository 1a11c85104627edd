"""The greedy searches: SuperParent, and Ling and Zhang's AUC-SuperParent."""

from collections.abc import Callable
from typing import Any

from pgm_tan._data.training import Training
from pgm_tan._learners.discretizer import Discretizer
from pgm_tan._learners.searching import check_search, learn_by_search
from pgm_tan._learners.single import NetworkClassifier
from pgm_tan._model.model import Model


class SuperParent(NetworkClassifier):
    """Naive Bayes with arcs added one at a time, for as long as a held-out score improves.

    Parameters
    ----------
    scoring : {"accuracy", "auc", "log_loss", "brier"} or function, default="accuracy"
        A function gets the labels, shape (rows,), and the posteriors, shape (rows, classes), and
        returns a score to maximise. With weights it also gets ``sample_weight=``.
    cv : int, splitter or list of (train, test), optional
        The folds whose pooled posteriors are scored. By default, leave-one-out. A number means
        that many stratified folds, unshuffled.
    min_gain : float, default=0.0
        An arc must improve the score by more than this.
    max_arcs : int, optional
        Stop after this many arcs.
    alpha, parameters, discretizer, missing, weights, n_jobs, verbose
        As for `NaiveBayes`.

    Attributes
    ----------
    history_ : DataFrame of shape (1 + arcs, 3)
        Each arc's ``parent`` and ``child``, and the ``score`` it reached; row 0 is naive Bayes.
        Log loss and Brier score fall. The search chose by these scores, so they are optimistic.

    References
    ----------
    Keogh and Pazzani (1999), "Learning Augmented Naive Bayes Classifiers".

    Examples
    --------
    >>> from pgm_tan import SuperParent
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, ["same", "differ", "differ", "same"] * 5
    >>> SuperParent().fit(X, y).history_
      parent child  score
    0   None  None    0.0
    1     x0    x1    1.0
    """

    def __init__(
        self,
        *,
        scoring: str | Callable[..., float] = "accuracy",
        cv: Any = None,
        min_gain: float = 0.0,
        max_arcs: int | None = None,
        alpha: float = 1.0,
        parameters: str = "counts",
        discretizer: Discretizer | None = None,
        missing: str = "marginalize",
        weights: str | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.scoring = scoring
        self.cv = cv
        self.min_gain = min_gain
        self.max_arcs = max_arcs
        self.alpha = alpha
        self.parameters = parameters
        self.discretizer = discretizer
        self.missing = missing
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_options(self) -> None:
        super()._check_options()
        check_search(self)

    def _learn(self, training: Training) -> Model:
        return learn_by_search(self, training)


class AUCSuperParent(NetworkClassifier):
    """`SuperParent` that maximises Hand and Till's AUC, for any number of classes.

    Parameters
    ----------
    cv, min_gain, max_arcs
        As for `SuperParent`.
    alpha, parameters, discretizer, missing, weights, n_jobs, verbose
        As for `NaiveBayes`.

    Attributes
    ----------
    history_ : DataFrame of shape (1 + arcs, 3)
        As for `SuperParent`.

    References
    ----------
    Ling and Zhang (2002), "Toward Bayesian Classifiers with Accurate Probabilities".

    Examples
    --------
    >>> from pgm_tan import AUCSuperParent
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, ["same", "differ", "differ", "same"] * 5
    >>> AUCSuperParent().fit(X, y).arcs_
    [('x0', 'x1')]
    """

    scoring = "auc"

    def __init__(
        self,
        *,
        cv: Any = None,
        min_gain: float = 0.0,
        max_arcs: int | None = None,
        alpha: float = 1.0,
        parameters: str = "counts",
        discretizer: Discretizer | None = None,
        missing: str = "marginalize",
        weights: str | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.cv = cv
        self.min_gain = min_gain
        self.max_arcs = max_arcs
        self.alpha = alpha
        self.parameters = parameters
        self.discretizer = discretizer
        self.missing = missing
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_options(self) -> None:
        super()._check_options()
        check_search(self)

    def _learn(self, training: Training) -> Model:
        return learn_by_search(self, training)
