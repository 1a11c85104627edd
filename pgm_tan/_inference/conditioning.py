"""What evidence implies for many attributes at once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pgm_tan._inference.chordal import ChordalNetwork, families_of, log_of
from pgm_tan._inference.dag import Dag
from pgm_tan._inference.elimination import Factor
from pgm_tan._inference.marginals import family_marginals
from pgm_tan._support.arrays import Floats


def class_conditionals(
    dag: Dag,
    groups: Sequence[Sequence[int]],
    observed: Mapping[int, int],
    likelihoods: Sequence[Factor] = (),
) -> tuple[Floats, list[Floats]]:
    """Compute log P(class, evidence), and P(group | class, evidence) for unobserved groups.

    The shapes are (classes,) and (classes, *states). An impossible class has only zeros, or else
    any distribution. Two passes serve all lone attributes; other groups take an elimination each.
    """

    def eliminate(group: Sequence[int]) -> Floats:
        return dag.log_marginal([dag.target, *group], observed, likelihoods)

    singles: list[Floats] = []
    if dag.chordal is None or any(len(factor.nodes) > 1 for factor in likelihoods):
        scores = eliminate(())
    else:
        scores, given = _absorb(dag.chordal, observed, likelihoods)
        joints = family_marginals(replace(given, prior=np.ones(len(scores))))
        singles = [joint.reshape(len(joint), -1, joint.shape[-1]).sum(axis=1) for joint in joints]
    totals = np.where(scores > -np.inf, scores, 0.0)
    return scores, [
        singles[group[0]] if singles and len(group) == 1 else np.exp(eliminate(group).T - totals).T
        for group in groups
    ]


def _absorb(
    network: ChordalNetwork, observed: Mapping[int, int], likelihoods: Sequence[Factor]
) -> tuple[Floats, ChordalNetwork]:
    """Make the tables conditional on the evidence, each handing its remainder up as in a fold."""
    target, families = len(network.parents), families_of(network.parents)
    logs = [*map(log_of, network.tables), log_of(network.prior)]
    for node, state in observed.items():
        logs[node][..., np.arange(logs[node].shape[-1]) != state] = -np.inf
    for (node,), likelihood in likelihoods:
        logs[node] += likelihood
    for node in reversed(network.order):
        top = np.maximum(logs[node].max(axis=-1, keepdims=True), np.finfo(float).min)
        table = logs[node] = np.exp(logs[node] - top)
        totals = table.sum(axis=-1, keepdims=True)
        table /= np.maximum(totals, 1.0)  # less only where it is 0
        rest = Factor((target, *network.parents[node]), (log_of(totals) + top)[..., 0])
        above = network.latest_parent(node) if network.parents[node] else target
        logs[above] += rest.spread_over((target, *families[above]) if above < target else [target])
    return logs[-1], replace(network, tables=tuple(logs[:-1]))
