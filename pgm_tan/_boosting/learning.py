"""The stages of learning a boosted network.

1. Boost a curve for each attribute alone.
2. Scout for attributes that act together, and choose their bands and a chordal graph.
3. Boost the curves again, along with trees that keep to that graph.
4. Blend in the evidence of counts, and keep the trees only if they beat the curves alone.
5. Where a few arcs stand out, keep trees on those alone, unless they are clearly worse.
6. Fold it all into one network.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pgm_tan._boosting.assembly import assemble
from pgm_tan._boosting.bags import Plan, Trainer, start_bags
from pgm_tan._boosting.bands import Banding, finest_bands
from pgm_tan._boosting.blending import Blend, blend
from pgm_tan._boosting.describing import pair_dependence
from pgm_tan._boosting.evidence import Evidence, gather_evidence
from pgm_tan._boosting.graph import Terms, choose_parents
from pgm_tan._boosting.growing import Effort
from pgm_tan._boosting.merging import merge_bands
from pgm_tan._boosting.rows import Rows, merge_rows
from pgm_tan._boosting.scouting import Findings, scout
from pgm_tan._boosting.selection import best_columns, in_required_arcs, shortlist, without_cycles
from pgm_tan._boosting.tables import odds_of
from pgm_tan._boosting.task import Boosted, Limits, Nodes, Pair
from pgm_tan._counting.sample import Sample
from pgm_tan._support.arrays import Floats, Ints

CELLS_PER_CLASS, MOST_CELLS = 200_000, 2_000_000  # the default of ``max_cells``
_CELLS_PER_ROW = 50  # for each class; any more would stay empty
_HEAD_START = 0.2  # the share of the curves' rounds that comes before any tree
_EFFORT = Effort(depth=6, rows=2048, attributes=5, cuts=3)
_ROUNDS, _CURVE_RATE, _LATER_CURVE_RATE, _TREE_RATES = 40, 0.3, 0.12, (0.07, 0.42)
_STRONG_SHARE = 0.25  # of the largest effect
_UNSEEN_SHARE, _DEPENDENCE_SHARE = 0.3, 0.3


def learn_boosted(
    sample: Sample, nodes: Nodes, limits: Limits, seed: int, threads: int = 1, verbose: int = 0
) -> Boosted:
    """Learn one network whose log odds are a boosted sum of small tables."""
    rng = np.random.default_rng(seed)
    trainer = Trainer(merge_rows(sample, rng), rng, threads, verbose)
    trainer, nodes = _keep(trainer, nodes, without_cycles(nodes, limits))
    if limits.max_columns is not None and len(set(nodes.columns)) > limits.max_columns:
        additive = trainer.run_to_best(start_bags(trainer.rows, nodes), _curves_plan(nodes))
        best = best_columns(trainer, nodes, additive, limits, limits.max_columns)
        trainer, nodes = _keep(trainer, nodes, best)
    return _learn(trainer, nodes, limits)


def _keep(trainer: Trainer, nodes: Nodes, kept: Ints) -> tuple[Trainer, Nodes]:
    if len(kept) == len(nodes.positions):
        return trainer, nodes
    return replace(trainer, rows=trainer.rows.take_attributes(kept)), nodes.take(kept)


def _learn(trainer: Trainer, nodes: Nodes, limits: Limits) -> Boosted:
    rows, rng, plan = trainer.rows, trainer.rng, _curves_plan(nodes)
    start = start_bags(rows, nodes)
    additive = trainer.run_to_best(start, plan)
    start = trainer.run(start, replace(plan, rounds=round(_HEAD_START * additive.rounds)))

    chosen = shortlist(rows, additive, in_required_arcs(nodes, limits))
    finest, budget = finest_bands(rows, nodes, chosen, rng), _budget(rows, limits)
    found = scout(trainer, start, finest)
    banding = merge_bands(finest, rows.weights, found, budget)
    terms, dependence = _terms(banding, limits), pair_dependence(banding, rows.weights)
    parents = choose_parents(_arc_values(found, dependence), terms, budget, rng)

    singly = gather_evidence(rows, banding, ((),) * len(chosen), additive.held)

    def with_trees(arcs: list[Pair], evidence: list[Evidence]) -> Blend:
        joint = trainer.run_to_best(start, _trees_plan(nodes, banding, arcs, found))
        return blend(joint, evidence, rows)

    arcs = [(parent, child) for child, group in enumerate(parents) for parent in group]
    best = with_trees(arcs, singly + gather_evidence(rows, banding, parents, additive.held))
    if not best.beats(curves_alone := blend(additive, singly, rows)):
        best, parents = curves_alone, choose_parents(dependence, terms, budget / 4, rng)
    odds = odds_of(best, banding, parents, trainer)
    if strong := _outstanding(odds.effects):
        sparse = with_trees(strong, singly)
        if not best.beats(sparse, errors=1):
            odds = odds_of(sparse, banding, parents, trainer)
    return assemble(rows, nodes.positions, chosen, banding, parents, odds)


def _outstanding(effects: Mapping[Pair, float]) -> list[Pair]:
    """Give the strong arcs, if they are few. The effects of the others may then be mere noise."""
    least = _STRONG_SHARE * max(effects.values(), default=0)
    strong = [arc for arc, size in effects.items() if size > least]
    return strong if len(strong) <= len(effects) / 3 else []


def _curves_plan(nodes: Nodes) -> Plan:
    return Plan("Columns alone", _ROUNDS, max(10, len(nodes.columns)), _CURVE_RATE)


def _trees_plan(nodes: Nodes, banding: Banding, arcs: list[Pair], found: Findings) -> Plan:
    joined = np.eye(len(banding.maps), dtype=bool)
    for parent, child in arcs:
        joined[parent, child] = joined[child, parent] = True
    appeal = np.sqrt(found.worth + found.worth.mean() / 20 + 1e-9)
    ground = banding.ground(joined, appeal * (joined.sum(axis=0) > 1))
    steps = max(10, len(nodes.columns) // 4)
    return Plan(
        "Columns together", _ROUNDS, steps, _LATER_CURVE_RATE, 25, _TREE_RATES, _EFFORT, ground
    )


def _budget(rows: Rows, limits: Limits) -> float:
    """The cells, for one class, that arcs may add to the attributes' own tables."""
    cells = limits.max_cells or min(CELLS_PER_CLASS * rows.n_classes, MOST_CELLS)
    spare = cells // rows.n_classes - 1 - int(rows.n_states.sum())
    return max(0, min(spare, _CELLS_PER_ROW * rows.n_classes * int(rows.copies.sum())))


def _arc_values(found: Findings, dependence: Floats) -> Floats:
    """Add to what the scouts saw a little for any two busy attributes, and for dependent ones."""
    total, strong = found.worth.sum() + 1e-9, dependence**2
    unseen = np.outer(found.worth, found.worth) / total**2
    values = (
        found.pairs / total
        + _UNSEEN_SHARE * unseen
        + _DEPENDENCE_SHARE * strong / (strong.sum() + 1e-9)
    )
    np.fill_diagonal(values, 0)
    return values


def _terms(banding: Banding, limits: Limits) -> Terms:
    n_bands, n_states = banding.n_bands, np.array([len(bands) for bands in banding.maps])
    entry_costs = np.where(n_bands < n_states, n_states * n_bands + n_bands - n_states, 0)
    positions = banding.nodes.positions
    required = np.zeros((len(positions), len(positions)), bool)
    for first, second in np.searchsorted(positions, limits.arcs.required):
        required[first, second] = required[second, first] = True
    return Terms(n_bands, entry_costs, required, ~limits.arcs.allowed(positions.tolist()))
