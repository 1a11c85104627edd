"""The stages of learning a boosted network, each of which has a file.

1. `bags`: boost the main effects, a curve for each attribute.
2. `selection`: by the tests in `relevance`, choose the attributes that get terms and arcs.
3. `interactions`: screen for attributes that act together.
4. `bands`: merge each attribute's states into the few that joint tables need.
5. `graph`: choose a chordal graph within the cells.
6. `bags` again: boost the curves along with `trees` that keep to the graph.
7. `blending`: add terms from counts, and keep the trees only if they beat the curves alone.
8. `assembly`: sum it all to `Terms`, and fit the population around them.
"""

from collections.abc import Hashable, Mapping

from pgm_tan._boosting.assembly import BandedNetwork, arc_effects, assemble, family_tables
from pgm_tan._boosting.bags import Booster
from pgm_tan._boosting.bands import finest_bands, merge_bands
from pgm_tan._boosting.blending import Blend, CountTerm, blend, count_terms
from pgm_tan._boosting.constraints import Limits, required_pairs, without_cycles
from pgm_tan._boosting.graph import (
    ArcCosts,
    arc_values,
    cell_budget,
    choose_parents,
    mutual_information,
)
from pgm_tan._boosting.interactions import screen
from pgm_tan._boosting.relevance import contradicted
from pgm_tan._boosting.selection import best_columns, shortlist, with_relevance
from pgm_tan._support.messages import listing, warn

Pair = tuple[int, int]


def learn_boosted(booster: Booster, limits: Limits) -> BandedNetwork:
    """Learn one network whose log odds are a boosted sum of small tables."""
    booster = booster.take(without_cycles(booster.attributes, limits))
    booster = booster.take(best_columns(booster, limits))
    rows, settings, rng = booster.rows, booster.settings, booster.rng

    additive, start = booster.main_effects()
    _warn_of_contradictions(booster.attributes.names[contradicted(booster, additive)].tolist())
    booster = with_relevance(booster, additive, start, limits)
    if not booster.attributes.priorities.all():
        additive, start = booster.main_effects()

    chosen = shortlist(booster, additive, limits)
    finest, budget = finest_bands(booster, chosen), cell_budget(rows, limits, settings)
    found = screen(booster, start, finest.candidates(), settings.screening_shape)
    required = required_pairs(finest.attributes, limits)
    banding = merge_bands(finest, rows.weights, found, budget, required, settings)

    costs, dependence = ArcCosts.of(banding, limits), mutual_information(banding, rows.weights)
    values = arc_values(found, dependence, settings)
    parents = choose_parents(values, costs, budget, settings.orders, rng)
    arcs = [(parent, child) for child, group in enumerate(parents) for parent in group]

    def with_trees(arcs: list[Pair], counted: list[CountTerm]) -> Blend:
        candidates = banding.candidates(arcs, found.totals)
        return blend(booster, booster.run_to_best(start, booster.trees_stage(candidates)), counted)

    lone = count_terms(rows, banding, ((),) * len(chosen), additive, settings.lone_bandwidths)
    bandwidths = settings.family_bandwidths if arcs else settings.lone_bandwidths
    best = with_trees(arcs, lone + count_terms(rows, banding, parents, additive, bandwidths))
    if not best.beats(curves_alone := blend(booster, additive, lone)):
        best = curves_alone
        parents = choose_parents(dependence, costs, budget / 4, settings.orders, rng)
    tables = family_tables(best, banding, parents, booster.threads)
    effects = arc_effects(tables, banding, parents, rows.weights)
    if strong := _few_strong(effects, settings.strong_share):
        pruned = with_trees(strong, lone)
        if not best.beats(pruned, errors=1):
            best, tables = pruned, family_tables(pruned, banding, parents, booster.threads)
            effects = arc_effects(tables, banding, parents, rows.weights)
    return assemble(booster, banding, parents, best, tables, effects)


def _few_strong(effects: Mapping[Pair, float], share: float) -> list[Pair]:
    """Give the strong arcs, if they are few. The effects of the others may then be mere noise."""
    least = share * max(effects.values(), default=0)
    strong = [arc for arc, size in effects.items() if size > least]
    return strong if len(strong) <= len(effects) / 3 else []


def _warn_of_contradictions(names: list[Hashable]) -> None:
    if names:
        warn(
            f"The rows say the opposite of monotonic_cst for {listing(names)}, so the model makes "
            "little or no use of it. 1 means that the second class, classes_[1], becomes more "
            "likely as the column rises. Check the sign, or leave it out."
        )
