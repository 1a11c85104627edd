"""A weight for each level of each attribute, fitted to the log loss of left-out rows."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from pgm_tan._counting.counts import FamilyCounts, count_families
from pgm_tan._counting.distinct_rows import DistinctRows
from pgm_tan._counting.sample import Sample
from pgm_tan._inference.chordal import Parents, families_of
from pgm_tan._parameters.backoff import left_out_ratios, levels_of
from pgm_tan._support.arrays import Codes, Floats, Ints
from pgm_tan._support.kernels import kernel
from pgm_tan._support.limits import check_cells

# Ridges on the summed loss: of a weight towards its level's mean, of that mean towards its
# start, and of a bias towards the log prior.
_RIDGE, _MEAN_RIDGE, _BIAS_RIDGE = 15.0, 1.0, 0.1
_START = 0.3
_MOST_STEPS = 20
_FOLDS = 5  # of groups
_TYPICAL_CURVATURE = 0.1  # of one row's loss in one class's score


class LeftOutRatios(NamedTuple):
    """Leave-one-out log ratios, held once for all rows that agree on a family and on the class."""

    values: Floats  # (levels, classes, patterns), centred over the classes
    starts: Ints  # (attributes + 1,): where each attribute's patterns start
    patterns: np.ndarray  # (attributes, rows): each row's, counted from that start


class LevelWeights(NamedTuple):
    """The fitted weights, and the scores that they give the left-out rows."""

    levels: Floats  # (attributes, levels)
    bias: Floats  # (classes,)
    scores: Floats  # (classes, rows)


def gather_ratios(
    parents: Parents, counts: FamilyCounts, rows: DistinctRows, alpha: float
) -> LeftOutRatios:
    """Leave one observation of each row out of the counts or, with groups, its whole fold."""
    check_cells(rows.codes.size / 2, "Fitting discriminative parameters")
    folds, removed = np.zeros(rows.n_rows, np.int64), rows.weights / rows.observations
    if rows.groups is not None:
        folds, removed = np.argmax(rows.held_out_weights(_FOLDS, _FOLDS), axis=0), 0 * removed
    families = [np.array(family) for family in families_of(parents)]
    patterns, kinds = np.empty(rows.codes.shape, np.uint32), rows.labels + rows.n_classes * folds
    examples = [
        _number_patterns(patterns[f[-1]], f, rows.codes, kinds, removed, rows.n_states)
        for f in families
    ]
    starts = np.cumsum([0, *map(len, examples)])
    shape = (max(map(len, families)), rows.n_classes, starts[-1])
    check_cells(np.prod(shape, dtype=float), "Fitting discriminative parameters")
    values = np.zeros(shape)
    for fold in range(folds.max() + 1):
        tables = counts.tables
        if rows.groups is not None:
            tables = count_families(rows.take(np.flatnonzero(folds != fold)), parents).tables
        for family, table, start, found in zip(families, tables, starts, examples, strict=False):
            chosen = found[places := np.flatnonzero(folds[found] == fold)]
            own = rows.codes[family[:, None], chosen], rows.labels[chosen], removed[chosen]
            values[: len(family), :, start + places] = left_out_ratios(
                levels_of(table), alpha, *own
            )
    values -= values.mean(axis=1, keepdims=True)
    return LeftOutRatios(values, starts, patterns)


def fit_level_weights(ratios: LeftOutRatios, sample: Sample, prior: Floats) -> LevelWeights:
    """Minimise the log loss by L-BFGS, pulling the weights of a level to their fitted mean."""
    weights, shape = sample.row_weights(), (sample.n_attributes, len(ratios.values))
    sizes = [shape[0] * shape[1], shape[1], sample.n_classes]
    ridges = np.repeat([_RIDGE, _MEAN_RIDGE, _BIAS_RIDGE], sizes)
    # In units of like curvature, a few steps are enough.
    units = 1 / np.sqrt(_curvatures(ratios, weights) + ridges)

    def model(point: Floats) -> LevelWeights:
        own, means, shift = np.split(point * units, np.cumsum(sizes[:2]))
        levels, bias = _START + means + own.reshape(shape), np.log(prior) + shift
        return LevelWeights(levels, bias, _weigh(ratios, levels) + bias[:, None])

    def objective(point: Floats) -> tuple[float, Floats]:
        loss, errors = log_loss(model(point).scores, sample.labels, weights)
        gradients, moved = _gradients(ratios, errors), point * units
        gradient = np.concatenate([gradients.ravel(), gradients.sum(axis=0), errors.sum(axis=1)])
        return loss + (ridges * moved**2).sum() / 2, (gradient + ridges * moved) * units

    options = {"maxiter": _MOST_STEPS, "ftol": 1e-4}
    best = minimize(objective, np.zeros(len(units)), jac=True, method="L-BFGS-B", options=options)
    return model(best.x)


def log_loss(scores: Floats, labels: Ints, weights: Floats) -> tuple[float, Floats]:
    """Sum the weighted loss of scores of shape (classes, rows), and give its gradient in them."""
    true = labels * len(labels) + np.arange(len(labels))
    shifted = scores - scores.max(axis=0)
    errors = np.exp(shifted, order="C")
    totals = errors.sum(axis=0)
    errors *= weights / totals
    errors.reshape(-1)[true] -= weights
    return float((weights * (np.log(totals) - shifted.take(true))).sum()), errors


def _curvatures(ratios: LeftOutRatios, weights: Floats) -> Floats:
    """Guess the loss's second derivative in each weight, each level's mean and each bias."""
    n_levels, n_classes, _ = ratios.values.shape
    share = np.tile(weights * 2 / n_classes, (n_classes, 1))
    own = _gradients(ratios._replace(values=ratios.values**2), share)
    alone = (np.tile(level, (len(own), 1)) for level in np.eye(n_levels))
    means = [(_weigh(ratios, levels) ** 2 * share).sum() for levels in alone]
    return _TYPICAL_CURVATURE * np.r_[own.ravel(), means, np.full(n_classes, weights.sum())]


@kernel
def _number_patterns(
    out: np.ndarray,
    family: Ints,
    codes: Codes,
    kinds: Ints,  # each row's class and fold
    removed: Floats,
    n_states: Ints,
) -> Ints:
    """Give rows with the same ratios one number in ``out``, and return a row for each number."""
    numbers = np.full((kinds.max() + 1) * (n_states[family] + 1).prod(), -1, np.int32)
    examples, count = np.empty(len(kinds), np.int64), 0
    for row in range(len(kinds)):
        cell = kinds[row]
        for member in family:
            cell = cell * (n_states[member] + 1) + codes[member, row]
        if numbers[cell] < 0 or removed[row] != removed[examples[numbers[cell]]]:
            numbers[cell], examples[count] = count, row
            count += 1
        out[row] = numbers[cell]
    return examples[:count].copy()


@kernel
def _weigh(ratios: LeftOutRatios, levels: Floats) -> Floats:
    """Add up each row's weighted ratios, shape (classes, rows)."""
    scores = np.zeros((ratios.values.shape[1], ratios.patterns.shape[1]))
    for node in range(len(levels)):
        start, patterns = ratios.starts[node], ratios.patterns[node]
        combined = np.empty(ratios.starts[node + 1] - start)
        for c in range(len(scores)):
            combined[:] = 0.0
            for level in range(levels.shape[1]):
                weight, values = levels[node, level], ratios.values[level, c, start:]
                for pattern in range(len(combined)):
                    combined[pattern] += weight * values[pattern]
            total = scores[c]
            for row in range(len(patterns)):
                total[row] += combined[patterns[row]]
    return scores


@kernel
def _gradients(ratios: LeftOutRatios, errors: Floats) -> Floats:
    """Multiply each level's ratios by the rows' errors and sum, shape (attributes, levels)."""
    gradients = np.zeros((len(ratios.patterns), len(ratios.values)))
    for node in range(len(gradients)):
        start, patterns = ratios.starts[node], ratios.patterns[node]
        summed = np.empty(ratios.starts[node + 1] - start)
        for c in range(len(errors)):
            summed[:] = 0.0
            error = errors[c]
            for row in range(len(patterns)):
                summed[patterns[row]] += error[row]
            for level in range(gradients.shape[1]):
                total, values = 0.0, ratios.values[level, c, start:]
                for pattern in range(len(summed)):
                    total += summed[pattern] * values[pattern]
                gradients[node, level] += total
    return gradients
