"""Questions to a network, in raw values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.encoding import Strays, Unseen, decode, warn_of_unseen
from pgm_tan._data.frames import Table
from pgm_tan._data.schema import Schema
from pgm_tan._data.variables import Variable
from pgm_tan._model.labelled import LabelledNetwork
from pgm_tan._model.model import Model, impossible
from pgm_tan._support.messages import listing, unknown

MAX_JOINT_STATES = 50_000_000


def query(network: LabelledNetwork, variables: Any, evidence: Any) -> pd.Series:
    """Compute the joint posterior of one variable or of a list of them."""
    schema = network.schema
    several = pd.api.types.is_list_like(variables)
    several = several and not (isinstance(variables, tuple) and variables in schema.positions)
    asked = [schema.position(name) for name in (variables if several else [variables])]
    observed, unseen = read_evidence(schema, {} if evidence is None else evidence)
    require_known_states(unseen)
    warn_of_unseen(unseen)
    _check_question(schema, asked, observed)
    joint = network.dag.log_marginal(asked, with_their_bands(schema, observed, asked))
    if joint.max() == -np.inf:
        raise impossible("The evidence")
    index = states_index([schema.variables[node] for node in asked])
    odds = np.exp(joint.ravel() - joint.max())
    return pd.Series(odds / odds.sum(), index=index, name="probability")


def read_evidence(schema: Schema, values: Any) -> tuple[dict[int, int], Unseen]:
    """Encode raw values as a state number for each observed node, leaving out gaps.

    A key is a column, the class, or a node that is made from a column, such as a date's month.
    """
    if not isinstance(values, Mapping | pd.Series):
        raise TypeError(
            f"Evidence must be a dict of variables' values, or one row such as X.iloc[0], "
            f"not a {type(values).__name__}."
        )
    fields, by_node = {each.name: each for each in schema.fields}, dict[int, Any]()
    for name, value in values.items():
        if name in fields:
            parts = fields[name].read_value(value).items()
            by_node = {schema.positions[n]: v for n, v in parts if n in schema.positions} | by_node
        else:
            by_node[schema.position(name)] = value
    observed, unseen = {}, []
    for node, value in sorted(by_node.items()):
        variable = schema.variables[node]
        if (code := variable.code(value)) is None:
            code = variable.code_of_unseen
            unseen.append(Strays(variable, [value]))
        if code < len(variable.states):
            observed[node] = code
    return observed, unseen


def require_known_states(unseen: Unseen) -> None:
    """Refuse a value that is no state at all, as opposed to a state without training rows."""
    for variable, (value, *_) in unseen:
        if variable.find(value) is not None:
            continue
        if variable.cuts is None:
            raise unknown(f"state of {variable.name!r}:", value, variable.states)
        what = "holds dates" if variable.dated else "is numeric"
        raise ValueError(f"Column {variable.name!r} {what}, but was given {value!r}. Correct that.")


def with_their_bands(
    schema: Schema, observed: Mapping[int, int], asked: Sequence[int] = ()
) -> dict[int, int]:
    """Add the bands that observed nodes fix, which spares summing over them."""
    bands = ((node, each.band) for node, each in enumerate(schema.nodes) if node not in asked)
    fixed = {n: b.groups[observed[b.fine]] for n, b in bands if b and b.fine in observed}
    return fixed | dict(observed)


def discretize(model: Model, X: Table, names: Sequence[Variable]) -> pd.DataFrame:
    """Turn a table into the states of its nodes, as ``names`` spells them."""
    schema = model.network.schema
    frame = schema.select(X, model.learner)
    codes, unseen = schema.encode(schema.read(frame))
    warn_of_unseen(unseen)
    states = {names[j].name: decode(names[j], codes[j]) for j in range(len(schema.observed))}
    return pd.DataFrame(states, index=frame.index)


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
