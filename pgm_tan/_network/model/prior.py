"""The same model for a population in which the classes are mixed otherwise."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.schema.variables import Variable
from pgm_tan._network.inference.dag import Dag
from pgm_tan._network.inference.posteriors import posteriors
from pgm_tan._network.model.model import POOLINGS, Histogram, LabelledNetwork, Model
from pgm_tan._network.model.reasons import require_chordal
from pgm_tan._support.limits import require_number
from pgm_tan._support.messages import listing, unknown
from pgm_tan._support.types import Floats

_TOLERANCE = 0.005  # of the sum, for shares that were rounded


def with_prior(model: Model, given: Any) -> Model:
    """Keep P(attributes | class), and replace P(class)."""
    prior, before = _read_prior(given, model.schema.target), prior_of(model)
    if ruled_out := model.classes[before == 0].tolist():
        raise ValueError(f"The network rules out {listing(ruled_out)}, so no prior can restore it.")
    networks = tuple(_replace_prior(network, prior) for network in model.networks)
    if model.card:
        networks = (
            replace(networks[0], card=model.card.with_odds_times((prior / before).tolist())),
        )
    return replace(model, networks=networks, scores=_moved(model.scores, prior / before))


def prior_of(model: Model) -> Floats:
    """Compute each class's probability when nothing is observed."""
    unobserved = [
        np.array(n.dag.n_states[:-1], n.schema.code_type)[:, None] for n in model.networks
    ]
    joints = (n.dag.class_scores(own) for n, own in zip(model.networks, unobserved, strict=True))
    return posteriors(POOLINGS[model.pooling](joints, len(unobserved)))[0]


def _read_prior(given: Any, target: Variable) -> Floats:
    if not isinstance(given, Mapping | pd.Series):
        raise TypeError(f"prior must be a dict with a share for each of {listing(target.states)}.")
    shares = np.zeros(len(target.states))
    for label, share in given.items():
        if (number := target.find(label)) is None:
            raise unknown("class", label, target.states)
        if shares[number]:
            raise ValueError(f"prior names the class {label!r} twice. Give it one share.")
        require_number(f"The prior of {label!r}", share, at_least=1e-100, at_most=1)
        shares[number] = share
    if absent := [label for label, share in zip(target.states, shares, strict=True) if not share]:
        raise ValueError(f"prior has no share for {listing(absent)}. Give one for every class.")
    if abs(shares.sum() - 1) > _TOLERANCE:
        raise ValueError(f"The shares of prior sum to {shares.sum():g}. Make them sum to 1.")
    return shares / shares.sum()


def _replace_prior(network: LabelledNetwork, prior: Floats) -> LabelledNetwork:
    dag = network.dag
    if dag.parents[dag.target]:  # the class has no prior of its own until its arcs are turned
        dag = Dag.of(require_chordal(network))
    return replace(network, dag=replace(dag, tables=(*dag.tables[:-1], prior)))


def _moved(scores: tuple[Histogram, ...] | None, ratios: Floats) -> tuple[Histogram, ...] | None:
    """Map the cuts of the training scores to the new prior, by Bayes' rule.

    With more than two classes the rows would change order, so the histograms are dropped.
    """
    if scores is None or len(scores) != 2:
        return None
    return tuple(
        Histogram(tuple(p * own / (p * own + (1 - p) * other) for p in cuts), counts)
        for (cuts, counts), own, other in zip(
            scores, ratios.tolist(), ratios[::-1].tolist(), strict=True
        )
    )
