"""Finding out which attributes act together, from shallow trees that no graph confines."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from pgm_tan._boosting.bags import Bag, Plan, Trainer
from pgm_tan._boosting.bands import Banding
from pgm_tan._boosting.growing import Effort
from pgm_tan._support.arrays import Floats, Ints

_EFFORT = Effort(depth=4, rows=4096, attributes=12, cuts=6)
_SCOUTS, _ROUNDS = 2, 4


@dataclass(frozen=True)
class Findings:
    """The scouts' splits, and what they gained."""

    splits: Ints  # (splits, 2): an attribute and a mask
    own_gains: Floats  # (splits,)
    shared_gains: Floats  # (splits,): of each together with the splits above and below it
    pairs: Floats  # (attributes, attributes): the gain of two attributes together

    @cached_property
    def worth(self) -> Floats:
        """What each attribute gained together with others."""
        return self.pairs.sum(axis=1)

    def splits_of(self, node: int) -> tuple[Ints, Floats]:
        """The masks of an attribute's splits, and their shared gains."""
        own = self.splits[:, 0] == node
        return self.splits[own, 1], self.shared_gains[own]


def scout(trainer: Trainer, start: list[Bag], banding: Banding, greedy: bool = False) -> Findings:
    """Boost a few trees, and share each level's gain with the levels above it.

    A ``greedy`` scout tries every attribute, so that of two alike the better gets the gain.
    """
    n_nodes = len(banding.maps)
    ground = banding.ground(np.ones((n_nodes, n_nodes), bool), np.ones(n_nodes))
    effort = _EFFORT._replace(attributes=n_nodes) if greedy else _EFFORT
    plan = Plan("Scouting", _ROUNDS, trees=25, tree_rates=(0.3, 0.3), effort=effort, ground=ground)
    trees = [tree for bag in trainer.run(start[:_SCOUTS], plan) for tree in bag.trees]
    pairs, shared = np.zeros((n_nodes, n_nodes)), []
    for tree in trees:
        nodes, gains = tree.splits[:, 0], np.zeros(len(tree.gains))
        for above, below in combinations(range(len(nodes)), 2):
            if nodes[above] != nodes[below]:
                pairs[nodes[above], nodes[below]] += tree.gains[below] / below
                gains[[above, below]] += tree.gains[below] / below
        shared.append(gains)
    return Findings(
        np.concatenate([tree.splits for tree in trees]),
        np.concatenate([tree.gains for tree in trees]),
        np.concatenate(shared),
        pairs + pairs.T,
    )
