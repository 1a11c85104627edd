"""Which unknown column is most worth finding out."""

import math
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._inference.chordal import log_of
from pgm_tan._inference.conditioning import class_conditionals
from pgm_tan._inference.marginals import entropy
from pgm_tan._model.common_cuts import member_states, spread, with_common_cuts
from pgm_tan._model.evidence import Evidence, as_evidence, read_partial_evidence
from pgm_tan._model.model import POOLINGS, Model, impossible
from pgm_tan._schema.encoding import warn_of_unseen
from pgm_tan._schema.schema import Schema
from pgm_tan._support.arrays import Floats
from pgm_tan._support.limits import TooManyCells, check_cells
from pgm_tan._tables.columns import is_missing

_ROUNDING, _DIGITS = 1e-12, 10


def next_questions(model: Model, values: Any, costs: Floats | None = None) -> pd.DataFrame:
    """Rank the unknown columns. ``costs`` has shape (actions, classes)."""
    # A gap is a question still open, even where the model has a state for gaps.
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
