"""Fit a boosted network and the paper's four learners to an election survey, and ask pgmpy.

    python examples/quickstart.py [--picture network.png]

The data are from the 1996 American National Election Study, as statsmodels ships them.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from statsmodels.datasets import anes96

from pgm_tan import CITAN, AUCSuperParent, BoostedNetwork, NaiveBayes, SuperParent, metrics, plots


def ask_pgmpy(model: BoostedNetwork) -> None:
    network = model.to_pgmpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # pgmpy warns of its own insides
        from pgmpy.inference import VariableElimination

    evidence = model.evidence({"vote": "Dole", "income": 20, "DoleLR": 6})
    print(f"\nOwn place from left (1) to right (7), given {evidence}:")
    print(VariableElimination(network).query(["selfLR"], evidence))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--picture", type=Path, help="a file to draw the boosted network in")
    options = parser.parse_args(arguments)

    voters: pd.DataFrame = anes96.load_pandas().data
    X, y = voters.drop(columns=["vote", "logpopul"]), voters["vote"].map({0: "Clinton", 1: "Dole"})
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

    print("Fitting. The first run also compiles, which takes up to half a minute.\n")
    print(f"{'Learner':15} {'AUC':>5} Log loss  Arcs")
    boosted = BoostedNetwork()
    for model in (boosted, NaiveBayes(), CITAN(), SuperParent(), AUCSuperParent()):
        proba = model.fit(X_train, y_train).predict_proba(X_test)
        auc, loss = metrics.auc(y_test, proba), log_loss(y_test, proba)
        print(f"{type(model).__name__:15} {auc:.3f} {loss:8.3f} {len(model.arcs_):5}")

    ask_pgmpy(boosted)
    if options.picture:
        plots.network(boosted).figure.savefig(options.picture, dpi=130, bbox_inches="tight")


if __name__ == "__main__":
    main()
