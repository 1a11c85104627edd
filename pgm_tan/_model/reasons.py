"""Why a model says what it does of each row: its log odds, split among the columns."""

from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._core.arrays import Floats, Ints
from pgm_tan._core.dag import MAX_FOLDED_CELLS
from pgm_tan._core.explanation import weights_of_evidence
from pgm_tan._core.network import Network, log_of
from pgm_tan._data.encoding import warn_of_unseen
from pgm_tan._data.frames import Table
from pgm_tan._data.variables import Variable, unused
from pgm_tan._model.labelled import LabelledNetwork
from pgm_tan._model.model import Model, require_possible
from pgm_tan._support.messages import unknown


def explain(model: Model, X: Table, label: Any, against: Any) -> pd.DataFrame:
    """Split each row's log odds into the prior's and each input column's weight of evidence."""
    schema, network = model.schema, require_swept(model.network)
    frame = schema.select(X, model.learner)
    codes, unseen = schema.encode(schema.read(frame))
    warn_of_unseen(unseen)
    scores = model.network.dag.class_scores(codes)
    require_possible(scores, frame.index)
    first, second = contrast(schema.target, scores, label, against)
    terms = np.zeros((1 + len(schema.fields), len(frame)))
    terms[0] = log_of(network.prior[first]) - log_of(network.prior[second])
    for owner, own in zip(
        schema.owners, weights_of_evidence(network, codes, first, second), strict=True
    ):
        terms[1 + owner] += own
    columns = pd.Index([unused("prior", schema.names), *schema.names], tupleize_cols=False)
    return pd.DataFrame(terms.T, index=frame.index, columns=columns)


def contrast(target: Variable, scores: Floats, label: Any, against: Any) -> tuple[Ints, Ints]:
    """Choose two classes for each row: those asked for, or else the most probable."""
    first, second = class_number(target, label), class_number(target, against)
    if first is not None and first == second:
        raise ValueError(f"label and against are both {label!r}. Name two different classes.")
    if first is not None and second is not None:
        undefined = np.flatnonzero(np.maximum(scores[first], scores[second]) == -np.inf)
        if len(undefined):
            raise ValueError(
                f"The row at position {undefined[0]} can be neither {label!r} nor {against!r}, so "
                "it has no odds between them. Name other classes, or leave the row out."
            )

    def best_but(excluded: Any) -> Ints:
        ranked = np.maximum(scores, np.finfo(float).min)  # an impossible class is still a choice
        return np.where(np.arange(len(scores))[:, None] == excluded, -np.inf, ranked).argmax(axis=0)

    firsts = best_but(second) if first is None else np.full(scores.shape[1], first)
    return firsts, best_but(firsts) if second is None else np.full(scores.shape[1], second)


def class_number(target: Variable, label: Any) -> int | None:
    """Find a class that the user named, if they named one."""
    number = None if label is None else target.find(label)
    if label is not None and number is None:
        raise unknown("class", label, target.states)
    return number


def require_swept(network: LabelledNetwork) -> Network:
    """Give the form of a network that reasons are read from."""
    if network.dag.swept is None:
        raise ValueError(
            f"This needs the network triangulated, which would take over {MAX_FOLDED_CELLS:,} "
            "cells. Use a graph with fewer arcs, or columns with fewer states."
        )
    return network.dag.swept
