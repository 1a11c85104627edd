"""Show how the time and memory of a fit grow with rows, columns and states.

    python benchmarks/scaling.py

Memory is the most that the fit allocates at once, beyond the table itself.
"""

import tracemalloc
from collections.abc import Callable

import numpy as np
from common import gaussian_table, hardware, print_table, seconds, split, tree_table

from pgm_tan import (
    AODE,
    CITAN,
    AUCSuperParent,
    Discretizer,
    NaiveBayes,
    NetworkEnsemble,
    SuperParent,
)

SHAPES = {
    "10,000 x 10 x 4 states": (10_000, 10, 4),
    "10x rows": (100_000, 10, 4),
    "10x columns": (10_000, 100, 4),
    "10x states": (10_000, 10, 40),
}
LEARNERS = [
    NaiveBayes(),
    CITAN(),
    CITAN(parameters="discriminative"),
    SuperParent(),
    AUCSuperParent(),
    AODE(),
    NetworkEnsemble(),
]


def cost(fit: Callable, *table: object) -> str:
    tracemalloc.start()
    fit(*table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds(lambda: fit(*table), repeats=3):.3f} s, {peak / 1e6:.0f} MB"


def main() -> None:
    print(hardware())
    tables = [split(tree_table(*shape)) for shape in SHAPES.values()]
    for learner in LEARNERS:
        learner.fit(*tables[0])  # so that compiling is not measured
    rows = ([f"`{model!r}`", *(cost(model.fit, *table) for table in tables)] for model in LEARNERS)
    print_table(["Fit", *SHAPES], rows)

    floats = split(gaussian_table(1_000_000, 1, 2))
    Discretizer().fit(np.array([[0.1], [0.2]]), [0, 1])
    wide = split(tree_table(100_000, 200))
    print_table(
        ["Work", "Cost"],
        [
            [
                "MDL on 100,000 distinct floats",
                cost(Discretizer().fit, *(p[:100_000] for p in floats)),
            ],
            ["MDL on 1,000,000 distinct floats", cost(Discretizer().fit, *floats)],
            [
                "`AUCSuperParent.fit`, 100,000 rows of 200 columns",
                cost(AUCSuperParent().fit, *wide),
            ],
        ],
    )


if __name__ == "__main__":
    main()
