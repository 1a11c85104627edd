"""Folding the curves and the families' tables into one network, with a node for each band."""

from collections.abc import Sequence

import numpy as np

from pgm_tan._boosting.bands import Banding
from pgm_tan._boosting.blending import Blend
from pgm_tan._boosting.describing import conditional
from pgm_tan._boosting.evidence import count_cells
from pgm_tan._boosting.rows import Rows
from pgm_tan._boosting.tables import Odds
from pgm_tan._boosting.task import Boosted
from pgm_tan._inference.chordal import ChordalNetwork, Parents, families_of, log_of
from pgm_tan._inference.elimination import Factor
from pgm_tan._inference.folding import fold
from pgm_tan._support.arrays import Floats, Ints


def assemble(
    rows: Rows, kept: Ints, chosen: Ints, banding: Banding, parents: Parents, odds: Odds
) -> Boosted:
    """Make the network. ``banding`` and ``parents`` are of the ``chosen`` attributes."""
    n_nodes, families = len(rows.n_states), families_of(parents)
    joined = {member for family in families if len(family) > 1 for member in family}
    banded = [k for k in sorted(joined) if banding.n_bands[k] < len(banding.maps[k])]
    bands = {int(chosen[k]): banding.maps[k] for k in banded}
    # In joint tables a band stands for its attribute.
    stand_ins = dict(enumerate(chosen.tolist())) | {k: n_nodes + i for i, k in enumerate(banded)}
    target = n_nodes + len(banded)

    groups: list[tuple[int, ...]] = [()] * target
    described = [conditional(rows.counts(node)) for node in range(n_nodes)]
    described += [np.empty(0)] * len(banded)
    for k in banded:
        groups[chosen[k]] = (stand_ins[k],)
        described[chosen[k]] = _within_bands(described[chosen[k]], banding.maps[k])
    for k in joined:
        groups[stand_ins[k]] = tuple(stand_ins[parent] for parent in parents[k])
        described[stand_ins[k]] = conditional(
            count_cells(banding, families[k], rows)[0].sum(axis=0)
        )
    like = ChordalNetwork(np.ones(1), tuple(groups), tuple(table[None] for table in described))

    blend, tables, effects = odds
    factors = [Factor((target,), blend.bias), *_curves(blend, target)]
    factors += map(Factor, families_of(like.parents), map(log_of, described))
    for k, (family, table) in enumerate(zip(families, tables, strict=True)):
        nodes = (target, *map(stand_ins.__getitem__, family))
        factors.append(Factor(nodes, table if k in joined else table[:, banding.maps[k]]))
    n_states = [*(table.shape[-1] for table in described), rows.n_classes]
    return Boosted(
        tuple(kept.tolist()),
        {node: tuple(own.tolist()) for node, own in bands.items()},
        fold(factors, n_states, like, shares=np.exp(rows.log_prior())),
        {(stand_ins[parent], stand_ins[child]): size for (parent, child), size in effects.items()},
    )


def _within_bands(chances: Floats, bands: Ints) -> Floats:
    """Turn P(state) into P(state | band), shape (bands, states)."""
    table = (bands == np.arange(bands.max() + 1)[:, None]) * chances
    return table / table.sum(axis=1, keepdims=True)


def _curves(blend: Blend, target: int) -> Sequence[Factor]:
    factors = []
    for node, curve in enumerate(blend.boosted.curves):
        logs = np.zeros((len(blend.bias), curve.shape[1]))
        logs[-len(curve) :] = blend.scale * curve
        factors.append(Factor((target, node), logs - logs.mean(axis=0)))
    return factors
