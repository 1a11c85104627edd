"""Boosting several bags side by side, until the rows that they hold out stop gaining."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pgm_tan._boosting.growing import Effort, Ground, grow
from pgm_tan._boosting.rows import Rows, held_out_weights
from pgm_tan._boosting.steps import Curves, Fit, step_curves, step_tree
from pgm_tan._boosting.task import Nodes
from pgm_tan._core.arrays import Codes, Floats, Ints
from pgm_tan._support.kernels import thread_map, worthwhile
from pgm_tan._support.limits import check_cells
from pgm_tan._support.progress import progress

_LEAST_GAIN = 2e-4  # of the loss, for each round
_MOST_HELD_SCORES = 500_000  # for each bag


class Tree(NamedTuple):
    """An oblivious tree. Bit k of a leaf's number tells its side of split k."""

    splits: Ints  # (levels, 2): an attribute, and the mask of its bands on the upper side
    values: Floats  # (scored classes, leaves)
    gains: Floats  # (levels,)


@dataclass(frozen=True)
class Plan:
    """What each round of one stage does."""

    title: str
    rounds: int
    curve_steps: int = 0
    curve_rate: float = 0.0
    trees: int = 0
    tree_rates: tuple[float, float] = (0.0, 0.0)  # in the first round, and at most
    effort: Effort = Effort(0, 0, 0, 0)  # noqa: RUF009
    ground: Ground | None = None

    def tree_rate(self, round_: int) -> float:
        """Rise steadily: a noisy table stops while steps are small, and a rich one gets far."""
        first, most = self.tree_rates
        return min(most, first * (1 + round_ / 5))


@dataclass(frozen=True)
class Bag:
    """One boosted model in training. Its arrays and its list change in place."""

    fit: Fit
    curves: Curves
    trees: list[Tree]
    held: Ints  # the rows that judge it
    held_weights: Floats

    def fork(self) -> "Bag":
        """Make a copy that can be trained apart."""
        fit = self.fit._replace(chances=self.fit.chances.copy())
        curves = self.curves._replace(
            scores=self.curves.scores.copy(), gains=self.curves.gains.copy()
        )
        return replace(self, fit=fit, curves=curves, trees=list(self.trees))

    def train(self, codes: Codes, plan: Plan, round_: int, rng: np.random.Generator) -> None:
        """Do one round, with the curves' steps spread among the trees."""
        draws = np.array_split(rng.random(plan.curve_steps), max(1, plan.trees // 5))
        for part in draws:
            seed, *seeds = rng.integers(2**31, size=1 + plan.trees // len(draws)).tolist()
            step_curves(self.fit, codes, self.curves, part, plan.curve_rate, seed)
            if (ground := plan.ground) is not None:
                for seed in seeds:
                    splits = grow(self.fit, ground, plan.effort, seed)
                    rate = plan.tree_rate(round_)
                    values, gains = step_tree(
                        self.fit, ground.bands, splits, ground.directions, rate
                    )
                    self.trees.append(Tree(splits, values, gains))


@dataclass(frozen=True)
class Sum:
    """The bags at one time: their terms, and how they do on the rows that they hold out."""

    n_bags: int
    rounds: int
    curves: list[Floats]  # the bags' mean for each attribute, shape (scored classes, states)
    trees: list[Tree]  # of all bags, so each counts for one in ``n_bags``
    held: Ints
    held_weights: Floats
    held_scores: Floats  # (classes, held rows): log probabilities


def start_bags(rows: Rows, nodes: Nodes) -> list[Bag]:
    """Make bags that predict the prior."""
    folds, n_rows = held_out_weights(rows), len(rows.labels)
    check_cells(len(folds) * rows.n_classes * n_rows, "Boosting so many rows and classes")
    starts = np.cumsum([0, *(rows.n_states + 1)])
    n_scored = 1 if rows.n_classes == 2 else rows.n_classes
    check_cells(3 * len(folds) * n_scored * starts[-1], "Boosting so many states and classes")
    prior = np.exp(rows.log_prior()).astype(np.float32)

    def bag(fold: Floats) -> Bag:
        weights = (rows.weights - fold).astype(np.float32)
        fit = Fit(np.repeat(prior[:, None], n_rows, axis=1), rows.labels, weights)
        # An attribute not yet tried has a gain beyond any real one.
        gains = np.where(rows.n_states > 1, rows.weights.sum(), 1e-9)
        scores = np.zeros((n_scored, starts[-1]))
        held = np.flatnonzero(fold)[: _MOST_HELD_SCORES // rows.n_classes]
        return Bag(
            fit,
            Curves(scores, starts, nodes.n_ordered, nodes.directions, gains),
            [],
            held,
            fold[held],
        )

    return [bag(fold) for fold in folds]


@dataclass(frozen=True)
class Trainer:
    """Runs stages of boosting. Each bag draws from a generator of its own, whatever the threads."""

    rows: Rows
    rng: np.random.Generator
    threads: int
    verbose: int

    def run(self, start: list[Bag], plan: Plan) -> list[Bag]:
        """Train copies of some bags for all the rounds of a plan."""
        bags = [bag.fork() for bag in start]
        for round_ in progress(range(plan.rounds), plan.title, "round", self.verbose):
            self._round(bags, plan, round_)
        return bags

    def run_to_best(self, start: list[Bag], plan: Plan) -> Sum:
        """Train copies of some bags until their held-out loss stops falling."""
        bags = [bag.fork() for bag in start]
        best, least = _add_up(bags, 0), _loss(bags)
        mark, marked = least, 0
        for done in progress(range(1, plan.rounds + 1), plan.title, "round", self.verbose):
            self._round(bags, plan, done - 1)
            loss = _loss(bags)
            if loss < least:
                best, least = _add_up(bags, done), loss
            if loss < mark * (1 - _LEAST_GAIN * (done - marked)):
                mark, marked = loss, done
            if done >= 1.15 * marked + 3:
                break
        return best

    def _round(self, bags: list[Bag], plan: Plan, round_: int) -> None:
        jobs = zip(bags, self.rng.spawn(len(bags)), strict=True)
        work = [partial(bag.train, self.rows.codes, plan, round_, rng) for bag, rng in jobs]
        thread_map(
            lambda job: job(), work, worthwhile(self.threads, 200 * bags[0].fit.chances.size)
        )


def _loss(bags: list[Bag]) -> float:
    chances = (bag.fit.chances[bag.fit.labels[bag.held], bag.held] for bag in bags)
    return -sum(
        float((np.log(p) * bag.held_weights).sum()) for p, bag in zip(chances, bags, strict=True)
    )


def _add_up(bags: list[Bag], rounds: int) -> Sum:
    scores, starts = np.mean([bag.curves.scores for bag in bags], axis=0), bags[0].curves.starts
    return Sum(
        len(bags),
        rounds,
        [curve[:, :-1] for curve in np.split(scores, starts[1:-1], axis=1)],
        [tree for bag in bags for tree in bag.trees],
        np.concatenate([bag.held for bag in bags]),
        np.concatenate([bag.held_weights for bag in bags]),
        np.log(np.hstack([bag.fit.chances[:, bag.held] for bag in bags]), dtype=np.float64),
    )
