"""The half of a discriminative model that describes the attributes.

    P(class, row) ∝ exp(terms(class, row)) * population(row)

The population has a factor for each cell of each family, without the class, so it changes no
complete row's posterior. Proportional fitting makes the rows most likely, by giving each family the
marginal that it has in a reference. But boosting shares an effect among dependent attributes, so
any dependence that the graph omits makes one attribute alone say too little. The factors are then
moved to correct that, at the least cost in likelihood.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import softmax

from pgm_tan._learning.training.sample import DistinctRows, Sample
from pgm_tan._network.inference.chordal import ChordalNetwork, families_of, family_marginals, log_of
from pgm_tan._network.inference.factors import SMALLEST, Factor, normalise_onto
from pgm_tan._network.inference.junction_tree import (
    JunctionTree,
    Tilted,
    expectations,
    fit_proportionally,
    tilt,
)
from pgm_tan._network.inference.posteriors import log_joint, posteriors
from pgm_tan._support.types import Floats

Bands: TypeAlias = Mapping[int, Sequence[int]]  # for some attributes, the band of each state

_SWEEPS, _EVALUATIONS = 3, 50  # few tables need over twenty evaluations
# Beside the log likelihood of a row: the weights of squared errors in P(class | state), and in the
# logarithm of the prior.
_CLASS_WEIGHT, _PRIOR_WEIGHT = 5.0, 15.0
_FEW_ROWS = 30.0  # of a state, at which its error has half its weight
_LONGEST_LOG_ODDS = 200.0  # of the prior, which one sweep can handle without underflow

Preconditioner: TypeAlias = Callable[[Floats], Floats]  # multiplies by a rough inverse hessian

_MEMORY = 8
_LONGEST_STEP = 2.0  # in any coordinate
_LEAST_GAIN = 1e-4


class Terms(NamedTuple):
    """A sum of small tables: log P(class | row), up to a constant for each row."""

    bias: Floats  # (classes,)
    tables: Sequence[tuple[tuple[int, ...], Floats]]  # some attributes, and (classes, *states)

    def factors(self, target: int) -> list[Factor]:
        """Give the terms as factors, in which the class is the node ``target``."""
        return [Factor((target, *nodes), logs) for nodes, logs in [((), self.bias), *self.tables]]


@dataclass(frozen=True)
class _Problem:
    """A network with the right terms, to be tilted by a log factor for each cell."""

    start: ChordalNetwork  # whose prior is not normalised, and is a logarithm
    tree: JunctionTree
    tables: Floats  # (classes, cells): those of the start
    wanted: Floats  # (cells,): the reference's marginals

    def tilt(self, logs: Floats) -> Tilted:
        return tilt(self.tree, self.tables, np.exp(logs))

    def prior_errors(self, tilted: Tilted, shares: Floats) -> Floats:
        errors = self.start.prior + tilted.log_totals - np.log(shares)
        return errors - (shares * errors).sum()

    def network(self, tilted: Tilted) -> ChordalNetwork:
        flat = np.where(self.tables > 0, np.maximum(tilted.tables, SMALLEST), 0.0)
        parts = zip(np.split(flat, self.tree.cells[1:-1], axis=1), self.start.tables, strict=True)
        prior = np.maximum(softmax(self.start.prior + tilted.log_totals), SMALLEST)
        tables = tuple(part.copy().reshape(like.shape) for part, like in parts)
        return ChordalNetwork(prior, self.start.parents, tables)


def fit_population(
    terms: Terms, reference: ChordalNetwork, rows: DistinctRows, bands: Bands
) -> ChordalNetwork:
    """Make the network that has some terms and a reference's arcs, and is true to some rows.

    Its nodes are the attributes of the rows, and then one for each of ``bands``.
    """
    if not reference.parents:
        return ChordalNetwork(softmax(terms.bias), (), ())
    problem, shares = _problem(terms, reference), np.exp(rows.as_given().log_prior())
    tilted = problem.tilt(logs := np.zeros(len(problem.wanted)))
    behind = np.abs(problem.prior_errors(tilted, shares)).max()
    for _ in range(_SWEEPS + int(2 * behind / _LONGEST_LOG_ODDS)):
        errors = problem.prior_errors(tilted, shares).clip(-_LONGEST_LOG_ODDS, _LONGEST_LOG_ODDS)
        prior = softmax(np.log(shares) + errors)
        logs += np.log(fit_proportionally(problem.tree, tilted, prior, problem.wanted))
        tilted = problem.tilt(logs)
    counts, by_class = rows.total(partial(_expected_counts, problem.network(tilted), bands))
    return problem.network(problem.tilt(_match_classes(problem, logs, tilted, counts, by_class)))


def _expected_counts(network: ChordalNetwork, bands: Bands, rows: Sample) -> list[Floats]:
    """Add up the rows' posteriors: in every state, shape (classes, states), and in all."""
    # The last entry gives a missing value a missing band.
    maps = {node: np.array([*own, max(own) + 1], np.uint16) for node, own in bands.items()}
    band_codes = (own[rows.codes[node]] for node, own in maps.items())
    codes = np.vstack([rows.codes, *band_codes], dtype=np.uint16)
    soft = posteriors(log_joint(network, codes)).T * rows.row_weights()
    by_state = zip(codes, (table.shape[-1] for table in network.tables), strict=True)
    counts = np.hstack([[np.bincount(own, p, n + 1)[:-1] for p in soft] for own, n in by_state])
    return [counts.astype(float), soft.sum(axis=1)]


def _problem(terms: Terms, reference: ChordalNetwork) -> _Problem:
    parents = reference.parents
    joints = [joint.sum(axis=0) for joint in family_marginals(reference)]
    factors = terms.factors(len(parents))
    for family, joint in zip(families_of(parents), joints, strict=True):
        possible = reference.tables[family[-1]].any(axis=0)
        own = np.where(possible, np.maximum(joint, SMALLEST), 0.0)
        factors.append(Factor(family, log_of(own / own.sum(axis=-1, keepdims=True))))
    log_prior, tables = normalise_onto(
        parents, factors, [*(j.shape[-1] for j in joints), len(terms.bias)]
    )
    return _Problem(
        ChordalNetwork(log_prior, parents, tables),
        JunctionTree.of(reference),
        np.hstack([table.reshape(len(log_prior), -1) for table in tables]),
        np.hstack([joint.ravel() for joint in joints]),
    )


def _match_classes(
    problem: _Problem, logs: Floats, start: Tilted, counts: Floats, by_class: Floats
) -> Floats:
    """Bring each P(class | state) near the mean posterior of the state's rows.

    The prior is held at the rows' mean posterior by a penalty of its own. Left free, it would make
    the loss far stiffer, since every factor moves it.
    """
    total = by_class.sum()
    shares, sizes = (by_class + 1e-6) / total, counts.sum(axis=0) + 1e-9
    # By the root of its share, a rare state counts for more than in the likelihood.
    weights = _CLASS_WEIGHT * np.sqrt(sizes / total) * sizes / (sizes + _FEW_ROWS)

    def objective(logs: Floats) -> tuple[float, Floats]:
        tilted = problem.tilt(logs)
        off, joint = problem.prior_errors(tilted, shares), shares[:, None] * tilted.states
        marginal = joint.sum(axis=0) + 1e-30
        errors = joint / marginal - counts / sizes
        loss = (shares * (tilted.log_totals + _PRIOR_WEIGHT / 2 * off**2)).sum()
        loss += (weights * errors**2).sum() - (logs * problem.wanted).sum()
        values = 2 * weights / marginal * (errors - (errors * joint / marginal).sum(axis=0))
        found = expectations(problem.tree, tilted, shares, values, 1 + _PRIOR_WEIGHT * off)
        return loss, found - problem.wanted

    return minimise(objective, logs, _preconditioner(problem, start, shares, total), _EVALUATIONS)


def _preconditioner(
    problem: _Problem, start: Tilted, shares: Floats, n_rows: float
) -> Preconditioner:
    """Invert the likelihood's hessian family by family, and the prior's by Woodbury's identity."""
    widths = np.diff(problem.tree.states).repeat(np.diff(problem.tree.contexts))
    firsts, wanted = widths.cumsum() - widths, problem.wanted
    # Cells that are nearly empty would otherwise take very long steps.
    hessians = (
        wanted + (0.1 * np.add.reduceat(wanted, firsts) / widths).repeat(widths) + 0.3 / n_rows
    )
    by_context = np.add.reduceat(hessians, firsts)

    def by_family(gradient: Floats) -> Floats:
        return gradient / hessians - (np.add.reduceat(gradient, firsts) / by_context).repeat(widths)

    slopes = start.tables * start.contexts.repeat(widths, axis=1)  # of each class's log total
    slopes -= np.einsum("c,ci->i", shares, slopes)
    moves = np.array(list(map(by_family, slopes)))
    inverse = np.linalg.inv(
        np.diag(1 / (_PRIOR_WEIGHT * shares)) + np.einsum("ai,bi", slopes, moves)
    )

    def precondition(gradient: Floats) -> Floats:
        amounts = (inverse * np.einsum("ci,i", moves, gradient)).sum(axis=1)
        return by_family(gradient) - np.einsum("c,ci", amounts, moves)

    return precondition


@np.errstate(all="ignore")  # a step that overflows is one more that fails to lower the loss
def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    point: Floats,
    precondition: Preconditioner,
    evaluations: int,
) -> Floats:
    """Minimise a function that returns the loss and its gradient, by L-BFGS.

    scipy's takes no preconditioner.
    """
    loss, gradient = objective(point)
    history: list[tuple[Floats, Floats, float]] = []
    step = -0.3 * precondition(gradient)
    step /= max(1, np.abs(step).max())
    for _ in range(evaluations):
        new_loss, new_gradient = objective(point + step)
        if not new_loss < loss:
            step = step / 4
            continue
        if (curvature := _dot(step, change := new_gradient - gradient)) > 0:
            history = [*history, (step, change, curvature)][-_MEMORY:]
        gain, point, loss, gradient = loss - new_loss, point + step, new_loss, new_gradient
        if not history or (gain < _LEAST_GAIN and len(history) > 3):
            break
        step = _direction(gradient, history, precondition).clip(-_LONGEST_STEP, _LONGEST_STEP)
    return point


def _direction(
    gradient: Floats, history: list[tuple[Floats, Floats, float]], precondition: Preconditioner
) -> Floats:
    direction, amounts = -gradient, []
    for step, change, curvature in reversed(history):
        amounts.append(_dot(step, direction) / curvature)
        direction -= amounts[-1] * change
    _, change, curvature = history[-1]
    direction = precondition(direction) * (curvature / _dot(change, precondition(change)))
    for (step, change, curvature), amount in zip(history, reversed(amounts), strict=True):
        direction += (amount - _dot(change, direction) / curvature) * step
    return direction


def _dot(first: Floats, second: Floats) -> np.float64:
    """Multiply without BLAS, whose order of summing depends on its threads."""
    return np.einsum("i,i", first, second)
