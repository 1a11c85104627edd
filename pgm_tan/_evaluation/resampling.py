"""Refitting a learner on resampled rows, to see how sure its arcs and probabilities are.

A resample is a random half. Fits on halves scatter around the fit on all rows as much as fits on
new tables of the full size would. Drawing with replacement does that too, but only for plain
counts: a row's copies leak between folds wherever a learner holds rows out, so it overfits.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import as_classes
from pgm_tan._data.tables.frames import Table, as_frame, select_columns
from pgm_tan._data.tables.labels import as_series
from pgm_tan._data.tables.weights import number_groups, read_weights
from pgm_tan._estimators.base import Classifier
from pgm_tan._estimators.fitting import scaled_weights
from pgm_tan._estimators.registry import make_learner
from pgm_tan._learning.training.units import Units, units_in
from pgm_tan._network.model.model import Arc, LabelledNetwork, Model
from pgm_tan._network.model.prior import prior_of
from pgm_tan._support.kernels import count_threads, spans
from pgm_tan._support.limits import require_number, require_seed
from pgm_tan._support.messages import collected_warnings, progress, warn
from pgm_tan._support.types import Floats, Ints

_CELLS_AT_ONCE = 20_000_000

MAX_RESAMPLES = 10_000
_OTHER_PRIOR = 0.25  # in logarithms, which chance in a fit does not reach


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap:
    """A learner fitted on all rows and on resamples of them, as `bootstrap` returns it."""

    _model: Model
    _refits: tuple[Model, ...]

    @property
    def arcs(self) -> pd.DataFrame:
        """Each pair of attributes that a fit joined, the surest first.

        "confidence" is the share of refitted networks that join the two, and "direction" the share
        of those in which the arc points as listed. "in_model" tells whether the fit on all rows
        joins them. For `BoostedNetwork`, "changes_odds" is the share in which the arc does so.
        """
        networks = [network for refit in self._refits for network in refit.networks]
        counts = Counter(arc for network in networks for arc in self._arcs_of(network))
        own = [arc for network in self._model.networks for arc in self._arcs_of(network)]
        odds = Counter(frozenset(arc) for n in networks for arc in n.odds_arcs() or ())
        in_model, rows = set(map(frozenset, own)), dict[frozenset[Hashable], dict[str, Any]]()
        for parent, child in [*own, *(arc for arc, _ in counts.most_common())]:
            pair, joined = frozenset((parent, child)), counts[parent, child] + counts[child, parent]
            row = {
                "parent": parent,
                "child": child,
                "confidence": joined / len(networks),
                "direction": counts[parent, child] / joined if joined else np.nan,
                "in_model": pair in in_model,
                "changes_odds": odds[pair] / len(networks),
            }
            rows.setdefault(pair, row)
        figures = ["confidence", "direction", "in_model"]
        figures += ["changes_odds"] * (networks[0].interactions is not None)
        table = pd.DataFrame(list(rows.values()), columns=["parent", "child", *figures])
        return table.sort_values("confidence", ascending=False, kind="stable", ignore_index=True)

    def intervals(self, X: Table, *, confidence: float = 0.95) -> pd.DataFrame:
        """Give each row's probabilities, with the range that most of the refits fall in.

        They show how much the answer depends on the sample, not how far the learner is from the
        truth.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)
        confidence : float, default=0.95

        Returns
        -------
        DataFrame of shape (rows, 3 * classes)
            For each class ``p_<class>``, from the fit on all rows, then ``low_<class>`` and
            ``high_<class>``: the refits' percentiles, widened if need be to hold that.

        Examples
        --------
        >>> from pgm_tan import bootstrap
        >>> sky, plan = [["sun"]] * 40 + [["rain"]] * 10, ["go"] * 35 + ["stay"] * 15
        >>> bootstrap("nb", sky, plan).intervals([["sun"], ["rain"]]).round(1)
           p_go  low_go  high_go  p_stay  low_stay  high_stay
        0   0.9     0.8      0.9     0.1       0.1        0.2
        1   0.1     0.1      0.2     0.9       0.8        0.9
        """
        require_number("confidence", confidence, at_least=0, at_most=1)
        schema, classes = self._schema, self._model.classes
        frame = select_columns(X, schema.names, schema.needed_names, schema.by_name, "bootstrap")
        frame = frame.reindex(columns=pd.Index(schema.names, tupleize_cols=False))
        proba = self._model.predict_proba(frame)
        ends, tail = np.empty((2, *proba.shape)), (1 - confidence) / 2
        at_once = max(1, _CELLS_AT_ONCE // (len(self._refits) * len(classes)))
        with collected_warnings():  # of values that a resample happens to lack
            for rows in spans(len(frame), at_once):
                answers = [refit.predict_proba(frame.iloc[rows]) for refit in self._refits]
                ends[:, rows] = np.quantile(answers, [tail, 1 - tail], axis=0)
        parts = {"p": proba, "low": np.minimum(ends[0], proba), "high": np.maximum(ends[1], proba)}
        table = {f"{name}_{c}": parts[name][:, k] for k, c in enumerate(classes) for name in parts}
        return pd.DataFrame(table, frame.index)

    def __repr__(self) -> str:
        arcs = self.arcs
        listed = arcs.to_string(index=False, float_format="%.2f", max_rows=60)
        title = f"{self._model.learner} on {len(self._refits):,} resamples"
        return f"{title}\n{listed if len(arcs) else 'No arcs between attributes'}"

    @cached_property
    def _schema(self) -> Schema:
        """A schema that reads every column which some fit needs."""
        schema = self._model.schema
        parts = {name for field in schema.fields for name in field.parts.values()}
        nodes = {n.name: n for m in (*self._refits, self._model) for n in m.schema.observed}
        return schema.with_nodes(node for node in nodes.values() if node.name in parts)

    def _arcs_of(self, network: LabelledNetwork) -> Sequence[Arc]:
        read = self._schema.positions
        return [arc for arc in network.arcs() if arc[0] in read and arc[1] in read]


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
