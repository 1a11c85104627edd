"""The stages of learning a boosted network, each of which has a file.

1. `bags`: boost the main effects, a curve for each attribute.
2. `selection`: by the tests in `relevance`, choose the attributes that get terms and arcs.
3. `interactions`: screen for attributes that act together.
4. `bands`: merge each attribute's states into the few that joint tables need.
5. `graph`: choose a chordal graph within the cells, by `annealing` and by `dependence`.
6. `bags` again: boost the curves along with `trees` that keep to the graph.
7. `blending`: add terms from counts, and keep the trees only if they beat the curves alone. If a
   few arcs stand out, boost again on those alone.
8. `refining`: if all that was done on a sample drawn under Dask, boost on with every row.
9. `assembly`: sum it all to `Terms`, and fit the population around them.
"""

from collections.abc import Hashable, Mapping

import numpy as np

from pgm_tan._boosting.assembly import (
    BandedNetwork,
    arc_effects,
    assemble,
    curve_terms,
    family_tables,
    trees_by_family,
)
from pgm_tan._boosting.bags import Booster
from pgm_tan._boosting.bands import Banding, finest_bands
from pgm_tan._boosting.blending import Blend, CountTerm, blend, count_terms
from pgm_tan._boosting.constraints import Limits, without_periodic_parts
from pgm_tan._boosting.graph import GraphSearch, arc_values
from pgm_tan._boosting.interactions import screen, with_table_gains
from pgm_tan._boosting.refining import AllRows, refine, with_attributes
from pgm_tan._boosting.relevance import contradicted
from pgm_tan._boosting.selection import best_columns, shortlist, with_relevance
from pgm_tan._inference.chordal import families_of
from pgm_tan._support.messages import listing, warn

Pair = tuple[int, int]


def learn_boosted(
    booster: Booster, limits: Limits, all_rows: AllRows | None = None
) -> BandedNetwork:
    """Learn one network whose log odds are a boosted sum of small tables.

    If the booster's rows are a sample, ``all_rows`` goes over those of the whole table.
    """
    booster = booster.take(without_periodic_parts(booster.attributes, limits))
    booster = booster.take(best_columns(booster, limits))
    rows, settings = booster.rows, booster.settings

    additive, head_start = booster.main_effects()
    _warn_of_contradictions(booster.attributes.names[contradicted(booster, additive)].tolist())
    booster = with_relevance(booster, additive, head_start, limits)
    if not booster.attributes.priorities.all():
        additive, head_start = booster.main_effects()

    # From here on, parents and arcs number the attributes by their place in the shortlist.
    finest = finest_bands(booster, shortlist(booster, additive, limits))
    screened = screen(booster, head_start, finest.candidates(), settings.screening_shape)
    screened = with_table_gains(screened, booster, additive, finest.candidates())
    search = GraphSearch.of(booster, additive, finest, screened, limits)
    banding, parents = search.best(arc_values(screened, settings))
    arcs = [(parent, child) for child, group in enumerate(parents) for parent in group]

    def with_trees(arcs: list[Pair], counted: list[CountTerm]) -> Blend:
        stage = booster.trees_stage(banding.candidates(arcs, screened.totals))
        return blend(booster, booster.run_to_best(head_start, stage), counted)

    def lone_counts(banding: Banding) -> list[CountTerm]:
        bandwidths = settings.lone_bandwidths if enough_rows else ()
        return count_terms(rows, banding, ((),) * len(parents), additive, bandwidths)

    enough_rows = rows.weights.sum() >= settings.rows_per_attribute * len(booster.active)
    lone, bandwidths = lone_counts(banding), settings.family_bandwidths if arcs else ()
    best = curves_alone = blend(booster, additive, lone)
    if enough_rows:
        best = with_trees(arcs, lone + count_terms(rows, banding, parents, additive, bandwidths))
    if not best.beats(curves_alone):  # then the graph serves the population alone
        banding, parents = search.best(np.zeros(screened.pairs.shape), settings.describing_share)
        best = blend(booster, additive, lone_counts(banding))
    tables = family_tables(best, banding, parents, booster.threads)
    effects = arc_effects(tables, banding, parents, rows.weights)
    if strong := _few_strong(effects, settings.strong_share):
        pruned = with_trees(strong, lone)
        if not best.beats(pruned, errors=1):
            best, tables = pruned, family_tables(pruned, banding, parents, booster.threads)
            effects = arc_effects(tables, banding, parents, rows.weights)
    curves = curve_terms(best)
    if all_rows:
        all_rows = with_attributes(all_rows, booster.attributes.positions)
        trees = trees_by_family(best, parents)
        curves, tables = refine(
            booster, all_rows, banding, families_of(parents), trees, curves, tables
        )
        effects = arc_effects(tables, banding, parents, rows.weights)
    return assemble(booster, banding, parents, curves, tables, effects, all_rows)


def _few_strong(effects: Mapping[Pair, float], share: float) -> list[Pair]:
    """Give the strong arcs, if they are few and do most. The others may then be mere noise."""
    least = share * max(effects.values(), default=0)
    strong = [arc for arc, size in effects.items() if size > least]
    weak = sum(size**2 for size in effects.values() if size <= least)
    outweigh = sum(effects[arc] ** 2 for arc in strong) > 4 * weak
    return strong if len(strong) <= len(effects) / 3 and outweigh else []


def _warn_of_contradictions(names: list[Hashable]) -> None:
    if names:
        warn(
            f"The rows say the opposite of monotonic_cst for {listing(names)}, so the model makes "
            "little or no use of it. 1 means that the second class, classes_[1], becomes more "
            "likely as the column rises. Check the sign, or leave it out."
        )
