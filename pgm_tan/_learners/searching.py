"""What the greedy searches share: their options, their held-out score and their history."""

import inspect
import math
from dataclasses import replace
from itertools import islice
from typing import Any, Protocol

from pgm_tan._core.arrays import Floats
from pgm_tan._core.sample import Sample
from pgm_tan._data.splits import read_splits
from pgm_tan._data.training import Training
from pgm_tan._learners.filling import fill_tables
from pgm_tan._model.model import Model, Step
from pgm_tan._structure.holdout import Holdout, cross_validated, leave_one_out
from pgm_tan._structure.scores import SCORES, Score, of_posteriors
from pgm_tan._structure.superparent import search
from pgm_tan._support.options import require_choice, require_number
from pgm_tan._support.progress import progress


class Searcher(Protocol):
    """The options of a search."""

    scoring: Any
    cv: Any
    min_gain: float
    max_arcs: int | None
    alpha: float
    parameters: str
    verbose: int


def check_search(options: Searcher) -> None:
    """Refuse bad options."""
    require_number("min_gain", options.min_gain)
    if options.max_arcs is not None:
        require_number("max_arcs", options.max_arcs, whole=True, at_least=0)
    if not callable(options.scoring):
        require_choice("scoring", options.scoring, tuple(SCORES))


def learn_by_search(options: Searcher, training: Training) -> Model:
    """Add arcs to naive Bayes one at a time, and fill the tables."""
    holdout = _holdout(options, training)
    threads = 1 if callable(options.scoring) else training.threads  # it may not be thread-safe
    score = _score(options.scoring, holdout.sample, training)
    steps = search(holdout, score, options.min_gain, threads)
    start, names = next(steps), [variable.name for variable in training.variables]
    most = len(names) - 1 if options.max_arcs is None else min(len(names) - 1, options.max_arcs)
    arcs = list(progress(islice(steps, most), "Adding arcs", "arc", options.verbose, most))

    parent_of = {step.child: (step.parent,) for step in arcs}
    parents = tuple(parent_of.get(child, ()) for child in range(len(names)))
    model = fill_tables(training, parents, options.alpha, options.parameters)
    named = (Step(names[parent], names[child], score) for parent, child, score in arcs)
    return replace(model, history=(Step(None, None, start.score), *named))


def _holdout(options: Searcher, training: Training) -> Holdout:
    if options.cv is None:
        return leave_one_out(training.sample, options.alpha, training.threads)
    splits = read_splits(options.cv, training)
    return cross_validated(training.sample, splits, options.alpha, training.threads)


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
