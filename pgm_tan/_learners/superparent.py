"""The greedy searches: SuperParent, and Ling and Zhang's AUC-SuperParent."""

import inspect
import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from pgm_tan._core.arrays import Floats
from pgm_tan._core.sample import Sample
from pgm_tan._data.discretizer import Discretizer
from pgm_tan._data.splits import read_splits
from pgm_tan._data.training import Training
from pgm_tan._formats.model_file import SavedModel
from pgm_tan._learners.single import SingleLearner
from pgm_tan._structure.holdout import Holdout, cross_validated, leave_one_out
from pgm_tan._structure.scores import SCORES, Score, of_posteriors
from pgm_tan._structure.superparent import search
from pgm_tan._support.options import require_choice, require_number
from pgm_tan._support.progress import progress


class Search(SingleLearner):
    """The one search behind both learners, which differ in their score."""

    scoring: str | Callable[..., float]
    cv: Any
    min_gain: float
    max_arcs: int | None

    def _learn(self, training: Training, by_name: bool) -> None:
        holdout = self._holdout(training)
        threads = 1 if callable(self.scoring) else training.threads  # it may not be thread-safe
        steps = search(holdout, self._score(holdout.sample, training), self.min_gain, threads)
        start = next(steps)
        most = len(training.variables) - 1
        most = most if self.max_arcs is None else min(most, self.max_arcs)
        arcs = list(progress(islice(steps, most), "Adding arcs", "arc", self.verbose, most))

        parent_of = {step.child: (step.parent,) for step in arcs}
        parents = tuple(parent_of.get(child, ()) for child in range(len(training.variables)))
        self._fill(parents, training, by_name)
        named = [(self._names[parent], self._names[child], score) for parent, child, score in arcs]
        self._record([(None, None, start.score), *named])

    def _holdout(self, training: Training) -> Holdout:
        if self.cv is None:
            return leave_one_out(training.sample, self.alpha, training.threads)
        splits = read_splits(self.cv, training)
        return cross_validated(training.sample, splits, self.alpha, training.threads)

    def _score(self, rows: Sample, training: Training) -> Score:
        function = self.scoring
        if not callable(function):
            return SCORES[function](rows)
        labels = training.classes[rows.labels]
        weights = {} if rows.weights is None else {"sample_weight": rows.weights}
        try:
            inspect.signature(function).bind(labels, None, **weights)
        except TypeError as error:
            call = f"scoring(y, proba{', sample_weight=...' if weights else ''})"
            raise TypeError(f"The scoring function must accept the call {call}: {error}.") from None

        def checked(proba: Floats) -> float:
            score = float(function(labels, proba, **weights))
            if not math.isfinite(score):
                raise ValueError(f"The scoring function returned {score}. It must be finite.")
            return score

        return of_posteriors(checked)

    def _record(self, history: Iterable[tuple[Hashable, Hashable, float]]) -> None:
        steps = pd.DataFrame(list(history), columns=["parent", "child", "score"], dtype=object)
        self.history_ = steps.astype({"score": float})
        self.arcs_ = list(zip(steps["parent"][1:], steps["child"][1:], strict=True))

    def _check_options(self) -> None:
        super()._check_options()
        require_number("min_gain", self.min_gain)
        if self.max_arcs is not None:
            require_number("max_arcs", self.max_arcs, whole=True, at_least=0)
        if not callable(self.scoring):
            require_choice("scoring", self.scoring, tuple(SCORES))

    def _saved(self) -> SavedModel:
        return replace(super()._saved(), history=list(self.history_.itertuples(False, None)))

    def _restore(self, saved: SavedModel) -> None:
        super()._restore(saved)
        steps = [step[:2] for step in saved.history]
        if len(steps) != len(self.arcs_) + 1 or set(steps[1:]) != set(self.arcs_):
            raise ValueError("its history does not match its arcs")
        self._record(saved.history)


class SuperParent(Search):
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
    alpha, parameters, discretizer, missing, n_jobs, verbose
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
        self.n_jobs = n_jobs
        self.verbose = verbose


class AUCSuperParent(Search):
    """`SuperParent` that maximises Hand and Till's AUC, for any number of classes.

    Parameters
    ----------
    cv, min_gain, max_arcs
        As for `SuperParent`.
    alpha, parameters, discretizer, missing, n_jobs, verbose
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
        self.n_jobs = n_jobs
        self.verbose = verbose
