"""Questions to a network in raw values, answered by pgmpy."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.columns import read_column
from pgm_tan._data.encoding import Unseen, encode
from pgm_tan._data.variables import Variable
from pgm_tan._formats.labelled import LabelledNetwork
from pgm_tan._support.limits import check_cells
from pgm_tan._support.messages import listing, unknown


def read_evidence(network: LabelledNetwork, values: Any) -> tuple[dict[int, int], Unseen]:
    """Encode raw values as a state number for each observed node, leaving out gaps."""
    if not isinstance(values, Mapping | pd.Series):
        raise TypeError(
            f"Evidence must be a dict of variables' values, or one row such as X.iloc[0], "
            f"not a {type(values).__name__}."
        )
    observed: dict[int, int] = {}
    unseen: Unseen = {}
    positions = {name: node for node, name in enumerate(network.names)}
    for name, value in values.items():
        node = positions[name] if name in positions else network.position(name)
        variable = network.variables[node]
        codes, new = encode([variable], [read_column(name, _one_value(value))])
        unseen |= new
        if codes.item() < len(variable.states):
            observed[node] = codes.item()
    return observed, unseen


def require_known_states(network: LabelledNetwork, unseen: Unseen) -> None:
    """Refuse a value that is no state at all, as opposed to a state without training rows."""
    for name, (value, *_) in unseen.items():
        variable = network.variables[network.position(name)]
        if variable.find(value) is None:
            raise unknown(f"state of {name!r}:", value, variable.states)


def posterior(
    network: LabelledNetwork, asked: Sequence[int], observed: Mapping[int, int], log_evidence: float
) -> pd.Series:
    """Compute the joint posterior of some nodes, given evidence of known log probability."""
    variables = [network.variables[node] for node in asked]
    names = [variable.name for variable in variables]
    if not asked or len(set(asked)) < len(asked):
        raise ValueError(f"Ask about one variable or more, each once, not [{listing(names)}].")
    if both := [network.variables[node].name for node in asked if node in observed]:
        raise ValueError(f"{listing(both)} is both asked about and given. Leave it out of one.")
    check_cells(math.prod(len(v.states) for v in variables), f"The joint of {listing(names)}")
    # pgmpy multiplies probabilities, so it returns wrong digits well before it returns NaN.
    if not log_evidence > math.log(1e-295):
        raise ValueError(
            "The evidence is impossible, or so improbable that pgmpy would underflow. Give fewer "
            "variables, or ask about the class with predict_proba, which has no such limit."
        )
    (values,) = network.joints([asked], observed)
    return pd.Series(values.ravel(), index=states_index(variables), name="probability")


def states_index(variables: Sequence[Variable]) -> pd.Index:
    """Index the joint states of some variables, the last one changing fastest."""
    levels = [pd.Index(list(v.states), name=v.name, tupleize_cols=False) for v in variables]
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_product(levels)


def _one_value(value: Any) -> pd.Series:
    if isinstance(value, pd.Timestamp):  # a declared category, if it is a state at all
        return pd.Series([value], dtype="category")
    return pd.Series(np.fromiter([value], object), dtype=object)
