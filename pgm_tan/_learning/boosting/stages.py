"""The stages of boosting: within a graph that is learned too, or within a given one."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import comb, log

import numpy as np

from pgm_tan._learning.boosting.assembly import (
    BandedNetwork,
    arc_effects,
    assemble,
    family_tables,
    main_effect_terms,
    trees_by_family,
)
from pgm_tan._learning.boosting.attributes import Limits
from pgm_tan._learning.boosting.bags import AdditiveFit, Booster
from pgm_tan._learning.boosting.bands import finest_bands
from pgm_tan._learning.boosting.blending import Blend, blend, count_terms
from pgm_tan._learning.boosting.dependence import Facts
from pgm_tan._learning.boosting.graph import Graph, GraphSearch
from pgm_tan._learning.boosting.interactions import screen
from pgm_tan._learning.boosting.refining import refine
from pgm_tan._learning.boosting.selection import best_columns, relevant_main_effects, shortlist
from pgm_tan._learning.parameters.population import Terms
from pgm_tan._network.inference.chordal import Parents, families_of
from pgm_tan._support.types import Floats

Pair = tuple[int, int]

_FEW_ROWS = 40  # on so many, a larger model must gain by three standard errors instead of two


def learn_boosted(booster: Booster, limits: Limits) -> BandedNetwork:
    """Learn one network whose log odds are a boosted sum of small tables.

    From the shortlist on, attributes are numbered by their places in it.
    """
    booster = booster.take(best_columns(booster, limits))
    booster, main = relevant_main_effects(booster, limits)
    chosen = shortlist(booster, main.best, limits)
    facts = Facts.of(booster.rows, chosen, booster.attributes.n_ordered[chosen])
    finest = finest_bands(booster, chosen, facts)
    screened = screen(booster, main, finest.candidates())
    search = GraphSearch.of(
        booster, limits, additive=main.best, finest=finest, facts=facts, screened=screened
    )
    fit = grow(booster, main, search.graphs(), gains=screened.totals)
    fit = prune(fit, main, gains=screened.totals)
    if not fit.blend.boosted.trees:  # the screened gains were noise, so no arc should serve them
        fit = fit_terms(booster, main, search.for_population(), arcs=[], gains=screened.totals)
    main_effects, tables = on_every_row(fit)
    effects = arc_effects(tables, *fit.graph, booster.rows.weights)
    return assemble(booster, *fit.graph, main_effects, tables, effects)


def boost_within(booster: Booster, parents: Parents) -> BandedNetwork:
    """Learn the tables of a given graph. Its nodes keep their states, so it gets no bands."""
    booster, main = relevant_main_effects(booster, Limits())
    finest = finest_bands(booster, np.arange(len(parents)))
    fit = grow(booster, main, [Graph(finest, parents)], gains=np.ones(len(parents)))
    main_effects, tables = on_every_row(fit)
    by_state = [
        table[np.ix_(np.arange(len(table)), *(finest.maps[node] for node in family))]
        for family, table in zip(families_of(parents), tables, strict=True)
    ]
    unbanded = finest.by_state(range(len(parents)), booster.rows)
    return assemble(booster, unbanded, parents, main_effects, by_state, {})


@dataclass(frozen=True)
class GraphFit:
    """The terms that were boosted within a graph."""

    booster: Booster
    graph: Graph
    blend: Blend

    @cached_property
    def tables(self) -> list[Floats]:
        """The sum of the trees and counts of each family, shape (classes, *bands)."""
        return family_tables(self.blend, *self.graph, self.booster.threads)


def fit_terms(
    booster: Booster, main: AdditiveFit, graph: Graph, arcs: list[Pair], gains: Floats
) -> GraphFit:
    """Boost trees along some arcs of a graph, and blend counts in: of families, if all arcs are."""
    rows, settings, boosted = booster.rows, booster.settings, main.best
    if arcs:
        stage = booster.trees_stage(graph.banding.candidates(arcs, gains))
        boosted = booster.run_to_best(main.head_start, stage)
    bandwidths = settings.lone_bandwidths if booster.has_enough_rows else ()
    lone = count_terms(rows, graph.banding, ((),) * len(graph.parents), boosted, bandwidths)
    bandwidths = settings.family_bandwidths if arcs and arcs == graph.arcs else ()
    joint = count_terms(rows, graph.banding, graph.parents, boosted, bandwidths)
    # The arcs were chosen with the held-out labels too, which lowers their loss by a share of the
    # nats that it takes to say which pairs they are.
    nats = log(comb(comb(len(graph.parents), 2), len(arcs)))
    optimism = settings.choice_price * nats / rows.weights.sum()
    return GraphFit(booster, graph, blend(booster, boosted, lone, joint, optimism))


def grow(booster: Booster, main: AdditiveFit, graphs: Iterable[Graph], gains: Floats) -> GraphFit:
    """Start with the main effects alone, and take a larger model only if held-out rows gain."""
    # The held-out rows choose each graph's rounds too, which on a few dozen rows overfits.
    best, errors = None, 2 + _FEW_ROWS / booster.rows.weights.sum()
    for graph in graphs:
        least = booster.settings.least_growth if best else 0.0
        best = best or fit_terms(booster, main, graph, [], gains)
        negligible = best.blend.share_left < booster.settings.row_price * booster.rows.n_rows
        if negligible or not booster.has_enough_rows:
            break
        if graph.arcs:
            fit = fit_terms(booster, main, graph, graph.arcs, gains)
            best = fit if fit.blend.beats(best.blend, errors, share=least) else best
    assert best is not None
    return best


def prune(fit: GraphFit, main: AdditiveFit, gains: Floats) -> GraphFit:
    """If a few arcs do most, boost again on those alone. The others' effects may be mere noise."""
    effects = arc_effects(fit.tables, *fit.graph, fit.booster.rows.weights)
    least = fit.booster.settings.strong_share * max(effects.values(), default=0)
    strong = [arc for arc, size in effects.items() if size > least]
    weak = sum(size**2 for size in effects.values() if size <= least)
    if not 0 < len(strong) <= len(effects) / 3 or sum(effects[a] ** 2 for a in strong) <= 4 * weak:
        return fit
    pruned = fit_terms(fit.booster, main, fit.graph, strong, gains)
    return fit if fit.blend.beats(pruned.blend, errors=1) else pruned


def on_every_row(fit: GraphFit) -> tuple[Terms, list[Floats]]:
    """Give the main effects and each family's table, refined if the rows so far were a sample."""
    main_effects, (banding, parents) = main_effect_terms(fit.blend), fit.graph
    if fit.booster.rows.partitions is None:
        return main_effects, fit.tables
    trees = trees_by_family(fit.blend, parents)
    return refine(fit.booster, banding, families_of(parents), trees, main_effects, fit.tables)
