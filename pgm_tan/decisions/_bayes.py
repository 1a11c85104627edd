"""Bayes-optimal decisions: equation 1 of Ling and Zhang (2002)."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pgm_tan._support.messages import listing, unknown
from pgm_tan.decisions._cost_inputs import CostsLike, read_costs
from pgm_tan.metrics._inputs import (
    Labels,
    column_classes,
    positive_weights,
    read_classes,
    read_scores,
    recode,
    require_columns,
    require_probabilities,
    sort_classes,
)


def expected_costs(proba: ArrayLike, costs: CostsLike, *, labels: Labels = None) -> pd.DataFrame:
    """Compute each action's expected cost in each row: the sum over j of P(j | e) C(i, j, e).

    Parameters
    ----------
    proba : array-like of shape (rows, classes)
        Probabilities, as from ``predict_proba``.
    costs : mapping, DataFrame or array-like
        What each action costs for each true class. A gain is a negative cost, and the actions
        need not be the classes.

        - ``{action: {true class: cost}}``, where a cost is one number or one for each row.
        - A DataFrame, aligned by class name, either way round. If both axes could be the true
          class, name one of them ``"true"`` or ``"action"``.
        - An array of shape (actions, classes) or (rows, actions, classes). The actions of a
          square matrix are the classes; others are numbered from 0.
    labels : sequence, optional
        The class of each column of ``proba``. By default a DataFrame's column names, else the
        sorted classes that ``costs`` names, else numbers from 0.

    Returns
    -------
    DataFrame of shape (rows, actions)
        With the index of ``proba``, if it has one.

    Examples
    --------
    >>> costs = {"lend": {"bad": 5, "good": 0}, "refuse": {"bad": 0, "good": 1}}
    >>> expected_costs([[0.1, 0.9], [0.4, 0.6]], costs, labels=["bad", "good"])
       lend  refuse
    0   0.5     0.9
    1   2.0     0.6
    """
    values = read_scores(proba)
    if values.ndim == 1:
        raise ValueError("proba needs one column per class, as from predict_proba.")
    require_probabilities(values)
    classes = column_classes(proba, labels)
    table = read_costs(costs, len(values), classes, values.shape[1])
    classes = classes or table.classes
    require_columns(values, classes)
    if set(classes) != set(table.classes):
        raise ValueError(
            f"costs is for the true classes {listing(table.classes)}, but those of proba are "
            f"{listing(classes)}. Give a cost for each of these, and no others."
        )
    aligned = values[:, [classes.index(label) for label in table.classes]]
    index = proba.index if isinstance(proba, pd.DataFrame) else None
    return pd.DataFrame(np.einsum("ej,eij->ei", aligned, table.values), index, table.actions)


def decide(proba: ArrayLike, costs: CostsLike, *, labels: Labels = None) -> NDArray[Any]:
    """Choose the action of least expected cost for each row, the earliest among equals.

    Parameters
    ----------
    proba, costs, labels
        As in `expected_costs`.

    Returns
    -------
    ndarray of shape (rows,)
        The actions.

    Examples
    --------
    >>> costs = {
    ...     "lend": {"bad": 5, "good": 0},
    ...     "refuse": {"bad": 0, "good": 1},
    ...     "refer": {"bad": 0.5, "good": 0.5},
    ... }
    >>> decide([[0.05, 0.95], [0.3, 0.7], [0.8, 0.2]], costs, labels=["bad", "good"]).tolist()
    ['lend', 'refer', 'refuse']
    """
    expected = expected_costs(proba, costs, labels=labels)
    return expected.columns.to_numpy()[expected.to_numpy().argmin(axis=1)]


def realized_cost(
    y: ArrayLike,
    actions: ArrayLike,
    costs: CostsLike,
    *,
    sample_weight: ArrayLike | None = None,
    labels: Labels = None,
) -> float:
    """Compute the mean cost per row of the actions taken, once the true classes are known.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true classes.
    actions : array-like of shape (rows,)
        The actions taken, as from `decide` or ``predict``.
    costs : mapping, DataFrame or array-like
        As in `expected_costs`.
    sample_weight : array-like of shape (rows,), optional
        How often each row counts.
    labels : sequence, optional
        The class of each column of an array of costs. By default the sorted classes of ``y``.

    Returns
    -------
    float

    Examples
    --------
    >>> costs = {"lend": {"bad": 5, "good": 0}, "refuse": {"bad": 0, "good": 1}}
    >>> realized_cost(["bad", "good", "good"], ["lend", "lend", "refuse"], costs)
    2.0
    """
    (truth, found), (chosen, taken) = read_classes(y, "y"), read_classes(actions, "actions")
    if len(truth) != len(chosen):
        raise ValueError(f"y has {len(truth):,} rows but actions has {len(chosen):,}.")
    table = read_costs(costs, len(truth), column_classes(None, labels) or sort_classes(found))
    for action in taken:
        if action not in table.actions:
            raise unknown("action", action, table.actions)
    paid = table.values[
        np.arange(len(truth)),
        recode(chosen, taken, table.actions, "actions"),
        recode(truth, found, table.classes, "y"),
    ]
    return float(np.average(paid, weights=positive_weights(sample_weight, len(truth))))
