"""A card as a network: a condition is a cut, and a rule of two columns is an arc."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from pgm_tan._data.schema.schema import Schema, with_bands
from pgm_tan._data.schema.variables import MISSING_LABEL, OTHER_LABEL, Variable, binned, unused
from pgm_tan._learning.boosting.assembly import arc_effects, assemble
from pgm_tan._learning.boosting.attributes import Limits, read_attributes
from pgm_tan._learning.boosting.bags import Booster
from pgm_tan._learning.boosting.bands import Banding
from pgm_tan._learning.boosting.dependence import Facts, Misfit, PairShares, group_bands
from pgm_tan._learning.boosting.graph import after, arc_costs, cell_budget, search_rounds
from pgm_tan._learning.parameters.population import Terms
from pgm_tan._learning.structure.arc_rules import ArcRules
from pgm_tan._learning.training.sample import DistinctRows
from pgm_tan._network.inference.chordal import ChordalNetwork, Parents, families_of
from pgm_tan._network.inference.dag import Dag
from pgm_tan._network.inference.factors import Factor, count_cells, normalise_onto, triangulate
from pgm_tan._network.inference.posteriors import posteriors
from pgm_tan._network.model.card import COMPARISONS, Card, Condition, Rule
from pgm_tan._network.model.model import LabelledNetwork
from pgm_tan._support.types import Floats, Ints

_CELLS, _MOST_CELLS = 40_000, 2_000_000  # for the population, and for given rules
_GROUPS = (7, 3, 1)  # of an attribute's states that its bands keep apart, as the cells allow
_MOST_BINS = 12  # of a number, beside those that the rules make
_UNLIKELY = -20.0  # the log factor on a state that no training row had


def card_schema(schema: Schema, rules: Sequence[Rule]) -> Schema:
    """Keep the attributes that rules test, or else the first, with the states that they need."""
    conditions = [condition for rule in rules for condition in rule.conditions]
    tests = [[c for c in conditions if c.name == node.name] for node in schema.nodes]
    nodes = [_node(node, own) for node, own in zip(schema.nodes, tests, strict=True) if own]
    return schema.with_nodes(nodes or [_node(schema.nodes[0], [])])


def card_network(
    card: Card, schema: Schema, rows: DistinctRows, rng: np.random.Generator
) -> LabelledNetwork:
    """Fit a population around a card's terms, given rows in the states of `card_schema`."""
    booster = Booster(rows, read_attributes(schema), rng)
    banding, parents = _graph(card, booster)
    families = families_of(parents)
    firsts = [np.unique(m, return_index=True)[1] for m in banding.maps]
    tables = [np.zeros((2, *banding.n_bands[list(family)])) for family in families]
    for nodes, by_band in (_term(card, k, firsts) for k in card.combinations):
        home = next(k for k, family in enumerate(families) if set(nodes) <= set(family))
        tables[home][1] += Factor(nodes, by_band).spread_over(families[home])
    every = [slice(None)] * len(card.nodes)
    alone = (_term(card, k, every) for k in range(len(card.rules)) if k not in card.combinations)
    main_effects = [(nodes, np.array([0 * own, own])) for nodes, own in alone]
    bias = np.array([0, card.scale.log_odds(card.base)]) + np.log(rows.scales)
    effects = arc_effects([t - t.mean(axis=0) for t in tables], banding, parents, rows.weights)
    found = assemble(booster, banding, parents, Terms(bias, main_effects), tables, effects)
    dag = Dag.of(_without_empty_states(found.network, rows))
    return LabelledNetwork(with_bands(schema, found.bands), dag, found.effects, card)


def _node(variable: Variable, conditions: Sequence[Condition]) -> Variable:
    """Give a column the state "missing" and, if it has categories, one for any other value."""
    listed = [value for c in conditions if c.test not in COMPARISONS for value in c.values]
    if variable.cuts is None:
        states = list(dict.fromkeys([*variable.values, *listed]))
        unseen = frozenset(code for code in variable.unseen if variable.states[code] not in listed)
        more = unused(OTHER_LABEL, states), unused(MISSING_LABEL, states)
        return Variable(variable.name, (*states, *more), None, True, unseen, other_state=True)
    cuts, own = {c.cut for c in conditions if c.test in COMPARISONS}, variable.cuts
    if not isinstance(variable.states[0], str):  # a few whole numbers, each its own state
        own = tuple(map(float, variable.values[:-1]))
        if cuts <= set(own) and not listed:
            return Variable(variable.name, (*variable.values, MISSING_LABEL), own, True)
    step = 1 + len(own) // _MOST_BINS
    special = list(dict.fromkeys([*variable.special, *listed]))
    cuts = cuts.union(own[step - 1 :: step])
    node = binned(variable.name, sorted(cuts), True, special, variable.dated)
    # A bin that stops short of a threshold shows that by its brackets.
    labels = list(node.states)
    for cut in {c.cut for c in conditions if c.test in ("under", "at least")}:
        k = sorted(cuts).index(cut)
        labels[k : k + 2] = f"{labels[k][:-1]})", f"[{labels[k + 1][1:]}"
    return replace(node, states=tuple(labels))


def _term(card: Card, k: int, states: Sequence[Any]) -> tuple[tuple[int, ...], Floats]:
    """Make a rule's table of log odds, with an axis for some states of each of its attributes."""
    tests = card.tests[k]
    nodes = tuple(dict.fromkeys(node for node, _ in tests))
    axes = [np.max([own[states[n]] for node, own in tests if node == n], axis=0) for n in nodes]
    return nodes, card.awards[k][reduce(np.maximum.outer, axes)] * card.scale.nats


def _graph(card: Card, booster: Booster) -> tuple[Banding, Parents]:
    """Join the attributes of each rule, and spend the other cells on the population."""
    rows, settings = booster.rows, booster.settings
    joint = [card.tests[k] for k in card.combinations]
    arcs = tuple((a, b) for tests in joint for a, _ in tests for b, _ in tests if a < b)
    limits = Limits(max_cells=_CELLS, arcs=ArcRules(arcs))
    budget, nodes = cell_budget(rows, limits, settings), np.arange(rows.n_attributes)
    for n_groups in _GROUPS:
        maps = [_bands(booster, joint, node, n_groups) for node in nodes.tolist()]
        sizes = [*(int(bands.max()) + 1 for bands in maps), 1]
        if (cells := count_cells(triangulate(arcs, sizes), sizes)) <= budget / 2:
            break
    if cells > _MOST_CELLS:
        raise ValueError(
            f"The rules join their columns in tables of {cells:,} cells, past the limit of "
            f"{_MOST_CELLS:,}. Use fewer rules of several conditions, or fewer thresholds in them."
        )
    codes = [bands.astype(np.uint16)[own] for bands, own in zip(maps, rows.codes, strict=True)]
    banding = Banding(nodes, booster.attributes, maps, np.array(codes))
    proba = posteriors(card.class_scores(rows.codes)).T
    pairs = PairShares.of(banding.codes, banding.n_bands, rows.weights, proba)
    facts = Facts.of(rows, nodes, booster.attributes.n_ordered).in_bands(maps)
    unmerged = list(map(np.arange, banding.n_bands))
    misfit = Misfit.of(pairs, banding.n_ordered, unmerged, np.ones(len(nodes)), facts)
    costs = arc_costs(banding, unmerged, limits, budget, most_parents=len(nodes))
    for_terms = np.zeros((len(nodes),) * 2)
    trials = search_rounds(for_terms, misfit, costs, settings, booster.rng)
    return banding, after(trials, settings.graph_rounds).parents


def _bands(
    booster: Booster, joint: list[list[tuple[int, np.ndarray]]], node: int, most: int
) -> Ints:
    """Keep apart the states that a joint rule tells apart, and those of a few groups."""
    counts = booster.rows.counts(node)
    groups = group_bands(counts / counts.sum(), booster.attributes.n_ordered[node], most)
    # A state without rows takes no band of its own.
    groups = pd.Series(groups).where(counts > 0).ffill().bfill() * (most > 1)
    masks = [states for tests in joint for own, states in tests if own == node]
    return pd.MultiIndex.from_arrays([groups, *masks]).factorize()[0]


def _without_empty_states(network: ChordalNetwork, rows: DistinctRows) -> ChordalNetwork:
    """Make states without rows all but impossible. They are only there to be scored."""
    dag = Dag.of(network)
    empty = [Factor((n,), _UNLIKELY * (rows.counts(n) == 0)) for n in range(rows.n_attributes)]
    log_prior, tables = normalise_onto(network.parents, [*dag.factors, *empty], dag.n_states)
    return ChordalNetwork(softmax(log_prior), network.parents, tables)
