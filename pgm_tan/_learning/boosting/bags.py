"""Boosting several bags side by side, until the rows that they hold out stop gaining.

A bag is one boosted model: a main effect for each attribute, and some trees. Each bag holds out
another fold of the rows. The model is the mean of the bags.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product, repeat
from typing import ClassVar, NamedTuple

import numpy as np

from pgm_tan._learning.boosting.attributes import Attributes
from pgm_tan._learning.boosting.early_stopping import should_stop
from pgm_tan._learning.boosting.newton import (
    RowOdds,
    main_effect_step,
    monotone_step,
    tree_step,
    trend_step,
)
from pgm_tan._learning.boosting.settings import Settings, TreeShape
from pgm_tan._learning.boosting.trees import Candidates, Tree, grow, leaves_of
from pgm_tan._learning.training.sample import DistinctRows
from pgm_tan._support.kernels import thread_pool, worthwhile
from pgm_tan._support.limits import check_cells
from pgm_tan._support.messages import progress
from pgm_tan._support.types import Floats, Ints

FEW_BAGS = 2  # are enough for tests and for screening
_EXPLORATION = 0.2  # of the mean gain is added to each attribute's, since a gain can come back
_ROWS_PER_ATTRIBUTE = 4  # see `Booster.has_enough_rows`
_FEWEST_STEPS = 10  # of main effects, in a round
_MOST_HELD_SCORES = 500_000  # for each bag
_BATCHES, _TREES_PER_BATCH = (
    5,
    5,
)  # in a round with trees; the main effects' steps come between batches


@dataclass(frozen=True)
class Stage:
    """What each round of one stage does."""

    title: str
    rounds: int
    main_effect_steps: int = 0
    main_effect_rate: float = 0.0
    candidates: Candidates | None = None  # without them there are no trees
    tree_shape: TreeShape = TreeShape(0, 0)  # noqa: RUF009
    tree_rates: tuple[float, float] = (0.0, 0.0)  # in the first round, and at most

    def tree_rate(self, round_: int) -> float:
        """Rise by a fifth of the first rate in each round."""
        first, most = self.tree_rates
        return min(most, first * (1 + round_ / 5))


@dataclass(frozen=True)
class Bag:
    """One boosted model in training. Its arrays and its list change in place."""

    odds: RowOdds
    main_effects: list[Floats]  # each (scored classes, states + 1): the last is for missing values
    gains: Floats  # of the latest step of each active attribute's main effect
    trees: list[Tree]
    held: Ints  # the rows that it holds out
    held_weights: Floats

    def copy(self) -> "Bag":
        """Make a copy that can be trained apart."""
        return replace(
            self,
            odds=self.odds.copy(),
            main_effects=[main_effect.copy() for main_effect in self.main_effects],
            gains=self.gains.copy(),
            trees=list(self.trees),
        )


@dataclass(frozen=True)
class Snapshot:
    """The mean of the bags after some rounds, and how it does on held-out rows."""

    n_bags: int
    rounds: int
    main_effects: list[Floats]  # each (scored classes, states)
    trees: list[Tree]  # of all bags, so each counts for one in ``n_bags``
    held: Ints
    held_weights: Floats
    held_scores: Floats  # (classes, held rows): log probabilities, each by the row's own bag

    @classmethod
    def of(cls, bags: list[Bag], rounds: int) -> "Snapshot":
        """Average some bags."""
        by_attribute = zip(*(bag.main_effects for bag in bags), strict=True)
        return cls(
            n_bags=len(bags),
            rounds=rounds,
            main_effects=[np.mean(own, axis=0)[:, :-1] for own in by_attribute],
            trees=[tree for bag in bags for tree in bag.trees],
            held=np.concatenate([bag.held for bag in bags]),
            held_weights=np.concatenate([bag.held_weights for bag in bags]),
            held_scores=np.log(np.hstack([bag.odds.probabilities(bag.held) for bag in bags])),
        )

    def loss(self, rows: DistinctRows) -> float:
        """The summed log loss of the held-out rows."""
        own = self.held_scores[rows.labels[self.held], np.arange(len(self.held))]
        return -float((own * self.held_weights).sum())


class AdditiveFit(NamedTuple):
    """The main effects alone at their best, and bags that have had a share of those rounds."""

    best: Snapshot
    head_start: list[Bag]


@dataclass(frozen=True)
class Booster:
    """Runs stages of boosting. Each bag draws from a generator of its own, whatever the threads."""

    rows: DistinctRows
    attributes: Attributes
    rng: np.random.Generator
    threads: int = 1
    verbose: int = 0
    settings: ClassVar[Settings] = Settings()

    @cached_property
    def active(self) -> Ints:
        """The attributes that get terms."""
        return np.flatnonzero(self.attributes.has_terms & (self.rows.n_states > 1))

    @property
    def has_enough_rows(self) -> bool:
        """Whether bands and arcs, which are chosen with all labels, hardly bias held-out losses."""
        return bool(self.rows.weights.sum() >= _ROWS_PER_ATTRIBUTE * len(self.active))

    def with_attributes(self, **changes: np.ndarray) -> "Booster":
        """Replace some of what is known of the attributes."""
        return replace(self, attributes=replace(self.attributes, **changes))

    def take(self, kept: Ints) -> "Booster":
        """Select attributes by position."""
        if len(kept) == len(self.attributes.positions):
            return self
        return replace(
            self, rows=self.rows.take_attributes(kept), attributes=self.attributes.take(kept)
        )

    def new_bags(self, most_bags: int | None = None) -> list[Bag]:
        """Make bags that predict the prior."""
        rows, size = self.rows, self.rows.n_rows * self.rows.n_classes**0.5
        n_bags, n_folds = next(both for most, *both in self.settings.bags if size < most)
        folds = rows.held_out_weights(n_folds, most_bags or n_bags)
        n_scored = 1 if rows.n_classes == 2 else rows.n_classes
        n_slots = (rows.n_states + 1).sum()
        check_cells(
            len(folds) * rows.n_classes * len(rows.labels), "Boosting so many rows and classes"
        )
        check_cells(3 * len(folds) * n_scored * n_slots, "Boosting so many states and classes")

        def bag(fold: Floats) -> Bag:
            main_effects = [np.zeros((n_scored, n_states + 1)) for n_states in rows.n_states]
            # An attribute not yet tried has a gain beyond any real one.
            gains = np.full(len(self.active), rows.weights.sum())
            held = np.flatnonzero(fold)[: _MOST_HELD_SCORES // rows.n_classes]
            odds = RowOdds.of_prior(rows.log_prior(), rows.labels, rows.weights - fold)
            return Bag(odds, main_effects, gains, [], held, fold[held])

        return [bag(fold) for fold in folds]

    def fit_main_effects(self, most_bags: int | None = None) -> AdditiveFit:
        """Boost the main effects alone."""
        own, start = self.settings, self.new_bags(most_bags)
        for bag, node in product(start, self.active[self.attributes.dated[self.active]]):
            self._fit_trend(bag, node)
        steps = max(_FEWEST_STEPS, len(self.active))
        stage = Stage(
            "Columns alone",
            own.rounds,
            main_effect_steps=steps,
            main_effect_rate=own.main_effect_rate,
        )
        best = self.run_to_best(start, stage)
        stage = replace(stage, rounds=round(own.head_start * best.rounds))
        return AdditiveFit(best, self.run(start, stage))

    def trees_stage(self, candidates: Candidates) -> Stage:
        """Trees beside the main effects, which at full rate would leave the trees little."""
        own, steps = self.settings, max(_FEWEST_STEPS, len(self.active) // 4)
        return Stage(
            title="Columns together",
            rounds=own.rounds,
            main_effect_steps=steps,
            main_effect_rate=own.main_effect_rate / 2,
            candidates=candidates,
            tree_shape=own.tree_shape,
            tree_rates=own.tree_rates,
        )

    def run(self, start: list[Bag], stage: Stage) -> list[Bag]:
        """Train copies of some bags for all the rounds of a stage."""
        bags = [bag.copy() for bag in start]
        for round_ in progress(range(stage.rounds), stage.title, "round", self.verbose):
            self._train_all(bags, stage, round_)
        return bags

    def run_to_best(self, start: list[Bag], stage: Stage) -> Snapshot:
        """Train copies of some bags until `should_stop`. Give their mean at the least loss."""
        bags = [bag.copy() for bag in start]
        best = Snapshot.of(bags, 0)
        losses = [best.loss(self.rows)]
        for round_ in progress(range(stage.rounds), stage.title, "round", self.verbose):
            self._train_all(bags, stage, round_)
            latest = Snapshot.of(bags, round_ + 1)
            losses.append(latest.loss(self.rows))
            if losses[-1] < min(losses[:-1]):
                best = latest
            if should_stop(losses):
                break
        return best

    def _train_all(self, bags: list[Bag], stage: Stage, round_: int) -> None:
        """Do one round in each bag. If threads are left over, they share each bag's blocks."""
        threads = worthwhile(self.threads, 50 * self.rows.n_classes * self.rows.n_rows)
        by_block = threads >= 2 * len(bags) and len(bags[0].odds.blocks) > 1
        # A bag's own thread then only waits for its blocks, so it is not counted.
        with thread_pool(threads + len(bags) if by_block else threads) as pool_map:
            if by_block:
                bags = [replace(bag, odds=replace(bag.odds, each=pool_map)) for bag in bags]
            rngs = self.rng.spawn(len(bags))
            list(pool_map(self._train, bags, repeat(stage), repeat(round_), rngs))

    def _train(self, bag: Bag, stage: Stage, round_: int, rng: np.random.Generator) -> None:
        """Do one round in one bag."""
        n_batches = 1 if stage.candidates is None else _BATCHES
        for draws in np.array_split(rng.random(stage.main_effect_steps), n_batches):
            seeds = iter(rng.integers(2**31, size=len(draws) + _TREES_PER_BATCH).tolist())
            for draw in draws.tolist() if len(self.active) else ():
                self._step_main_effect(bag, draw, stage.main_effect_rate, next(seeds))
            if stage.candidates is not None:
                for seed in seeds:
                    self._add_tree(
                        bag, stage.candidates, stage.tree_shape, stage.tree_rate(round_), seed
                    )

    def _tree_ridge(self, sums: Floats) -> float:
        """Lower the ridge as the classes separate, since every hessian then shrinks."""
        return self.settings.ridge * float(sums[1].sum() / self._prior_hessian + 1e-3)

    @cached_property
    def _prior_hessian(self) -> float:
        shares = np.exp(self.rows.log_prior())[int(self.rows.n_classes == 2) :]
        return float(self.rows.weights.sum() * (shares * (1 - shares)).sum())

    def _fit_trend(self, bag: Bag, node: int) -> None:
        """Start time off with its linear trend, of which the month would otherwise take a part."""
        cells = [self.rows.codes[node, block.span] for block in bag.odds.blocks]
        for _ in range(0 if self.attributes.constraints[node] else 3):
            sums = bag.odds.histogram(cells, bag.main_effects[node].shape[1])
            step = trend_step(sums, self.attributes.n_ordered[node])
            bag.main_effects[node] += step
            bag.odds.add(cells, step)

    def _step_main_effect(self, bag: Bag, draw: float, rate: float, seed: int) -> None:
        """Step one attribute, chosen in proportion to its latest gain by a draw in [0, 1)."""
        gains = bag.gains
        ends = (gains + _EXPLORATION * gains.sum() / len(gains)).cumsum()
        turn = ends.searchsorted(draw * ends[-1])
        node = self.active[turn]
        main_effect, n_ordered = bag.main_effects[node], self.attributes.n_ordered[node]
        cells = [self.rows.codes[node, block.span] for block in bag.odds.blocks]
        sums = bag.odds.histogram(cells, main_effect.shape[1])
        step, gain = main_effect_step(
            sums, n_ordered, rate, self.settings.ridge, self.settings.partitions, seed
        )
        if constraint := self.attributes.constraints[node]:
            own, hessians = step[0, :n_ordered], sums[1, 0, :n_ordered]
            wanted = (hessians * own**2).sum() + 1e-30
            own[:] = monotone_step(own, main_effect[0, :n_ordered], hessians, constraint)
            gain *= min(1.0, (hessians * own**2).sum() / wanted)  # only the allowed step counts
        gains[turn] = gain + 1e-9
        main_effect += step
        bag.odds.add(cells, step)

    def _add_tree(
        self, bag: Bag, candidates: Candidates, shape: TreeShape, rate: float, seed: int
    ) -> None:
        blocks = bag.odds.blocks
        splits = grow(blocks[seed % len(blocks)], candidates, shape, seed)
        leaves = list(bag.odds.each(leaves_of, blocks, repeat(candidates), repeat(splits)))
        sums = bag.odds.histogram(leaves, 1 << len(splits))
        constraints = candidates.constraints[splits[:, 0]]
        step, gains = tree_step(sums, constraints, rate, self._tree_ridge(sums))
        bag.odds.add(leaves, step)
        bag.trees.append(Tree(splits, step, gains))
