"""Questions to a network in raw values, and which unknown column is most worth finding out."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.schema.changes import warn_of_changes
from pgm_tan._data.schema.encoding import Unseen, decode, warn_of_unseen
from pgm_tan._data.schema.orders import amounts
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable, states_index
from pgm_tan._data.tables.columns import Column, is_missing
from pgm_tan._data.tables.frames import Table
from pgm_tan._network.inference.chordal import entropy, log_of
from pgm_tan._network.inference.conditioning import class_conditionals
from pgm_tan._network.inference.factors import max_product
from pgm_tan._network.model.effects import member_states, spread, with_common_cuts
from pgm_tan._network.model.evidence import Evidence, as_evidence, read_partial_evidence
from pgm_tan._network.model.model import POOLINGS, LabelledNetwork, Model, impossible
from pgm_tan._support.limits import TooManyCells, check_cells
from pgm_tan._support.messages import listing
from pgm_tan._support.types import Floats, Ints

_USUAL_ROWS = 1_000  # for a network that does not know its training rows

MAX_JOINT_STATES = 50_000_000

_ROUNDING, _DIGITS = 1e-12, 10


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


def most_probable(network: LabelledNetwork, evidence: Any) -> pd.Series:
    """Find the most probable joint state of all that is not observed."""
    schema = network.schema
    observed, likelihoods, unseen = read_partial_evidence(schema, evidence)
    warn_of_unseen(unseen)
    # A band is a function of its column, so maximising over it is the same as summing it out.
    fixed = _with_bands(schema, observed, ())
    states = max_product([factor.given(fixed) for factor in (*network.dag.factors, *likelihoods)])
    if states is None:
        raise impossible("The evidence")
    nodes = (*range(len(schema.observed)), network.dag.target)
    unknown = [(schema.variables[node], states[node]) for node in nodes if node in states]
    names = pd.Index([variable.name for variable, _ in unknown], name="column", tupleize_cols=False)
    return pd.Series([variable.states[k] for variable, k in unknown], names, object, "state")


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
    """Compute each row's log probability with all that is unknown summed out, shape (rows,)."""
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


def next_questions(model: Model, values: Any, costs: Floats | None = None) -> pd.DataFrame:
    """Rank the unknown columns. ``costs`` has shape (actions, classes)."""
    # A missing value is a question still open, even where the model has a state for missing values.
    values = {name: None if _is_open(v) else v for name, v in as_evidence(values).items()}
    evidence = [_read(network.schema, values) for network in model.networks]
    warn_of_unseen(evidence[0].unseen)
    unknown = _unknown_nodes(model.schema, evidence[0])
    try:
        joints = _answer_joints(model, list(unknown.values()), evidence)
    except TooManyCells as error:
        raise TooManyCells(f"{error} Give more evidence, or use a graph with fewer arcs.") from None
    worth = {"information": [_information(joint) for joint in joints]}
    if costs is not None:
        worth["saving"] = [_saving(joint, costs) for joint in joints]
    columns = pd.Index(list(unknown), name="column", tupleize_cols=False)
    table = pd.DataFrame(worth, columns, dtype=float)
    ranks = (table / table.max().replace(0, 1)).round(_DIGITS)  # so that rounding breaks no tie
    return table.iloc[np.lexsort(-ranks.to_numpy().T)]


def _is_open(value: Any) -> bool:
    return not pd.api.types.is_list_like(value) and is_missing(value)


def _read(schema: Schema, values: dict[Any, Any]) -> Evidence:
    valid = {*schema.names, *schema.positions}  # so that a misspelt name is still refused
    given = {name: v for name, v in values.items() if v is not None or name not in valid}
    evidence = read_partial_evidence(schema, given)
    if len(schema.nodes) in evidence.observed:
        raise ValueError(
            f"The evidence gives the class {schema.target.name!r}, so no question can tell more "
            "of it. Leave it out."
        )
    return evidence


def _unknown_nodes(schema: Schema, evidence: Evidence) -> dict[Any, list[int]]:
    """Group the unobserved nodes by column: one answer gives all the parts of a date."""
    unknown: dict[Any, list[int]] = {}
    answered = {*evidence.observed, *(schema.positions[v.name] for v, _ in evidence.unseen)}
    for node in range(len(schema.observed)):
        if node not in answered:
            unknown.setdefault(schema.names[schema.owners[node]], []).append(node)
    return unknown


def _answer_joints(model: Model, groups: list[list[int]], evidence: list[Evidence]) -> list[Floats]:
    """Compute P(class, answer | evidence) for each group of nodes, shape (classes, answers).

    An ensemble's are pooled as in predicting, so each answer leads to the ensemble's posterior.
    """
    found = [
        class_conditionals(network.dag, groups, own.observed, own.likelihoods)
        for network, own in zip(model.networks, evidence, strict=True)
    ]
    pool, n_classes = POOLINGS[model.pooling], len(model.classes)
    if pool((scores for scores, _ in found), len(found)).max() == -np.inf:
        raise impossible("The evidence")
    joints = []
    for number, group in enumerate(groups):
        variables = with_common_cuts(model, group)
        check_cells(n_classes * math.prod(len(v.states) for v in variables), "An exact answer")
        members = (
            log_of(spread(tables[number], member_states(variables, n.schema))).T + scores
            for n, (scores, tables) in zip(model.networks, found, strict=True)
        )
        logs = pool(members, len(found)).reshape(-1, n_classes).T
        odds = np.exp(logs - logs.max())
        joints.append(odds / odds.sum())
    return joints


def _information(joint: Floats) -> float:
    nats = entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint)
    return nats if nats > _ROUNDING else 0.0


def _saving(joint: Floats, costs: Floats) -> float:
    """Add up what each answer saves by leading to a better action than the best one now."""
    expected = costs @ joint
    return float((expected[expected.sum(axis=1).argmin()] - expected.min(axis=0)).sum())
