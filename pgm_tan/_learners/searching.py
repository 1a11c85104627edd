"""What the greedy searches share: their options, their held-out score and their history."""

import inspect
import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from pgm_tan._counting.sample import Sample
from pgm_tan._learners.discretizer import Discretizer
from pgm_tan._learners.filling import fill_tables
from pgm_tan._learners.single import NetworkClassifier
from pgm_tan._model.model import Model, Step
from pgm_tan._structure import greedy
from pgm_tan._structure.arc_rules import ArcRules, forest_rules
from pgm_tan._structure.holdout import Holdout, cross_validated, leave_one_out
from pgm_tan._structure.scores import SCORES, Score, of_posteriors
from pgm_tan._support.arrays import Floats
from pgm_tan._support.messages import listing
from pgm_tan._support.options import require_choice, require_number
from pgm_tan._support.progress import progress
from pgm_tan._training.cv import read_splits
from pgm_tan._training.training import Training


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
