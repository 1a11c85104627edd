"""What is wrong with a model or with its rows, in plain words, and the remedy for each.

A check fails only if the fault is both large enough to matter and too large for chance.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax
from scipy.stats import chi2, chi2_contingency

from pgm_tan._evaluation.drift import RARE_CHANCE, Shift, training_rows
from pgm_tan._evaluation.figures import SMALLEST_PROBABILITY
from pgm_tan._evaluation.leaks import leaks
from pgm_tan._evaluation.population import ClassError, PairError, class_errors, pair_errors
from pgm_tan._evaluation.record import Check
from pgm_tan._evaluation.row_counts import RowCounts
from pgm_tan._evaluation.scored_rows import ScoredRows
from pgm_tan._network.model.model import Model
from pgm_tan._support.limits import TooManyCells
from pgm_tan._support.messages import listing
from pgm_tan._support.types import Floats, Ints

DRIFTED_PSI = 0.25
FEW_ROWS = 30
OVERCONFIDENT_SLOPE = 0.8
SHIFTED_ODDS = 1.5
CLASS_ERROR = 0.1
PAIR_ERROR = 0.2
_BEYOND_CHANCE = float(chi2.isf(RARE_CHANCE, 1))  # for a squared z, or twice a log likelihood ratio
_MOST_FITTED_CELLS = 200_000
_BLOCKS = 5
_ROUNDING = 1e-9
_REFIT = "refit on recent rows"


def run_checks(scored: ScoredRows) -> tuple[Check, ...]:
    """Run each check for which the rows have what it needs. A new check joins one of the lists."""
    checks: list[Callable[[ScoredRows], Iterable[Check]]] = []
    if scored.drift is None:
        checks += [_ordered_rows]
    if len(np.unique(scored.truth)) > 1:
        checks += [_no_ranking, _worse_than_base_rate, _shifted_rate, _overconfident]
    if len(scored.truth):
        checks += [_leaks, _few_rows, _unknown_labels]
    if scored.drift is not None:
        checks += [_drifted_score, _drifted_columns, _no_counts]
    found = [failed for check in checks for failed in check(scored)]
    return (*found, *_population(scored, found))


def _ordered_rows(scored: ScoredRows) -> list[Check]:
    return of_order(scored.labels, scored.counted.truth, scored.design_effect)


def of_order(labels: list[Any], truth: Ints, design_effect: float = 1.0) -> list[Check]:
    """Check that shuffling loses nothing: that the classes do not change down the table."""
    blocks = pd.crosstab(np.arange(len(truth)) * _BLOCKS // len(truth), truth)
    is_sorted_by_class = np.count_nonzero(np.diff(truth)) < blocks.shape[1]
    if is_sorted_by_class or chi2_contingency(blocks / design_effect).pvalue > RARE_CHANCE:
        return []
    shares = blocks.div(blocks.sum(axis=1), axis=0)
    widest = (shares.max() - shares.min())[blocks.sum().sort_values(kind="stable").index]
    moving = widest.round(9).idxmax()
    low, high = shares[moving].min(), shares[moving].max()
    if high * (1 - low) < SHIFTED_ODDS * low * (1 - high):
        return []
    finding = (
        f"The share of {labels[moving]!r} runs from {low:.1%} to {high:.1%} between fifths of the "
        "table. If the rows are in time order, shuffled folds learn from the future and "
        "overrate the model."
    )
    return [Check("ordered_rows", finding, "Split by time, with --in-order or --time COLUMN.")]


def calibration_slope(truth: Ints, proba: Floats) -> tuple[float, float]:
    """Find the factor on the log odds that fits best, with twice the log likelihood it gains.

    Each class has a free offset, so that a mere change of the base rate leaves the factor at 1.
    """
    if (most := _MOST_FITTED_CELLS // proba.shape[1]) < len(truth):
        drawn = np.random.default_rng(0).choice(len(truth), most, replace=False)
        truth, proba = truth[drawn], proba[drawn]
    present = np.unique(truth)
    logs, actual = np.log(proba[:, present].clip(SMALLEST_PROBABILITY)), truth[:, None] == present

    def loss(weights: Floats) -> tuple[float, Floats]:
        fitted = log_softmax(weights[0] * logs + weights[1:], axis=1)
        errors = np.exp(fitted) - actual
        return -fitted[actual].sum(), np.r_[(errors * logs).sum(), errors.sum(axis=0)]

    start, offsets = np.r_[1.0, np.zeros(len(present))], [(None, None)] * len(present)
    fixed = minimize(loss, start, jac=True, bounds=[(1, 1), *offsets])
    free = minimize(loss, fixed.x, jac=True, bounds=[(0, 1), *offsets])
    return float(free.x[0]), float(2 * (fixed.fun - free.fun))


def _no_ranking(scored: ScoredRows) -> Iterator[Check]:
    metrics, proba = scored.metrics, scored.proba
    # Rounding alone may put equal probabilities in some order.
    if metrics["auc_low"] <= 0.5 + _ROUNDING or np.ptp(proba, axis=0).max() < _ROUNDING:
        yield Check(
            "no_ranking",
            "The model may rank these rows no better than chance: its AUC is {auc:.3f}, and could "
            "be as low as {auc_low:.3f}.".format(**metrics),
            f"Do not rely on its order. Judge it on more rows, {_REFIT}, or find better columns.",
        )


def _worse_than_base_rate(scored: ScoredRows) -> Iterator[Check]:
    model, metrics = scored.model, scored.metrics
    if metrics["log_loss"] > metrics["base_log_loss"] + _ROUNDING:
        yield Check(
            "worse_than_base_rate",
            "The probabilities are worse than giving every row the base rate: their log loss is "
            "{log_loss:.3f}, against {base_log_loss:.3f}.".format(**metrics),
            "Do not use them for costs or forecasts. " + _calibration_remedy(model),
        )


def _shifted_rate(scored: ScoredRows) -> Iterator[Check]:
    expected = scored.proba.mean(axis=0)
    if (c := _shifted_class(scored.truth, expected, scored.design_effect)) is not None:
        yield Check(
            "shifted_rate",
            f"The model expects {expected[c]:.1%} of these rows to be {scored.labels[c]!r}, but "
            f"{np.mean(scored.truth == c):.1%} are.",
            f"If only the base rate has changed, correct it with with_prior. Otherwise {_REFIT}.",
        )


def _shifted_class(truth: Ints, expected: Floats, design_effect: float) -> int | None:
    """Find the class whose share is furthest from the expected one, if any is far."""
    observed = np.bincount(truth, minlength=len(expected)) / len(truth)
    expected = expected.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    n_rows = len(truth) / design_effect
    squared_z = n_rows * (observed - expected) ** 2 / (expected * (1 - expected))
    odds = np.array([observed * (1 - expected), expected * (1 - observed)])
    shifted = (squared_z > _BEYOND_CHANCE) & (odds.max(axis=0) > SHIFTED_ODDS * odds.min(axis=0))
    classes = np.flatnonzero(shifted).tolist()
    return min(classes, key=lambda c: (-squared_z[c].round(3), expected[c]), default=None)


def _overconfident(scored: ScoredRows) -> Iterator[Check]:
    slope, gain = calibration_slope(scored.truth, scored.proba)
    if slope < OVERCONFIDENT_SLOPE and gain / scored.design_effect > _BEYOND_CHANCE:
        yield Check(
            "overconfident",
            "The model is overconfident: its probabilities are too close to 0 and 1, and would fit "
            f"best with their log odds shrunk to {slope:.0%}.",
            _calibration_remedy(scored.model),
        )


def _calibration_remedy(model: Model) -> str:
    if not model.is_counted:
        return f"These rows may be unlike those of training: {_REFIT}, or on more of them."
    return (
        "Counted tables take related columns for separate evidence: use --learner boosted or "
        f"--parameters discriminative. If the rows have changed, {_REFIT}."
    )


def _leaks(scored: ScoredRows) -> Iterator[Check]:
    schema = scored.model.schema
    yield from leaks(schema, [scored.counted.tables[node][:-1, :-2] for node in schema.observed])


def _few_rows(scored: ScoredRows) -> Iterator[Check]:
    counts = pd.Series(scored.counted.classes[:-2], pd.Index(scored.labels, tupleize_cols=False))
    if len(few := counts[counts < FEW_ROWS].sort_values(kind="stable")):
        named = ", ".join(f"{label!r} has {count}" for label, count in few.head(5).items())
        more = f", and {len(few) - 5} more classes have under {FEW_ROWS}" * (len(few) > 5)
        yield Check(
            "few_rows",
            f"Some classes have very few rows, so their figures are rough: {named}{more}.",
            "Gather more rows, or merge a rare class with a similar one.",
        )


def _unknown_labels(scored: ScoredRows) -> Iterator[Check]:
    if (counted := scored.counted).strays:
        yield Check(
            "unknown_class",
            f"The figures leave out {counted.classes[-1]:,} of the rows, whose label is none of "
            f"the model's classes: {listing(counted.strays)}.",
            "Spell the labels as in training, or refit with the new class.",
        )


def _population(scored: ScoredRows, found: Sequence[Check]) -> list[Check]:
    """Check what a network says of one column or two, unless the rows are known to have moved."""
    model, counted = scored.model, scored.counted
    if scored.folds is not None:  # these are the training rows, whatever drifts among them
        found = [check for check in found if check.name not in ("drift", "score_drift")]
    if counted.groups is None or _rows_have_moved(model, counted, found):
        return []
    drifted = {check.column for check in found if check.name == "drift"}
    try:
        classes = [e for e in class_errors(model, counted.groups) if e.column not in drifted]
    except TooManyCells:  # nor can such a network be asked about one column
        classes = []
    pairs = [e for e in pair_errors(model, counted.groups, False) if drifted.isdisjoint(e.columns)]
    # The training rows are a sample too: m of them and n of these weigh as 1 / (1/m + 1/n) rows.
    n_training = training_rows(model) or np.inf
    weight = 1 / (1 + len(counted.truth) / n_training) / scored.design_effect
    return [*_class_error(model, classes, weight), *_pair_error(model, pairs, weight)]


def _rows_have_moved(model: Model, counted: RowCounts, found: Sequence[Check]) -> bool:
    """Overconfidence alone can shift the scores and their mean, so each needs a second sign."""
    names, dag = {check.name for check in found}, model.network.dag
    if "shifted_rate" in names:
        prior = np.exp(dag.log_marginal([dag.target], {}))
        if _shifted_class(counted.truth, prior, design_effect=1.0) is not None:
            return True
    return "no_ranking" in names or {"score_drift", "drift"} <= names


def _class_error(model: Model, errors: Sequence[ClassError], weight: float) -> Iterator[Check]:
    """Set the network against the labels, since its own mean is also off if it is overconfident."""
    by_chance = chi2.isf(RARE_CHANCE / max(len(errors), 1), 1)
    for each in sorted(errors, key=lambda e: -round(abs(e.network - e.observed), 9)):
        error, mean = abs(each.network - each.observed), (each.network + each.observed) / 2
        if error > CLASS_ERROR and weight * each.rows * error**2 > by_chance * mean * (1 - mean):
            yield Check(
                "class_error",
                f"Told only that {each.group}, the network gives {each.label!r} a probability of "
                f"{each.network:.0%}, but among such rows its share is {each.observed:.0%}.",
                _population_remedy(model),
                each.column,
            )
            return


def _pair_error(model: Model, errors: Sequence[PairError], weight: float) -> Iterator[Check]:
    for each in sorted(errors, key=lambda e: -e.error):
        # Total variation is at most half the root of chi-square over the rows.
        by_chance = chi2.isf(RARE_CHANCE / len(errors), max(each.n_cells - 1, 1))
        if each.error > max(PAIR_ERROR, np.sqrt(by_chance / (weight * each.rows)) / 2):
            yield Check(
                "pair_error",
                "The network misjudges how two columns go together. It expects that "
                f"{each.cell} in {each.network:.0%} of the rows, but that is so in "
                f"{each.observed:.0%}.",
                _population_remedy(model, pair=True),
                each.columns[0],
            )
            return


def _population_remedy(model: Model, pair: bool = False) -> str:
    if model.options.get("max_parents") is not None:
        change = "raise max_parents"
    elif "max_cells" in model.options:
        change = "raise max_cells" + ", or put the two in required_arcs" * pair
    elif model.card:
        change = "ask the boosted network, since a card keeps few cells to describe the columns"
    elif model.options.get("parameters") == "discriminative":
        change = "use --learner boosted, which also chooses arcs to describe the columns"
    else:
        change = "use --learner " + ("kdb or boosted" if pair else "boosted, or lower --alpha")
    effect = (
        "Queries and filled or drawn values" if pair else "Queries and rows with missing values"
    )
    return (
        f"{effect} rest on this, though whole rows may be scored well. It may help to {change}. "
        f"If the rows have changed, {_REFIT}."
    )


def _drifted_score(scored: ScoredRows) -> Iterator[Check]:
    score = scored.drift.score if scored.drift else Shift()
    if score.psi > max(DRIFTED_PSI, score.chance):
        yield Check(
            "score_drift",
            f"The scores have drifted from those of training (PSI {score.psi:.2f}), so a fixed "
            "threshold now picks another share of the rows.",
            f"Look at the drifted columns, and {_REFIT}.",
        )


def _drifted_columns(scored: ScoredRows) -> Iterator[Check]:
    drift = scored.drift
    assert drift is not None
    worst_first = drift.table.sort_values("psi", ascending=False, kind="stable")
    for name, line in zip(worst_first.index, worst_first.itertuples(), strict=True):
        if name in drift.changes:
            remedy = f"Record it as in training, or else {_REFIT}."
            yield Check("drift", drift.changes[name], remedy, name)
        else:
            yield from _drifted_column(name, line, drift.moves[name])


def _drifted_column(name: Hashable, line: Any, moved: str) -> Iterator[Check]:
    if not (line.psi > max(DRIFTED_PSI, line.chance) or max(line.unseen, line.outside) > 0.5):
        return
    index = f" (PSI {line.psi:.2f})" * (line.psi > DRIFTED_PSI)
    remedy = f"Check that it is recorded as before, in the same units. If it is, {_REFIT}."
    if line.kind == "date":
        remedy = f"Dates move on, and later ones count as the last of training: {_REFIT}."
    yield Check("drift", f"Column {name!r} has drifted{index}. {moved}".rstrip(), remedy, name)


def _no_counts(scored: ScoredRows) -> Iterator[Check]:
    if (drift := scored.drift) and not drift.has_counts:
        unknown = drift.table["psi"].isna().all()
        outcome = "is not known" if unknown else "is judged roughly, by its tables"
        yield Check(
            "no_counts",
            f"The model keeps no counts of its training rows, so the columns' drift {outcome}.",
            "Fit it again with this version, which keeps them.",
        )
