"""The search against a twin that recounts, in exact fractions, for every held-out row."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from support import random_sample

from pgm_tan._learning.structure.arc_rules import ArcRules
from pgm_tan._learning.structure.greedy import climb, every_arc, superparent_arcs
from pgm_tan._learning.structure.holdout import cross_validated, leave_one_out
from pgm_tan._learning.structure.scores import SCORES

FREE = ArcRules()


class Twin:
    def __init__(self, sample, scoring, splits=None):
        self.sample, self.scoring, self.terms = sample, scoring, {}
        self.weights = np.ones(sample.n_rows) if sample.weights is None else sample.weights
        rows = np.arange(sample.n_rows)
        if splits is None:
            self.cases = [(r, self.weights - (rows == r) * min(self.weights[r], 1)) for r in rows]
        else:
            self.cases = [(r, self.weights * np.isin(rows, a)) for a, b in splits for r in b]

    def term(self, case, c, parent, child):
        if (key := (case, c, parent, child)) not in self.terms:
            (row, weights), codes, states = (
                self.cases[case],
                self.sample.codes,
                self.sample.n_states,
            )
            alike = (self.sample.labels == c) & (codes[child] != states[child])
            if parent is not None and codes[parent, row] != states[parent]:
                alike &= codes[parent] == codes[parent, row]
            same = Fraction(weights[alike & (codes[child] == codes[child, row])].sum())
            share = (same + 1) / (Fraction(weights[alike].sum()) + int(states[child]))
            self.terms[key] = 1 if codes[child, row] == states[child] else share
        return self.terms[key]

    def posterior(self, case, parents):
        joint = [
            (Fraction(self.cases[case][1][self.sample.labels == c].sum()) + 1)
            * math.prod(self.term(case, c, parent, child) for child, parent in parents.items())
            for c in range(self.sample.n_classes)
        ]
        return [p / sum(joint) for p in joint]

    def score(self, parents):
        proba = np.array([self.posterior(case, parents) for case in range(len(self.cases))])
        rows = [row for row, _ in self.cases]
        y, w = self.sample.labels[rows], self.weights[rows]
        if self.scoring == "accuracy":
            return np.average(proba.argmax(axis=1) == y, weights=w)
        if self.scoring == "log_loss":
            return np.average(np.log(proba[np.arange(len(y)), y].astype(float)), weights=w)
        if self.scoring == "brier":
            errors = proba.astype(float) - np.eye(proba.shape[1])[y]
            return -np.average((errors**2).sum(axis=1), weights=w)
        ranks = [np.unique(column, return_inverse=True)[1] for column in proba.T]
        return np.mean(
            [
                np.average(
                    (np.sign(ranks[i][y == i, None] - ranks[i][y == j]) + 1) / 2,
                    weights=np.outer(w[y == i], w[y == j]),
                )
                for i, j in itertools.permutations(np.unique(y), 2)
            ]
        )

    def search(self, min_gain, rules, strategy):
        parents = dict.fromkeys(range(self.sample.n_attributes))

        def ancestors(node):
            return [] if node is None else [node, *ancestors(parents[node])]

        def allowed(node):
            if len(set(self.sample.codes[node]) - {self.sample.n_states[node]}) < 2:
                return []
            orphans = [j for j in parents if parents[j] is None and j not in ancestors(node)]
            return [j for j in orphans if (node, j) not in rules.forbidden]

        def with_arcs(parent, children):
            return round(self.score(parents | dict.fromkeys(children, parent)), 12)

        steps = [(-1, -1, self.score(parents))]
        for parent, child in rules.required:
            parents[child] = parent
            steps.append((parent, child, self.score(parents)))
        while candidates := [node for node in parents if allowed(node)]:
            if strategy is superparent_arcs:
                candidates = [max(candidates, key=lambda node: with_arcs(node, allowed(node)))]
            arcs = [(parent, child) for parent in candidates for child in allowed(parent)]
            parent, child = max(arcs, key=lambda arc: with_arcs(arc[0], arc[1:]))
            if with_arcs(parent, [child]) <= steps[-1][2] + min_gain + 2e-12:
                break
            parents[child] = parent
            steps.append((parent, child, self.score(parents)))
        return steps


def assert_same_search(holdout, twin, min_gain=0.0, rules=FREE, strategy=superparent_arcs):
    score = SCORES[twin.scoring](holdout.sample)
    found = list(climb(holdout, score, strategy, rules, min_gain, 1))
    expected = twin.search(min_gain, rules, strategy)
    assert [step[:2] for step in found] == [step[:2] for step in expected]
    assert [score.sign * step.score for step in found] == pytest.approx(
        [step[2] for step in expected], abs=1e-10
    )
    return len(found) - 1


@pytest.mark.parametrize("weights", [None, "whole", "real"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("scoring", SCORES)
def test_leave_one_out(scoring, classes, weights):
    samples = [random_sample(s, 40, (2, 3, 2, 3), classes, 0.1 * s, weights) for s in range(3)]
    arcs = [assert_same_search(leave_one_out(s, 1.0, 1), Twin(s, scoring)) for s in samples]
    assert sum(arcs) > 0


@pytest.mark.parametrize("scoring", SCORES)
def test_overlapping_folds(scoring):
    sample = random_sample(5, 50, (2, 3, 2, 3, 2), 3, weights="whole")
    orders = [np.random.default_rng(seed).permutation(50) for seed in range(3)]
    splits = [(order[:30], order[32:]) for order in orders]
    holdout = cross_validated(sample, splits, 1.0, 1)
    assert assert_same_search(holdout, Twin(sample, scoring, splits)) > 0


@pytest.mark.parametrize("min_gain", [-1.0, 0.02])
def test_min_gain_and_a_whole_tree(min_gain):
    sample = random_sample(1, 40, (2, 3, 2, 3, 2, 2))
    arcs = assert_same_search(leave_one_out(sample, 1.0, 1), Twin(sample, "auc"), min_gain)
    assert (arcs == 5) == (min_gain < 0)


@pytest.mark.parametrize("scoring", ["auc", "accuracy"])
def test_rounding_never_breaks_a_tie_in_symmetric_data(scoring):
    sample = random_sample(0, 81, (3, 3, 3, 3), missing=0)
    sample.codes[:] = np.array(list(itertools.product(range(3), repeat=4))).T
    sample.labels[:] = (sample.codes == 0).sum(axis=0) % 2
    assert assert_same_search(leave_one_out(sample, 1.0, 1), Twin(sample, scoring), -1.0) == 3


@pytest.mark.parametrize(("scoring", "classes"), list(zip(SCORES, [2, 3, 3, 2], strict=True)))
def test_hill_climbing_tries_every_arc(scoring, classes):
    sample = random_sample(3, 40, (2, 3, 2, 3), classes, weights="whole")
    holdout, twin = leave_one_out(sample, 1.0, 1), Twin(sample, scoring)
    assert assert_same_search(holdout, twin, strategy=every_arc) > 0


@pytest.mark.parametrize("strategy", [superparent_arcs, every_arc])
def test_rules_and_a_column_of_one_state(strategy):
    sample = random_sample(2, 40, (1, 2, 3, 2, 3, 2))
    rules = ArcRules(((4, 1), (3, 4)), frozenset({(2, 3), (3, 2), (4, 5), (5, 4)}))
    holdout, twin = leave_one_out(sample, 1.0, 1), Twin(sample, "auc")
    assert assert_same_search(holdout, twin, -1.0, rules, strategy) == 5
