"""What evidence implies for many attributes at once."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pgm_tan._network.inference.chordal import ChordalNetwork, family_marginals, log_of
from pgm_tan._network.inference.dag import Dag, draw_rows
from pgm_tan._network.inference.factors import (
    Factor,
    count_cells,
    normalise,
    normalise_onto,
    sum_product,
    triangulate,
)
from pgm_tan._support.limits import TooManyCells
from pgm_tan._support.types import Codes, Floats

MAX_CONDITIONED_CELLS = 20_000_000
_TRIED_AT_ONCE = 100_000  # rows
_MOST_TRIES = 1000  # for each row that is kept


def class_conditionals(
    dag: Dag,
    groups: Sequence[Sequence[int]],
    observed: Mapping[int, int],
    likelihoods: Sequence[Factor] = (),
) -> tuple[Floats, list[Floats]]:
    """Compute log P(class, evidence), and P(group | class, evidence) for unobserved groups.

    The shapes are (classes,) and (classes, *states). An impossible class may have any
    distribution. Two passes serve all lone attributes; other groups take an elimination each.
    """

    def eliminate(group: Sequence[int]) -> Floats:
        return dag.log_marginal([dag.target, *group], observed, likelihoods)

    singles: list[Floats] = []
    if dag.chordal is None or any(len(factor.nodes) > 1 for factor in likelihoods):
        scores = eliminate(())
    else:
        scores, given = _absorb(dag, observed, likelihoods)
        joints = family_marginals(replace(given, prior=np.ones(len(scores))))
        singles = [joint.reshape(len(joint), -1, joint.shape[-1]).sum(axis=1) for joint in joints]
    totals = np.where(scores > -np.inf, scores, 0.0)
    return scores, [
        singles[group[0]] if singles and len(group) == 1 else np.exp(eliminate(group).T - totals).T
        for group in groups
    ]


def draw_given(
    dag: Dag,
    observed: Mapping[int, int],
    likelihoods: Sequence[Factor],
    n_rows: int,
    rng: np.random.Generator,
) -> Codes | None:
    """Draw codes of shape (nodes, rows) exactly from the posterior; None if there is none."""
    with suppress(TooManyCells):
        given = conditioned(dag, observed, likelihoods)
        return None if given is None else draw_rows(given.parents, given.tables, n_rows, rng)
    # Rejection sampling is as exact, and needs no tables but the network's own.
    kept, n_kept = list[Codes](), 0
    while not kept or n_kept < n_rows:
        codes = draw_rows(dag.parents, dag.tables, _TRIED_AT_ONCE, rng)
        logs = sum(f.logs[tuple(codes[list(f.nodes)])] - f.logs.max() for f in likelihoods)
        fits = np.equal(codes[list(observed)].T, list(observed.values())).all(axis=1)
        kept.append(codes[:, fits & (rng.random(_TRIED_AT_ONCE) < np.exp(logs))])
        n_kept += kept[-1].shape[1]
        if n_kept < min(n_rows, len(kept) * _TRIED_AT_ONCE / _MOST_TRIES):
            raise ValueError(
                "In so dense a network, drawn rows are kept only if they fit the evidence, and "
                f"fewer than 1 in {_MOST_TRIES:,} do. Give less evidence, or fit fewer arcs."
            )
    return np.hstack(kept)[:, :n_rows]


def conditioned(dag: Dag, observed: Mapping[int, int], likelihoods: Sequence[Factor]) -> Dag | None:
    """Make the network whose joint distribution is the posterior; None if there is none."""
    if not observed and not likelihoods:
        return dag
    if dag.chordal is None or any(len(factor.nodes) > 1 for factor in likelihoods):
        return _condition_ancestry(dag, observed, likelihoods)
    scores, given = _absorb(dag, observed, likelihoods)
    if scores.max() == -np.inf:
        return None
    odds = np.exp(scores - scores.max())
    return Dag.of(replace(given, prior=odds / odds.sum()))


def _condition_ancestry(
    dag: Dag, observed: Mapping[int, int], likelihoods: Sequence[Factor]
) -> Dag | None:
    """Condition the evidence's ancestors on it. No other node's table changes."""
    informed = (node for factor in likelihoods for node in factor.nodes)
    above = dag.ancestry([dag.target, *observed, *informed])
    certain = {node: _one_hot(dag, node, k) for node, k in observed.items()}
    # Observed attributes leave the factors, which keeps them small. `normalise` needs the class.
    fixed = {node: state for node, state in observed.items() if node != dag.target}
    factors = [factor.given(fixed) for factor in (*(dag.factors[n] for n in above), *likelihoods)]
    if dag.target in observed:
        factors.append(Factor((dag.target,), log_of(certain[dag.target])))
    cells = count_cells(triangulate([f.nodes for f in factors], dag.n_states), dag.n_states)
    if cells > MAX_CONDITIONED_CELLS:
        raise TooManyCells(f"Conditioning on the evidence would take {cells:,} cells.")
    if sum_product(factors, [dag.target]).max() == -np.inf:
        return None
    given, parents, tables = Dag.of(normalise(factors, dag.n_states)), [*dag.parents], [*dag.tables]
    for node in above:
        parents[node] = () if node in fixed else given.parents[node]
        tables[node] = certain[node] if node in fixed else given.tables[node]
    return Dag(tuple(parents), tuple(tables))


def _absorb(
    dag: Dag, observed: Mapping[int, int], likelihoods: Sequence[Factor]
) -> tuple[Floats, ChordalNetwork]:
    """Give log P(class, evidence), and the chordal form with its tables given the evidence."""
    assert dag.chordal is not None
    indicators = [Factor((n,), log_of(_one_hot(dag, n, state))) for n, state in observed.items()]
    factors = [*dag.factors, *indicators, *likelihoods]
    scores, tables = normalise_onto(dag.chordal.parents, factors, dag.n_states)
    return scores, replace(dag.chordal, tables=tables)


def _one_hot(dag: Dag, node: int, state: int) -> Floats:
    return (np.arange(dag.n_states[node]) == state) * 1.0
