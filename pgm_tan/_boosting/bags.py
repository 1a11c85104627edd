"""Boosting several bags side by side, until the rows that they hold out stop gaining."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from pgm_tan._boosting.gradients import Fit
from pgm_tan._boosting.growing import Effort, Ground, grow, leaves_of
from pgm_tan._boosting.rows import Rows, held_out_weights
from pgm_tan._boosting.steps import curve_step, monotone_step, tree_step
from pgm_tan._boosting.task import Nodes
from pgm_tan._support.arrays import Codes, Floats, Ints
from pgm_tan._support.kernels import thread_map, worthwhile
from pgm_tan._support.limits import check_cells
from pgm_tan._support.progress import progress

_LEAST_GAIN = 2e-4  # of the loss, for each round
_MOST_HELD_SCORES = 500_000  # for each bag
_ANY_SHARE = 0.2  # of the gains, shared out among all curves, since a gain can come back


class Curves(NamedTuple):
    """The effect of each attribute alone, with a slot for its gaps after its states."""

    scores: Floats  # (scored classes, slots of all attributes)
    gains: Floats  # of each attribute's latest step
    starts: Ints  # (attributes + 1,)
    nodes: Nodes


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
        curves = self.curves._replace(
            scores=self.curves.scores.copy(), gains=self.curves.gains.copy()
        )
        return replace(self, fit=self.fit.copy(), curves=curves, trees=list(self.trees))

    def train(self, codes: Codes, plan: Plan, round_: int, rng: np.random.Generator) -> None:
        """Do one round, with the curves' steps spread among the trees."""
        for draws in np.array_split(rng.random(plan.curve_steps), max(1, plan.trees // 5)):
            seeds = iter(rng.integers(2**31, size=len(draws) + 5).tolist())
            for draw in draws.tolist():
                self._step_curve(codes, draw, plan.curve_rate, next(seeds))
            if plan.ground is not None:
                for seed in seeds:
                    self._step_tree(plan.ground, plan.effort, plan.tree_rate(round_), seed)

    def _step_curve(self, codes: Codes, draw: float, rate: float, seed: int) -> None:
        """Step one attribute, chosen in proportion to its latest gain by a draw in [0, 1)."""
        scores, gains, starts, nodes = self.curves
        ends = (gains + _ANY_SHARE * gains.sum() / len(gains)).cumsum()
        node = ends.searchsorted(draw * ends[-1])
        curve, n_ordered = scores[:, starts[node] : starts[node + 1]], nodes.n_ordered[node]
        cells = [codes[node, part.span] for part in self.fit.parts]
        sums = self.fit.gradients(cells, curve.shape[1])
        step, gain = curve_step(sums, n_ordered, rate, seed)
        if direction := nodes.directions[node]:
            own, bends = step[0, :n_ordered], sums[1, 0, :n_ordered]
            wanted = (bends * own**2).sum() + 1e-30
            own[:] = monotone_step(own, curve[0, :n_ordered], bends, direction)
            gain *= min(1.0, (bends * own**2).sum() / wanted)  # what is ruled out earns no turns
        gains[node] = gain + 1e-9
        curve += step
        self.fit.move(cells, step)

    def _step_tree(self, ground: Ground, effort: Effort, rate: float, seed: int) -> None:
        parts = self.fit.parts
        splits = grow(parts[seed % len(parts)], ground, effort, seed)
        leaves = list(self.fit.each(leaves_of, parts, repeat(ground), repeat(splits)))
        sums = self.fit.gradients(leaves, 1 << len(splits))
        step, gains = tree_step(sums, ground.directions[splits[:, 0]], rate)
        self.fit.move(leaves, step)
        self.trees.append(Tree(splits, step, gains))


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

    def loss(self, rows: Rows) -> float:
        """The summed log loss of the held rows."""
        own = self.held_scores[rows.labels[self.held], np.arange(len(self.held))]
        return -float((own * self.held_weights).sum())


def start_bags(rows: Rows, nodes: Nodes) -> list[Bag]:
    """Make bags that predict the prior."""
    folds, n_rows = held_out_weights(rows), len(rows.labels)
    check_cells(len(folds) * rows.n_classes * n_rows, "Boosting so many rows and classes")
    starts = np.cumsum([0, *(rows.n_states + 1)])
    n_scored = 1 if rows.n_classes == 2 else rows.n_classes
    check_cells(3 * len(folds) * n_scored * starts[-1], "Boosting so many states and classes")

    def bag(fold: Floats) -> Bag:
        # An attribute not yet tried has a gain beyond any real one.
        gains = np.where(rows.n_states > 1, rows.weights.sum(), 1e-9)
        curves = Curves(np.zeros((n_scored, starts[-1])), gains, starts, nodes)
        held = np.flatnonzero(fold)[: _MOST_HELD_SCORES // rows.n_classes]
        return Bag(Fit.of_prior(rows, rows.weights - fold), curves, [], held, fold[held])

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
        best = _add_up(bags, 0)
        mark, marked = best.loss(self.rows), 0
        least = mark
        for done in progress(range(1, plan.rounds + 1), plan.title, "round", self.verbose):
            self._round(bags, plan, done - 1)
            latest = _add_up(bags, done)
            if (loss := latest.loss(self.rows)) < least:
                best, least = latest, loss
            if loss < mark * (1 - _LEAST_GAIN * (done - marked)):
                mark, marked = loss, done
            if done >= 1.15 * marked + 3:
                break
        return best

    def _round(self, bags: list[Bag], plan: Plan, round_: int) -> None:
        threads = worthwhile(self.threads, 50 * self.rows.n_classes * len(self.rows.labels))
        spare = min(threads // len(bags), len(bags[0].fit.parts))

        def train(job: tuple[Bag, np.random.Generator]) -> None:
            bag, rng = job
            with ThreadPoolExecutor(max(1, spare)) as pool:
                fit = replace(bag.fit, each=pool.map) if spare > 1 else bag.fit
                replace(bag, fit=fit).train(self.rows.codes, plan, round_, rng)

        thread_map(train, zip(bags, self.rng.spawn(len(bags)), strict=True), threads)


def _add_up(bags: list[Bag], rounds: int) -> Sum:
    scores, starts = np.mean([bag.curves.scores for bag in bags], axis=0), bags[0].curves.starts
    return Sum(
        len(bags),
        rounds,
        [curve[:, :-1] for curve in np.split(scores, starts[1:-1], axis=1)],
        [tree for bag in bags for tree in bag.trees],
        np.concatenate([bag.held for bag in bags]),
        np.concatenate([bag.held_weights for bag in bags]),
        np.log(np.hstack([bag.fit.chances(bag.held) for bag in bags])),
    )
