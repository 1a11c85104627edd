"""Questions to a network, in raw values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._model.evidence import read_partial_evidence
from pgm_tan._model.labelled import LabelledNetwork
from pgm_tan._model.model import Model, impossible
from pgm_tan._schema.changes import warn_of_changes
from pgm_tan._schema.encoding import Unseen, decode, warn_of_unseen
from pgm_tan._schema.orders import amounts
from pgm_tan._schema.schema import Schema
from pgm_tan._schema.variables import Variable
from pgm_tan._support.arrays import Floats, Ints
from pgm_tan._support.messages import listing
from pgm_tan._tables.columns import Column
from pgm_tan._tables.frames import Table

_USUAL_ROWS = 1_000  # for a network that does not know its training rows

MAX_JOINT_STATES = 50_000_000


def query(network: LabelledNetwork, variables: Any, evidence: Any) -> pd.Series:
    """Compute the joint posterior of one variable or of a list of them."""
    schema = network.schema
    asked = [schema.position(name) for name in as_names(schema, variables)]
    observed, likelihoods, unseen = read_partial_evidence(schema, evidence)
    warn_of_unseen(unseen)
    _check_question(schema, asked, observed)
    joint = network.dag.log_marginal(asked, _with_bands(schema, observed, asked), likelihoods)
    if joint.max() == -np.inf:
        raise impossible("The evidence")
    index = states_index([schema.variables[node] for node in asked])
    odds = np.exp(joint.ravel() - joint.max())
    return pd.Series(odds / odds.sum(), index=index, name="probability")


def as_names(schema: Schema, variables: Any) -> list[Any]:
    """Take one name, which may be a tuple, or several."""
    named = isinstance(variables, tuple) and variables in schema.positions
    return list(variables) if pd.api.types.is_list_like(variables) and not named else [variables]


def discretize(model: Model, X: Table, names: Sequence[Variable], bands: bool) -> pd.DataFrame:
    """Turn a table into the states of its nodes, as ``names`` spells them."""
    schema = model.network.schema
    frame = schema.select(X, model.learner)
    codes, unseen = schema.encode(schema.read(frame))
    warn_of_unseen(unseen)
    n_nodes = len(schema.nodes if bands else schema.observed)
    states = {names[j].name: decode(names[j], codes[j]) for j in range(n_nodes)}
    return pd.DataFrame(states, index=frame.index)


def score_samples(model: Model, X: Table, threads: int = 1) -> Floats:
    """Compute each row's log probability with its gaps and the class summed out, shape (rows,)."""
    schema = model.network.schema
    columns = schema.read(schema.select(X, model.learner), threads)
    codes, unseen = schema.encode(columns, threads)
    warn_of_unseen(unseen)
    warn_of_changes(schema, columns, codes)
    missing = [codes[j] == node.code_of_missing for j, node in enumerate(schema.observed)]
    for j, node in enumerate(schema.nodes):
        codes[j, missing[schema.fine(j)]] = len(node.states)  # unknown, where it was "missing"
    logs = np.logaddexp.reduce(model.network.dag.class_scores(codes, threads), axis=0)
    return logs - _novelty(schema, columns, unseen)


def _novelty(schema: Schema, columns: Sequence[Column], unseen: Unseen) -> Floats:
    """Give the nats that each row loses by values which no training row came near.

    One in n rows may bring a new category, and it is one of as many, so it costs 2 log n. A number
    costs log n each time that it doubles the training range.
    """
    by_name, strays = {c.name: c for c in columns}, {v.name: set(own) for v, own in unseen}
    nats = np.zeros(len(columns[0]))
    for field in (field for field in schema.needed if field.name in schema.positions):
        node, column = schema.nodes[schema.positions[field.name]], by_name[field.name]
        profile = field.profile
        log_rows = np.log(sum(profile.counts) + 2 if profile else _USUAL_ROWS)
        if field.name in strays and not node.other_state:
            cells = column.categories()
            new = np.array([*(value in strays[field.name] for value in cells.values), False])
            nats += 2 * log_rows * new[cells.codes]
        if profile and profile.span and node.cuts is not None:
            (low, high), numbers = np.divide(profile.span, 2), amounts(node, column) / 2
            beyond = np.fmax(np.fmax(low - numbers, numbers - high), 0)
            nats += log_rows * (np.log2(beyond + (width := high - low or 1.0)) - np.log2(width))
    return nats


def states_index(variables: Sequence[Variable]) -> pd.Index:
    """Index the joint states of some variables, the last one changing fastest."""
    levels = [pd.Index(list(v.states), name=v.name, tupleize_cols=False) for v in variables]
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_product(levels)


def _check_question(schema: Schema, asked: Sequence[int], observed: Mapping[int, int]) -> None:
    names = [schema.variables[node].name for node in asked]
    if not asked or len(set(asked)) < len(asked):
        raise ValueError(f"Ask about one variable or more, each once, not [{listing(names)}].")
    if both := [schema.variables[node].name for node in asked if node in observed]:
        raise ValueError(f"{listing(both)} is both asked about and given. Leave it out of one.")
    size = math.prod(len(schema.variables[node].states) for node in asked)
    if size > MAX_JOINT_STATES:
        raise ValueError(
            f"The joint of {listing(names)} has {size:,} states; the limit is "
            f"{MAX_JOINT_STATES:,}. Ask about fewer variables at once."
        )


def _with_bands(
    schema: Schema, observed: Mapping[int, int], asked: Sequence[int]
) -> dict[int, int]:
    """Add the bands that observed nodes fix, which spares summing over them."""
    bands = ((node, each.band) for node, each in enumerate(schema.nodes) if node not in asked)
    fixed = {n: b.groups[observed[b.fine]] for n, b in bands if b and b.fine in observed}
    return fixed | dict(observed)


def card_totals(model: Model, X: Table, threads: int = 1) -> Ints:
    """Add up each row's points on a scorecard, with the warnings of a prediction."""
    assert model.card is not None
    return model.card.scale.totals(model.class_scores(X, threads)[1])
