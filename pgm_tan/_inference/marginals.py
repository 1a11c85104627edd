"""What a network implies about each family, with nothing observed."""

from collections.abc import Sequence

import numpy as np

from pgm_tan._inference.chordal import ChordalNetwork
from pgm_tan._support.arrays import Floats


def family_marginals(network: ChordalNetwork) -> list[Floats]:
    """Compute P(class, parents, attribute) for each attribute, shaped like its table."""
    joints: dict[int, Floats] = {}
    for node in network.order:
        above = network.prior
        if network.parents[node]:
            latest = network.latest_parent(node)
            family = (*network.parents[latest], latest)
            above = sum_onto(joints[latest], family, network.parents[node])
        joints[node] = above[..., None] * network.tables[node]
    return [joints[node] for node in range(len(joints))]


def sum_onto(table: Floats, attributes: Sequence[int], kept: Sequence[int]) -> Floats:
    """Sum a table of shape (classes, *attributes' states) down to (classes, *kept states)."""
    axes = [1 + attributes.index(attribute) for attribute in kept]
    others = tuple(axis for axis in range(1, table.ndim) if axis not in axes)
    return table.transpose(0, *axes, *others).sum(axis=tuple(range(1 + len(axes), table.ndim)))


def entropy(joint: Floats) -> float:
    """The entropy of a distribution of any shape, in nats."""
    return float(-(joint * np.log(np.where(joint > 0, joint, 1.0))).sum())


def parent_information(joint: Floats, axis: int) -> float:
    """The mutual information of one axis and the last, given all the others, in nats."""
    without_parent = joint.sum(axis=axis)
    parts = (without_parent, joint.sum(axis=-1), joint, without_parent.sum(axis=-1))
    child, parent, both, neither = map(entropy, parts)
    return max(0.0, child + parent - both - neither)
