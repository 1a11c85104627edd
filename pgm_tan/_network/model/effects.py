"""What each column does to the log odds, and how much it matters, read from the model alone."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable, count_states, states_index
from pgm_tan._network.inference.dag import draw_rows, family_shares
from pgm_tan._network.inference.shapley import add_shapley_values, shapley_tables
from pgm_tan._network.model.model import LabelledNetwork, Model
from pgm_tan._support.limits import check_cells
from pgm_tan._support.messages import listing
from pgm_tan._support.types import Codes, Floats, Ints

_ROWS = 10_000  # drawn from all the networks together
_FEWEST_ROWS = 200  # from each of them
_ROUNDING = 1e-12


class Effect(NamedTuple):
    """The partial dependence of the log odds on some variables, with a row for each joint state."""

    variables: tuple[Variable, ...]  # of an ensemble, with the cuts of all its members
    log_odds: pd.DataFrame  # of each class against the mean of the others; 0 is their mean
    shares: pd.Series  # how probable the model holds each joint state to be


def effect(model: Model, names: Sequence[Hashable]) -> Effect:
    """Set some columns, or parts of dates, to each of their states, and average over the rest."""
    nodes = [model.schema.position(name) for name in names]
    if len(set(nodes)) < len(nodes) or max(nodes) >= len(model.schema.observed):
        raise ValueError(f"Name different columns, and no class or band, not {listing(names)}.")
    variables = with_common_cuts(model, nodes)
    shape, n_classes = [len(v.states) for v in variables], len(model.classes)
    check_cells(np.prod(shape, dtype=float) * n_classes, f"The effect of {listing(names)}")
    scores, shares = np.zeros((*shape, n_classes)), np.zeros(shape)
    for network in model.networks:
        own = member_states(variables, network.schema)
        scores += _mean_scores(network, dict(zip(nodes, np.ix_(*own), strict=True)))
        shares += spread(np.exp(network.dag.log_marginal(nodes, {})), own)
    scores, shares = scores.reshape(-1, n_classes), shares.ravel() / shares.sum()
    scores = (scores - shares @ scores) / len(model.networks)
    log_odds = (scores - scores.mean(axis=1, keepdims=True)) * n_classes / max(1, n_classes - 1)
    index = states_index(variables)
    return Effect(
        variables,
        pd.DataFrame(log_odds, index, states_index([model.schema.target])),
        pd.Series(shares, index, name="share"),
    )


def _mean_scores(network: LabelledNetwork, states: dict[int, Ints]) -> Floats:
    """Add up the tables that hold some nodes, at these states and averaged over the others."""
    for node, band in enumerate(variable.band for variable in network.schema.nodes):
        if band and band.fine in states:
            states = states | {node: np.array(band.groups)[states[band.fine]]}
    moved = np.zeros(1)
    for table in network.shapley_tables:
        if not states.keys().isdisjoint(nodes := table.nodes.tolist()):
            moved = moved + table.means[tuple(states.get(n, -1) for n in nodes)]
    return moved


def importances(model: Model) -> pd.Series:
    """Give each input column's share of the mean size of the Shapley values, in column order.

    The rows are drawn from the networks, with a fixed seed. If no column matters, all are 0.
    """
    rng, n_rows = np.random.default_rng(0), max(_FEWEST_ROWS, _ROWS // len(model.networks))
    sizes = np.mean([_mean_sizes(network, n_rows, rng) for network in model.networks], axis=0)
    sizes[sizes < _ROUNDING] = 0.0
    columns = pd.Index(model.schema.names, name="column", tupleize_cols=False)
    return pd.Series(sizes / (sizes.sum() or 1.0), columns, name="importance")


def ranked_importances(model: Model) -> pd.Series:
    """Give `importances` of the columns that have a node, the greatest first."""
    used = importances(model).iloc[sorted(set(model.schema.owners))]
    return used.sort_values(ascending=False, kind="stable")


def _mean_sizes(network: LabelledNetwork, n_rows: int, rng: np.random.Generator) -> Floats:
    """Average over rows, each with its own class against another at random."""
    dag, schema = network.dag, network.schema
    codes, n_classes = draw_rows(dag.parents, dag.tables, n_rows, rng), dag.n_states[-1]
    own = codes[-1].astype(np.int64)
    rival = (own + rng.integers(1, max(2, n_classes), n_rows)) % n_classes
    if dag.is_augmented:
        tables = network.shapley_tables
    else:  # exact marginals may take seconds, and these rows are a sample anyway
        shares = family_shares(codes, dag.parents, dag.n_states)
        tables = shapley_tables(dag, schema.owners, shares)
    _hide_as_in_training(codes, schema, rng)
    values = np.zeros((len(schema.fields), n_rows))
    add_shapley_values(values, tables, codes[:-1], own, rival)
    return np.abs(values, out=values).mean(axis=1)


def _hide_as_in_training(codes: Codes, schema: Schema, rng: np.random.Generator) -> None:
    """Hide values at their training rates, since a column that is mostly missing matters less."""
    owners, n_states = np.array(schema.owners), count_states(schema.nodes)
    for column, profile in enumerate(field.profile for field in schema.fields):
        if profile and profile.n_missing and not profile.variable.missing_state:
            share = profile.n_missing / (profile.n_missing + sum(profile.counts))
            rows = np.flatnonzero(rng.random(codes.shape[1]) < share)
            nodes = np.flatnonzero(owners == column)
            codes[np.ix_(nodes, rows)] = n_states[nodes, None]


def with_common_cuts(model: Model, nodes: Sequence[int]) -> tuple[Variable, ...]:
    """Give some attributes, each cut at the union of the cuts that the networks have for it."""
    return tuple(_with_all_cuts([n.schema.nodes[node] for n in model.networks]) for node in nodes)


def member_states(variables: Sequence[Variable], schema: Schema) -> list[Ints]:
    """Map each state from `with_common_cuts` to the state that holds it in one network."""
    return [coarser_states(fine, schema.nodes[schema.positions[fine.name]]) for fine in variables]


def spread(joint: Floats, states: Sequence[Ints]) -> Floats:
    """Share each cell's probability evenly among the finer cells, which are the last axes."""
    shares = joint[np.ix_(*map(np.arange, joint.shape[: -len(states)]), *states)]
    for count in np.ix_(*(np.bincount(own)[own] for own in states)):
        shares /= count
    return shares


def _with_all_cuts(variables: Sequence[Variable]) -> Variable:
    first = variables[0]
    if all(variable.cuts == first.cuts for variable in variables):
        return first
    return first.recut(sorted({cut for variable in variables for cut in variable.cuts or ()}))


def coarser_states(fine: Variable, coarse: Variable) -> Ints:
    """Map each state of a variable to the one that holds it under fewer cuts."""
    bins = np.searchsorted(np.array(coarse.cuts or ()), [*(fine.cuts or ()), np.inf])
    return np.r_[bins, bins[-1] + 1 : len(coarse.states)]
