"""Why a model says what it does of each row: its log odds, split among the columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.schema.encoding import warn_of_unseen
from pgm_tan._data.schema.variables import Variable, unused
from pgm_tan._data.tables.columns import Column
from pgm_tan._data.tables.frames import Table
from pgm_tan._network.inference.chordal import ChordalNetwork, log_of
from pgm_tan._network.inference.dag import MAX_CHORDAL_CELLS
from pgm_tan._network.inference.posteriors import log_joint
from pgm_tan._network.inference.shapley import add_shapley_values
from pgm_tan._network.model.model import LabelledNetwork, Model, require_possible
from pgm_tan._support.limits import require_choice
from pgm_tan._support.messages import unknown
from pgm_tan._support.types import Codes, Floats, Ints

METHODS = ("sequential", "shapley")


def explain(
    model: Model, X: Table, label: Any, against: Any, method: str, threads: int = 1
) -> pd.DataFrame:
    """Split each row's log odds among the input columns, after a first term that is no column's.

    Shapley values have a last such term too, for what missing values leave over.
    """
    require_choice("method", method, METHODS)
    require_additive(model)
    schema, frame = model.schema, model.schema.select(X, model.learner)
    columns = schema.read(frame, threads)
    scores, unseen = model.score_columns(columns, threads)
    warn_of_unseen(unseen)
    require_possible(scores, frame.index)
    first, second = contrast(schema.target, scores, label, against)
    if method == "shapley":
        terms = shapley_terms(model, columns, scores, first, second, threads)
        names = [unused("baseline", schema.names), *schema.names, unused("gaps", schema.names)]
    else:
        terms = _sequential_terms(model, columns, first, second)
        names = [unused("prior", schema.names), *schema.names]
    return pd.DataFrame(terms.T, frame.index, pd.Index(names, tupleize_cols=False), copy=False)


def shapley_terms(
    model: Model,
    columns: Sequence[Column],
    scores: Floats,
    first: Ints,
    second: Ints,
    threads: int = 1,
) -> Floats:
    """Compute the baseline, each input column's value and the remainder, shape (terms, rows).

    ``columns`` is what the schema read, ``scores`` is from `Model.score_columns`, and the two
    classes of each row are from `contrast`.
    """
    require_additive(model)
    rows = np.arange(len(first))
    terms = np.zeros((len(model.schema.fields) + 2, len(rows)))
    with_missing = np.zeros(len(rows), bool)
    for network in model.networks:
        codes, _ = network.schema.encode(columns, threads)
        baseline = np.sum([table.baseline for table in network.shapley_tables], axis=0)
        terms[0] += baseline[first] - baseline[second]
        add_shapley_values(terms[1:-1], network.shapley_tables, codes, first, second, threads)
        missing_codes = np.array(network.dag.n_states[:-1], codes.dtype)
        with_missing |= (codes == missing_codes[:, None]).any(axis=0)
    terms /= len(model.networks)
    log_odds = scores[first, rows] - scores[second, rows]
    certain = np.isinf(log_odds)
    terms[-1] = np.where(with_missing & ~certain, log_odds - terms.sum(axis=0), 0.0)
    # Where a class is ruled out, the infinite log odds go to the strongest term against it.
    strongest = (terms[:-1, certain] * np.sign(log_odds[certain])).argmax(axis=0)
    terms[strongest, rows[certain]] = log_odds[certain]
    return terms


def _sequential_terms(model: Model, columns: Sequence[Column], first: Ints, second: Ints) -> Floats:
    terms = np.zeros((1 + len(model.schema.fields), len(first)))
    for network in model.networks:
        chordal, (codes, _) = require_chordal(network), network.schema.encode(columns)
        terms[0] += log_of(chordal.prior[first]) - log_of(chordal.prior[second])
        weights = weights_of_evidence(chordal, codes, first, second)
        for owner, own in zip(network.schema.owners, weights, strict=True):
            terms[1 + owner] += own
    return terms / len(model.networks)


def require_additive(model: Model) -> None:
    """Refuse a model whose log odds are no sum of terms."""
    if model.pooling == "probabilities":
        raise ValueError(
            f"{model.learner} averages probabilities, so its log odds do not split into reasons. "
            "Explain one of its members, or use another learner."
        )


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


def require_chordal(network: LabelledNetwork) -> ChordalNetwork:
    """Give the form of a network that reasons are read from."""
    if network.dag.chordal is None:
        raise ValueError(
            f"This needs the network triangulated, which would take over {MAX_CHORDAL_CELLS:,} "
            "cells. Use fewer arcs or fewer states; or, to explain, method='shapley'."
        )
    return network.dag.chordal


@np.errstate(divide="ignore", invalid="ignore")
def weights_of_evidence(
    network: ChordalNetwork, codes: Codes, label: Ints, against: Ints
) -> Floats:
    """Find how each attribute moves the log odds, once those before it are known.

    ``label`` and ``against`` give two classes for each row. The result has shape
    (attributes, rows), and is 0 at missing values. An attribute that rules one of the two classes
    out has an infinite term.
    """
    n_states = network.flat.n_states
    observed = codes != n_states[:, None]
    terms = np.zeros(codes.shape)
    for position, node in enumerate(network.order):
        family = [*network.parents[node], node]
        whole = observed[family].all(axis=0)

        # Given its parents, an attribute is independent of the others before it.
        cell, table = tuple(codes[family][:, whole]), network.tables[node]
        terms[node, whole] = np.log(table[(label[whole], *cell)] / table[(against[whole], *cell)])

        rows = np.flatnonzero(observed[node] & ~whole)
        if len(rows):
            known = codes.take(rows, axis=1)
            later = list(network.order[position + 1 :])
            known[later] = n_states[later, None]
            after = log_joint(network, known)
            known[node] = n_states[node]
            change, each = after - log_joint(network, known), np.arange(len(rows))
            terms[node, rows] = change[label[rows], each] - change[against[rows], each]
    return np.where(np.isnan(terms), 0.0, terms)  # where a class was ruled out already
