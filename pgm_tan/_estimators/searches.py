"""The learners that add arcs greedily: SuperParent, AUC-SuperParent and hill climbing."""

import inspect
import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from pgm_tan._estimators.discretizer import Discretizer
from pgm_tan._estimators.fitting import fill_tables
from pgm_tan._estimators.single import NetworkClassifier
from pgm_tan._learning.structure import greedy
from pgm_tan._learning.structure.arc_rules import ArcRules, forest_rules
from pgm_tan._learning.structure.greedy import every_arc, superparent_arcs
from pgm_tan._learning.structure.holdout import Holdout, cross_validated, leave_one_out
from pgm_tan._learning.structure.scores import SCORES, Score, of_posteriors
from pgm_tan._learning.training.partitioned import PartitionedTraining
from pgm_tan._learning.training.sample import Sample
from pgm_tan._learning.training.training import Training
from pgm_tan._network.model.model import Model, Step
from pgm_tan._support.limits import require_choice, require_number
from pgm_tan._support.messages import listing, progress
from pgm_tan._support.types import Floats, Ints

_FOLDS_OF_GROUPS = 5


class SearchClassifier(NetworkClassifier):
    """Adds arcs to naive Bayes one at a time. A subclass supplies `_strategy`."""

    _holds_rows_out = _samples_arcs = True

    def __init__(
        self,
        *,
        scoring: str | Callable[..., float] = "accuracy",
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
        self.scoring = scoring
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

    @staticmethod
    def _strategy(search: greedy.Search) -> Iterator[greedy.ScoredArc]:
        """Yield the arc to add next, each time that one is wanted."""
        raise NotImplementedError

    def _check_options(self) -> None:
        super()._check_options()
        require_number("min_gain", self.min_gain)
        if self.max_arcs is not None:
            require_number("max_arcs", self.max_arcs, whole=True, at_least=0)
        if not callable(self.scoring):
            require_choice("scoring", self.scoring, tuple(SCORES))

    def _learn(self, training: Training) -> Model:
        names = [variable.name for variable in training.variables]
        rules = forest_rules(training.schema, self.required_arcs, self.forbidden_arcs)
        most = len(names) - 1 if self.max_arcs is None else min(len(names) - 1, self.max_arcs)
        if most < len(rules.required):
            raise ValueError(
                f"max_arcs={most} leaves no room for the required "
                f"{listing((names[a], names[b]) for a, b in rules.required)}. Raise it."
            )
        steps = self._climb(training, rules)
        start = next(steps)
        arcs = list(progress(islice(steps, most), "Adding arcs", "arc", self.verbose, most))

        parent_of = {step.child: (step.parent,) for step in arcs}
        parents = tuple(parent_of.get(child, ()) for child in range(len(names)))
        model = fill_tables(training, parents, self.alpha, self.parameters)
        named = (Step(names[parent], names[child], score) for parent, child, score in arcs)
        return replace(model, history=(Step(None, None, start.score), *named))

    def _climb(self, training: Training, rules: ArcRules) -> Iterator[greedy.ScoredArc]:
        holdout = self._holdout(training)
        threads = 1 if callable(self.scoring) else training.threads  # it may not be thread-safe
        score = _score(self.scoring, holdout.sample, training)
        return greedy.climb(holdout, score, self._strategy, rules, self.min_gain, threads)

    def _holdout(self, training: Training) -> Holdout:
        rows = training.rows
        if self.cv is None and rows.units.groups is None:
            removed = None if rows.evidence_scales is None else rows.units.removed
            return leave_one_out(training.sample, self.alpha, training.threads, removed)
        splits = read_splits(self.cv, training)
        return cross_validated(training.sample, splits, self.alpha, training.threads)


def _score(function: Any, rows: Sample, training: Training) -> Score:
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


class HillClimbingTAN(SearchClassifier):
    """Naive Bayes with the best of all arcs added, for as long as a held-out score improves.

    Each step scores every arc, where `SuperParent` scores two for each column. So its time grows
    with the cube of the columns, not the square.

    Parameters
    ----------
    scoring, cv, min_gain, max_arcs, required_arcs, forbidden_arcs
        As for `SuperParent`.
    alpha, parameters, discretizer, missing, weights, n_jobs, verbose
        As for `NaiveBayes`.

    Attributes
    ----------
    history_ : DataFrame of shape (1 + arcs, 3)
        As for `SuperParent`.

    References
    ----------
    Keogh and Pazzani (1999), "Learning Augmented Naive Bayes Classifiers".

    Examples
    --------
    >>> from pgm_tan import HillClimbingTAN
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, ["same", "differ", "differ", "same"] * 5
    >>> HillClimbingTAN(scoring="auc").fit(X, y).arcs_
    [('x0', 'x1')]
    """

    _strategy = staticmethod(every_arc)


def read_splits(cv: Any, training: Training) -> list[tuple[Ints, Ints]]:
    """Make folds of the sample, run a splitter on it, or renumber given splits."""
    labels, units = training.sample.labels, training.rows.units
    groups = units.groups if isinstance(training.rows.groups, np.ndarray) else None
    if cv is None or isinstance(cv, Real | str):
        firsts = units.firsts
        most = np.bincount(labels[firsts]).max() if units.groups is None else len(firsts)
        cv = min(_FOLDS_OF_GROUPS, most) if cv is None else cv
        require_number("cv", cv, whole=True, at_least=2, at_most=most)
        splits = list(units.folds(labels, cv))
    elif hasattr(cv, "split"):
        splits = list(cv.split(labels[:, None], labels, *([] if groups is None else [groups])))
    elif groups is not None:
        raise ValueError("cv already lists its rows, so groups would do nothing. Give one of them.")
    elif isinstance(training, PartitionedTraining):
        raise TypeError("With a Dask table, cv must be a number or a splitter, not row numbers.")
    else:
        splits = _renumbered(cv, training)
    if not any(len(test) for _, test in splits):
        raise ValueError("cv gives no test rows. If it is a used-up generator, pass it as a list.")
    return splits


def _renumbered(splits: Any, training: Training) -> list[tuple[Ints, Ints]]:
    """Turn positions in the table into positions in the sample, which may lack some rows."""
    kept = training.rows.kept
    kept = np.ones(training.sample.n_rows, bool) if kept is None else kept
    places = np.where(kept, kept.cumsum() - 1, -1)

    def renumber(rows: Any) -> Ints:
        found = places[np.asarray(rows)] if len(rows) else places[:0]
        return found[found >= 0]

    try:
        return [(renumber(train), renumber(test)) for train, test in splits]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv must be a number of folds, a splitter, or a list of (train, test) positions "
            f"among the {len(places)} rows: {error}."
        ) from None
