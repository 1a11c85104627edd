"""Ask few questions well: held-out log loss against the number of columns that are known.

    python examples/next_questions.py [--table FILE --target COLUMN] [--picture FILE]

The default table is the handwritten digits of Alpaydin and Kaynak (UCI), as scikit-learn has
them. A question is the ink in one of an image's 64 pixels.
"""

import argparse
from collections.abc import Callable, Hashable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from pgm_tan import CITAN, read_table

Chooser = Callable[[dict], Hashable]  # from the answers so far to the next column


def choosers(model: CITAN) -> dict[str, Chooser]:
    ranked = list(model.feature_names_in_[np.argsort(-model.feature_importances_)])
    rng = np.random.default_rng(0)

    def most_telling(known: dict) -> Hashable:
        # A question that came back empty is still open, but there is no use in asking it again.
        worthwhile = model.next_questions(known).index
        return next(column for column in [*worthwhile, *ranked] if column not in known)

    return {
        "chosen for each row": most_telling,
        "by importance": lambda known: ranked[len(known)],
        "at random": lambda known: rng.choice([each for each in ranked if each not in known]),
    }


def interview(model: CITAN, row: dict, truth: Hashable, choose: Chooser, n_questions: int) -> list:
    """Give the log loss before any question, and after each."""
    known, chances = {}, [model.predict_one({})[truth]]
    for _ in range(n_questions):
        column = choose(known)
        known[column] = row[column]
        chances.append(model.predict_one(known)[truth])
    return list(-np.log(chances))


def main(arguments: list[str] | None = None) -> pd.DataFrame:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--table", type=Path, help="a file to use in place of the digits")
    parser.add_argument("--target", default="target", help="its class column")
    parser.add_argument("--rows", type=int, default=200, help="how many rows to hold out")
    parser.add_argument("--questions", type=int, default=10, help="the most questions to ask")
    parser.add_argument("--picture", type=Path, help="a file to draw the curves in")
    options = parser.parse_args(arguments)

    X = read_table(options.table) if options.table else load_digits(as_frame=True).frame
    y = X.pop(options.target)
    X, X_new, y, y_new = train_test_split(X, y, test_size=options.rows, stratify=y, random_state=0)
    model, n_questions = CITAN().fit(X, y), min(options.questions, X.shape[1])

    cases = list(zip(X_new.to_dict("records"), y_new, strict=True))
    losses = pd.DataFrame(
        {
            name: np.mean([interview(model, *case, choose, n_questions) for case in cases], axis=0)
            for name, choose in choosers(model).items()
        }
    ).rename_axis("questions")
    print(f"Log loss on {len(cases)} held-out rows\n{losses.round(3)}")
    if options.picture:
        ax = losses.plot(marker="o", ylabel="Log loss", ylim=0, figsize=(6.4, 3.8))
        ax.figure.savefig(options.picture, dpi=100, bbox_inches="tight")
    return losses


if __name__ == "__main__":
    main()
