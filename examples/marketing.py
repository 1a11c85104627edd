"""Decide whom to canvass for a gift, when both the visit and the gift differ by person.

    python examples/marketing.py [--pictures FOLDER]

The people are those of the 1996 American National Election Study, and the customers are those
who voted for Dole. The sums of money are made up.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from statsmodels.datasets import anes96

from pgm_tan import AUCSuperParent, NaiveBayes, decisions, metrics, plots

KNOWN_BEFOREHAND = ["age", "educ", "income", "popul", "TVnews", "selfLR", "ClinLR", "DoleLR"]


def held_out_probabilities(model, X: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    proba = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    return pd.DataFrame(proba, X.index, np.unique(y))


def draw(y: pd.Series, models: dict, gift: pd.Series, visit: pd.Series, folder: Path) -> None:
    ranking, (left, right) = plt.subplots(1, 2, figsize=(9.6, 4), layout="constrained")
    plots.roc(y, models, positive="supporter", ax=left)
    plots.reliability(y, models, positive="supporter", ax=right)
    ranking.savefig(folder / "roc-reliability.png", dpi=100)

    campaign, (left, right) = plt.subplots(1, 2, figsize=(9.6, 4), layout="constrained")
    chance = models["AUC-SuperParent"]["supporter"]
    orders = {"by probability": chance, "by expected profit": chance * gift - visit}
    plots.gains(y, orders, positive="supporter", ax=left)
    plots.profit(y, orders, revenue=gift, cost=visit, positive="supporter", ax=right)
    campaign.savefig(folder / "gains-profit.png", dpi=100)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pictures", type=Path, help="a folder to draw the curves in")
    options = parser.parse_args(arguments)

    people = anes96.load_pandas().data
    X, y = people[KNOWN_BEFOREHAND], people["vote"].map({1: "supporter", 0: "other"})
    proba = held_out_probabilities(AUCSuperParent(), X, y)
    print(f"Held-out AUC: {metrics.auc(y, proba):.3f}\n")
    print(decisions.gains(y, proba, positive="supporter").round(2).to_string(index=False))

    # Gifts grow with the income bracket, and a visit outside the towns takes longer.
    gift = 3 * people["income"]
    visit = people["popul"].lt(10).map({True: 30, False: 10})
    costs = {
        "visit": {"supporter": visit - gift, "other": visit},
        "skip": {"supporter": 0, "other": 0},
    }
    top = decisions.top_rows(proba, 0.2, positive="supporter")
    plans = {
        "everyone": np.full(len(y), "visit"),
        "the top 20%": np.where(np.isin(range(len(y)), top), "visit", "skip"),
        "likely supporters": np.where(proba["supporter"] > 0.5, "visit", "skip"),
        "least expected cost": decisions.decide(proba, costs),
    }
    print(f"\n{'Plan':20} Visits  Profit")
    for name, actions in plans.items():
        profit = -decisions.realised_cost(y, actions, costs) * len(y)
        print(f"{name:20} {(actions == 'visit').sum():6} {profit:7.0f}")

    if options.pictures:
        naive = held_out_probabilities(NaiveBayes(), X, y)
        draw(y, {"AUC-SuperParent": proba, "naive Bayes": naive}, gift, visit, options.pictures)


if __name__ == "__main__":
    main()
