"""Rerun the experiment of Ling and Zhang (2002), and print Tables 4 to 7 beside theirs.

    python examples/paper.py [FOLDER] [--repeats 20] [--picture paper.png]

FOLDER holds Weka's copies of the UCI tables in arff/, and text/australian.dat. Without it the
tables are fetched from OpenML.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.datasets import fetch_openml

from pgm_tan import compare, plots, read_table

LEARNERS = {"NB": "nb", "CI-TAN": "ci-tan", "SP": "sp", "AUC-SP": "auc-sp"}

# Each of the paper's tables, as a file and as a number on OpenML.
SOURCES = {
    "australian": ("text/australian.dat", 40981),
    "breast": ("arff/breast.w.arff", 15),
    "cars": ("arff/car.arff", 21),
    "dermatology": ("arff/dermatology.arff", 35),
    "ecoli": ("arff/ecoli.arff", 39),
    "hepatitis": ("arff/hepatitis.arff", 55),
    "import": ("arff/autos.arff", 9),
    "iris": ("arff/iris.arff", 61),
    "pima": ("arff/diabetes.arff", 37),
    "segment": ("arff/segment.arff", 36),
    "vehicle": ("arff/vehicle.arff", 54),
    "vote": ("arff/vote.arff", 56),
}

# The paper's Tables 4 and 6, in percent: four AUCs, then four accuracies.
PAPER_MEANS = pd.DataFrame(
    [
        [75.2, 75.2, 74.7, 76.2, 76.1, 76.7, 76.0, 76.6],
        [47.6, 43.3, 42.9, 42.2, 68.3, 73.3, 74.8, 74.6],
        [93.7, 93.4, 96.1, 97.1, 86.1, 85.4, 90.0, 90.8],
        [99.9, 99.2, 99.3, 99.6, 98.3, 97.7, 98.5, 98.2],
        [99.3, 98.9, 99.2, 99.2, 96.9, 96.1, 96.8, 96.7],
        [62.5, 62.4, 61.3, 62.5, 71.0, 70.5, 70.3, 71.0],
        [99.2, 97.8, 99.0, 99.2, 97.0, 93.6, 96.7, 96.7],
        [96.5, 97.1, 97.3, 97.9, 91.4, 91.2, 91.6, 91.3],
        [77.4, 75.8, 77.2, 76.7, 71.9, 70.5, 71.5, 71.0],
        [95.3, 97.0, 97.2, 97.0, 73.1, 82.3, 82.6, 81.9],
        [91.1, 92.4, 93.3, 93.2, 82.0, 89.3, 89.4, 90.0],
        [86.2, 86.0, 86.4, 85.4, 76.0, 78.6, 77.0, 79.9],
    ],
    index=list(SOURCES),
    columns=pd.MultiIndex.from_product([["auc", "accuracy"], LEARNERS]),
)

# The paper's Tables 5 and 7, as printed: the first learner's wins, losses and ties.
PAPER_TALLIES = {
    ("CI-TAN", "NB"): {"auc": "2-3-7", "accuracy": "5-5-2"},
    ("SP", "NB"): {"auc": "3-2-7", "accuracy": "5-1-6"},
    ("SP", "CI-TAN"): {"auc": "3-1-8", "accuracy": "6-2-4"},
    ("AUC-SP", "NB"): {"auc": "5-1-6", "accuracy": "6-1-5"},
    ("AUC-SP", "CI-TAN"): {"auc": "3-1-8", "accuracy": "9-0-3"},
    ("AUC-SP", "SP"): {"auc": "3-1-8", "accuracy": "5-2-5"},
}


def load(name: str, folder: Path | None) -> pd.DataFrame:
    """Get one table with its class last, cut down to the rows that the paper counts."""
    file, number = SOURCES[name]
    if folder is None:
        fetched = fetch_openml(data_id=number, as_frame=True)
        table = pd.concat([fetched.data, fetched.target], axis=1)
    else:
        table = read_table(folder / file)
    table = table.rename(columns={table.columns[-1]: "class"})
    if name == "australian":
        # The fifth column holds 14 categories, coded as numbers.
        return table.astype({table.columns[4]: "category"})
    if name == "pima":
        # In these five columns a zero stands for a measurement that was not taken.
        return table[(table.iloc[:, 1:6] != 0).all(axis=1)]
    return table.dropna() if name == "vote" else table


def means_beside_the_papers(result, metric: str) -> pd.DataFrame:
    summary = 100 * result.summary()
    cells = summary[metric].combine(summary[f"{metric}_se"], "{:.1f} ± {:.1f}".format)
    ours = cells.unstack().reindex(index=list(SOURCES), columns=list(LEARNERS))
    return pd.concat({"here": ours, "paper": PAPER_MEANS[metric]}, axis=1)


def tallies_beside_the_papers(result, metric: str) -> pd.DataFrame:
    tallies = result.win_loss_tie(metric)
    tests = result.significance(metric).set_index(["second", "first"])
    rows = {
        f"{pair[0]} against {pair[1]}": {
            "here": tallies.loc[pair],
            "paper": printed[metric],
            "mean lead": -100 * tests.loc[pair, "difference"],
            "Wilcoxon p": tests.loc[pair, "p_value"],
            "Holm p": tests.loc[pair, "p_holm"],
        }
        for pair, printed in PAPER_TALLIES.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").round(3)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="default: fetch from OpenML")
    parser.add_argument("--repeats", type=int, default=20, help="of 5-fold cross-validation")
    parser.add_argument("--jobs", type=int, default=-1, help="default: one a core")
    parser.add_argument("--picture", type=Path, help="where to draw the AUCs")
    options = parser.parse_args(arguments)

    tables = {name: load(name, options.folder) for name in SOURCES}
    result = compare(
        tables,
        "class",
        learners=LEARNERS,
        n_repeats=options.repeats,
        n_jobs=options.jobs,
        verbose=1,
    )
    for number, metric, title in ((4, "auc", "AUC"), (6, "accuracy", "accuracy")):
        print(f"\nTable {number}: {title} in percent, with its standard error")
        print(means_beside_the_papers(result, metric).to_string())
        print(f"\nTable {number + 1}: wins, losses and ties in {title}")
        print(tallies_beside_the_papers(result, metric).to_string())
    if options.picture:
        plots.comparison(result).figure.savefig(options.picture, dpi=110)


if __name__ == "__main__":
    main()
