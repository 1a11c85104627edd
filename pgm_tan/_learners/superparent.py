"""The greedy searches: SuperParent, and Ling and Zhang's AUC-SuperParent."""

from collections.abc import Collection
from typing import Any

from pgm_tan._learners.discretizer import Discretizer
from pgm_tan._learners.searching import SearchClassifier
from pgm_tan._structure.greedy import superparent_arcs


class SuperParent(SearchClassifier):
    """Naive Bayes with arcs added one at a time, for as long as a held-out score improves.

    Parameters
    ----------
    scoring : {"accuracy", "auc", "log_loss", "brier"} or function, default="accuracy"
        A function gets the labels, shape (rows,), and the posteriors, shape (rows, classes), and
        returns a score to maximise. With weights it also gets ``sample_weight=``.
    cv : int, splitter or list of (train, test), optional
        The folds whose pooled posteriors are scored. By default, leave-one-out. A number means
        that many stratified folds, unshuffled. If `fit` gets groups, a splitter gets them,
        and a number means a ``GroupKFold``, by default of 5 folds.
    min_gain : float, default=0.0
        An arc must improve the score by more than this.
    max_arcs : int, optional
        Stop after this many arcs, the required ones included.
    required_arcs, forbidden_arcs : list of (parent, child), optional
        As for `CITAN`. The search starts from the required arcs.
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

    _strategy = staticmethod(superparent_arcs)


class AUCSuperParent(SearchClassifier):
    """`SuperParent` that maximises Hand and Till's AUC, for any number of classes.

    Parameters
    ----------
    cv, min_gain, max_arcs, required_arcs, forbidden_arcs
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
    _strategy = staticmethod(superparent_arcs)

    def __init__(
        self,
        *,
        cv: Any = None,
        min_gain: float = 0.0,
        max_arcs: int | None = None,
        required_arcs: Collection[tuple[Any, Any]] | None = None,
        forbidden_arcs: Collection[tuple[Any, Any]] | None = None,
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
        self.required_arcs = required_arcs
        self.forbidden_arcs = forbidden_arcs
        self.alpha = alpha
        self.parameters = parameters
        self.discretizer = discretizer
        self.missing = missing
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose
