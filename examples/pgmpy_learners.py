"""Compare our learners with four of pgmpy's on the 1996 American National Election Study.

    python examples/pgmpy_learners.py [--repeats 2]

All eight share one discretiser and one smoothing, so they differ in structure alone.
"""

import argparse

from statsmodels.datasets import anes96

from pgm_tan import compare, compare_structures, learn_network

OURS = ["nb", "ci-tan", "sp", "auc-sp"]
PGMPYS = ["pgmpy-tan", "pgmpy-chow-liu", "pgmpy-hc", "pgmpy-pc"]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=2, help="of 5-fold cross-validation")
    options = parser.parse_args(arguments)

    voters = anes96.load_pandas().data.drop(columns="logpopul")
    result = compare(voters, "vote", learners=OURS + PGMPYS, n_repeats=options.repeats, verbose=1)
    print(result)

    pairs = result.significance("auc")
    print("\nAUC-SuperParent against pgmpy's learners, in AUC:")
    print(pairs[pairs["first"] == "auc-sp"].round(3).to_string(index=False))

    ours = learn_network(voters, "vote", learner="ci-tan")
    theirs = learn_network(voters, "vote", learner="pgmpy-tan")
    difference = compare_structures(ours, theirs)
    print(f"\nCI-TAN and pgmpy's TAN share {len(difference.shared)} arcs.")
    print("Reversed:", difference.reversed)
    print("Only ours:", difference.only_first)
    print("Only pgmpy's:", difference.only_second)
    print("Structural Hamming distance:", difference.shd)


if __name__ == "__main__":
    main()
