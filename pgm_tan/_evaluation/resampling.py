"""Refitting a learner on resampled rows, to see how sure its arcs and probabilities are.

A resample is a random half. Fits on halves scatter around the fit on all rows as much as fits on
new tables of the full size would. Drawing with replacement does that too, but only for plain
counts: a row's copies leak between folds wherever a learner holds rows out, so it overfits.
"""

from collections.abc import Hashable
from typing import Any, Literal

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from pgm_tan._evaluation.refits import Bootstrap
from pgm_tan._learners.base import Classifier
from pgm_tan._learners.fitting import scaled_weights
from pgm_tan._learners.registry import make_learner
from pgm_tan._model.model import Model
from pgm_tan._model.prior import prior_of
from pgm_tan._schema.matching import as_classes
from pgm_tan._support.arrays import Floats, Ints
from pgm_tan._support.kernels import count_threads
from pgm_tan._support.messages import collected_warnings, warn
from pgm_tan._support.options import require_number, require_seed
from pgm_tan._support.progress import progress
from pgm_tan._tables.frames import Table, as_frame
from pgm_tan._tables.groups import number_groups
from pgm_tan._tables.labels import as_series
from pgm_tan._tables.weights import read_weights
from pgm_tan._training.units import Units, units_in

MAX_RESAMPLES = 10_000
_OTHER_PRIOR = 0.25  # in logarithms, which chance in a fit does not reach


def bootstrap(
    learner: Any,
    X: Table,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | Literal[False] | None = None,
    n_resamples: int = 100,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = -1,
    verbose: int = 0,
) -> Bootstrap:
    """Refit a learner on random halves of the rows: cuts, arcs and tables, all anew.

    Parameters
    ----------
    learner : str or classifier
        A short name, or one of this package's classifiers. Only its options are used.
    X, y, sample_weight
        As for ``fit``.
    groups : array of shape (rows,) or False, optional
        Keep or leave whole groups, such as one patient's visits. Each ``fit`` gets them too. By
        default such units are sought in the table; False declares the rows independent.
    n_resamples : int, default=100
        At most 10,000. Every refit is kept in memory.
    random_state : int, RandomState or None, default=0
    n_jobs : int or None, default=-1
        How many refits to run at once; -1 is one a core. No result depends on it.
    verbose : int, default=0
        Whether to show a progress bar.

    Returns
    -------
    Bootstrap
        With ``arcs``, each arc's confidence, and ``intervals(X)`` for rows' probabilities.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> result = bootstrap("ci-tan", X, y, n_resamples=20)
    >>> list(result.arcs)
    ['parent', 'child', 'confidence', 'direction', 'in_model']
    """
    require_number("n_resamples", n_resamples, whole=True, at_least=2, at_most=MAX_RESAMPLES)
    require_seed(random_state)
    seed, threads = check_random_state(random_state).randint(2**31 - 1), count_threads(n_jobs)
    template = _seeded(learner, seed)
    frame, _ = as_frame(X)
    labels = as_series(y, len(frame))
    model = make_learner(template).fit(X, y, sample_weight, groups)._fitted
    _warn_of_other_prior(learner, model)
    frame = frame[model.schema.names]  # without the class column, if X had it
    with collected_warnings():  # of a label whose rows have no weight
        labels = as_classes(labels, model.classes)

    weights = read_weights(scaled_weights(template, sample_weight, len(frame)), len(frame))
    weights = np.ones(len(frame)) if weights is None else weights
    whole = not (weights % 1).any() and weights.max() < 2**53
    classes, frame = pd.factorize(labels)[0], _without_identifiers(frame, model)
    given: Any = groups if groups is None or groups is False else number_groups(groups, len(frame))
    units = units_in(frame, classes, weights + (weights == 0), given, search=True)
    counted = whole and units.groups is None and template.weights != "relative"
    if groups is None and template._finds_units:
        groups = units.groups
    _adapt_to_halves(template, parallel=threads > 1)

    def refit(number: int, rng: np.random.Generator) -> Model:
        drawn = weights * (_half_of_counts(units, rng) if counted else _half_of_units(units, rng))
        drawn = drawn.round(9) if counted else drawn
        _keep_every_class(drawn, weights, classes, rng)
        with collected_warnings():  # the fit on all rows has given the same warnings
            try:
                return make_learner(template).fit(frame, labels, drawn, groups)._fitted
            except ValueError as error:
                raise ValueError(f"The fit on resample {number + 1} failed: {error}") from None

    generators = np.random.default_rng(seed).spawn(n_resamples)
    jobs = (joblib.delayed(refit)(number, rng) for number, rng in enumerate(generators))
    done = joblib.Parallel(threads, prefer="threads", return_as="generator")(jobs)
    return Bootstrap(model, tuple(progress(done, "Refitting", "fit", verbose, n_resamples)))


def _seeded(learner: Any, seed: int) -> Classifier:
    template = make_learner(learner)
    if not isinstance(template, Classifier):
        raise TypeError(f"bootstrap takes a pgm_tan classifier, not a {type(learner).__name__}.")
    if template.get_params().get("random_state", seed) is None:
        template.set_params(random_state=seed)
    return template


def _adapt_to_halves(learner: Classifier, parallel: bool) -> None:
    options: dict[str, Any] = {
        "weights": "frequency",
        "verbose": 0,
        "n_jobs": 1 if parallel else learner.n_jobs,
    }
    options["alpha"] = max(learner.alpha / 2, 1e-100)  # so that it weighs as much as on all rows
    learner.set_params(**{name: options[name] for name in options.keys() & learner.get_params()})


def _warn_of_other_prior(learner: Any, model: Model) -> None:
    if not (isinstance(learner, Classifier) and learner.__sklearn_is_fitted__()):
        return
    given, found = prior_of(learner._fitted), prior_of(model)
    if len(given) != len(found) or (abs(np.log(given / found)) > _OTHER_PRIOR).any():
        warn(
            "The classifier's prior is not that of these rows, as after with_prior. The refits "
            "learn theirs from the rows, so the intervals are not around its probabilities."
        )


def _without_identifiers(frame: pd.DataFrame, model: Model) -> pd.DataFrame:
    """Empty the identifiers, since with rows absent a row number may no longer look like one."""
    blank: list[Hashable] = [field.name for field in model.schema.fields if not field.parts]
    return frame.drop(columns=blank).reindex(columns=frame.columns)


def _half_of_counts(units: Units, rng: np.random.Generator) -> Floats:
    """Keep each observation with a chance of a half, and give the share kept of each row."""
    counts = np.bincount(units.numbers, units.observations).round().clip(1).astype(np.int64)
    return (rng.binomial(counts, 0.5) / counts)[units.numbers]


def _half_of_units(units: Units, rng: np.random.Generator) -> Ints:
    """Keep half of the units."""
    return (rng.permutation(units.numbers.max() + 1) % 2)[units.numbers]


def _keep_every_class(
    drawn: Floats, weights: Floats, classes: Ints, rng: np.random.Generator
) -> None:
    """Give back one row to each class that the draw has missed."""
    missed = (np.bincount(classes, drawn) == 0) & (np.bincount(classes, weights) > 0)
    for label in np.flatnonzero(missed):
        row = rng.choice(np.flatnonzero((classes == label) & (weights > 0)))
        drawn[row] = min(1.0, weights[row])
