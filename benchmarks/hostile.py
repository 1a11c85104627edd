"""Score BoostedNetwork beside CatBoost and LightGBM on tables that fool a learner.

    python benchmarks/hostile.py

Unless its name says otherwise, a table has 3,000 rows of 8 standard normal columns, and log odds of
x0 - x1 / 2. Each figure is the log loss of 5,000 new rows, averaged over seeds. The base rate's is
0.693. Only BoostedNetwork can be told of groups, or find them. Any weighting of the classes is
undone in the probabilities, for every learner.
"""

import argparse
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import peers
from common import print_table
from scipy.special import expit
from sklearn.metrics import log_loss

from pgm_tan import BoostedNetwork

LEARNERS = {"boosted": BoostedNetwork, "catboost": peers.NativeCatBoost, "lightgbm": peers.LightGBM}
TEST_ROWS = 5000


class Problem(NamedTuple):
    n_rows: int = 3000
    width: int = 8
    log_odds: Callable[[pd.DataFrame], Any] = lambda X: X.x0 - X.x1 / 2
    copies: tuple[int, int] = (1, 1)  # of each row, by its class
    visits: bool = False  # whether the copies differ in the last column
    told: bool = False  # of which rows belong together
    noise_states: int = 0  # of one more column


PROBLEMS = {
    "plain": Problem(),
    "every row twice": Problem(copies=(2, 2)),
    "one class four times": Problem(copies=(1, 4)),
    "600 rows": Problem(600),
    "600 customers of six rows": Problem(600, copies=(6, 6), visits=True),
    "the same, with groups": Problem(600, copies=(6, 6), visits=True, told=True),
    "100 columns, the sign of the first two's product": Problem(
        3000, 100, lambda X: 1e9 * X.x0 * X.x1
    ),
    "100 columns, that of the last two's": Problem(3000, 100, lambda X: 1e9 * X.x98 * X.x99),
    "100 weak columns": Problem(3000, 100, lambda X: X.sum(axis=1) / 10),
    "200 rows of 500 columns": Problem(200, 500),
    "40 rows": Problem(40),
    "a noise column of 50 states": Problem(noise_states=50),
    "nothing but noise": Problem(300, log_odds=lambda X: 0 * X.x0),
}


def score(learner: str, problem: Problem, seed: int) -> float:
    rng, n_rows = np.random.default_rng(seed), TEST_ROWS + problem.n_rows
    X = pd.DataFrame(rng.normal(size=(n_rows, problem.width))).add_prefix("x")
    y = (rng.random(n_rows) < expit(np.asarray(problem.log_odds(X)))).astype(int)
    if problem.noise_states:
        X["noise"] = [f"s{state}" for state in rng.integers(problem.noise_states, size=n_rows)]
    rows = np.arange(TEST_ROWS, n_rows).repeat(np.take(problem.copies, y[TEST_ROWS:]))
    train = X.iloc[rows].reset_index(drop=True)
    if problem.visits:
        train.iloc[:, -1] = rng.normal(size=len(rows))
    groups = {"groups": rows} if problem.told and learner == "boosted" else {}
    odds = LEARNERS[learner]().fit(train, y[rows], **groups).predict_proba(X[:TEST_ROWS])
    odds = odds / problem.copies
    return log_loss(y[:TEST_ROWS], odds / odds.sum(axis=1, keepdims=True))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--learner", action="append", choices=LEARNERS, help="default: all")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    learners, seeds = options.learner or list(LEARNERS), range(options.seeds)

    def means(problem: Problem) -> list[str]:
        return [f"{np.mean([score(name, problem, s) for s in seeds]):.3f}" for name in learners]

    warnings.simplefilter("ignore", UserWarning)
    print_table(["Table", *learners], ([name, *means(each)] for name, each in PROBLEMS.items()))


if __name__ == "__main__":
    main()
