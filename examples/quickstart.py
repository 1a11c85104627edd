"""Who voted for Dole? Learn a TAN, ask pgmpy, compare learners, then boost and print a card.

    python examples/quickstart.py [--report report.html] [--picture network.png]

The data are from the 1996 American National Election Study, as statsmodels ships them.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from statsmodels.datasets import anes96

from pgm_tan import CITAN, AUCSuperParent, BoostedNetwork, Scorecard, compare, plots, report

NAMES = {
    "PID": "party",
    "selfLR": "own place",
    "ClinLR": "Clinton's place",
    "DoleLR": "Dole's place",
    "TVnews": "days of TV news",
    "educ": "education",
}


def read_voters() -> pd.DataFrame:
    voters = anes96.load_pandas().data.drop(columns=["popul", "logpopul"]).rename(columns=NAMES)
    return voters.assign(vote=voters["vote"].map({0: "Clinton", 1: "Dole"}))


def ask_pgmpy(model: CITAN) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # pgmpy warns of its own insides
        from pgmpy.inference import VariableElimination

    inference, known = VariableElimination(model.to_pgmpy()), model.evidence({"own place": 6})
    dole = inference.query(["vote"], known).get_value(vote="Dole")
    parties = inference.query(["party"], known)
    republican = sum(parties.get_value(party=state) for state in (4, 5, 6))
    print(f"Of those who call themselves conservative, {dole:.0%} vote for Dole,", end=" ")
    print(f"and {republican:.0%} lean Republican.")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--report", type=Path, default=Path("report.html"), help="the page")
    parser.add_argument("--picture", type=Path, help="a file to draw the boosted network in")
    parser.add_argument("--export", type=Path, default=Path("vote.xmlbif"), help="the TAN")
    parser.add_argument("--n-folds", type=int, default=5)
    options = parser.parse_args(arguments)

    voters = read_voters()
    X, y = voters.drop(columns="vote"), voters["vote"]
    print(f"{len(voters)} voters of 1996. Party runs from 0, strong Democrat, to 6, strong")
    print("Republican; a place from 1, left, to 7, right. The first run also compiles.")

    print("\n1. Two TANs. Their arcs, besides those from the class:\n", flush=True)
    tan = CITAN().fit(X, y)
    for model in (AUCSuperParent().fit(X, y), tan):
        print(type(model).__name__, *(f"{a} -> {b}" for a, b in model.arcs_), sep="\n  ")

    print(f"\n2. A question to CITAN, answered by pgmpy. The network is in {options.export}.\n")
    ask_pgmpy(tan)
    tan.export(options.export)

    print(f"\n3. Beside pgmpy's learners: means and standard errors of {options.n_folds} folds.\n")
    learners = ["nb", "ci-tan", "auc-sp", "pgmpy-tan", "pgmpy-hc"]
    print(compare(voters, "vote", learners=learners, n_folds=options.n_folds, n_repeats=1))

    print("\n4. A boosted network, for accurate probabilities.", flush=True)
    report(boosted := BoostedNetwork().fit(X, y), voters, options.report, n_folds=options.n_folds)
    print(f"Open {options.report} to see how good it is, and to question it.")

    print("\n5. A model that you can add up by hand.\n")
    print(Scorecard(n_rules=6).fit(X, y).summary())
    if options.picture:
        plots.network(boosted).figure.savefig(options.picture, dpi=130, bbox_inches="tight")


if __name__ == "__main__":
    main()
