"""Time pgm_tan beside its peers on the same tables, and check that their answers agree.

    python benchmarks/speed.py [--data FOLDER] [--rows N] [--rscript PATH] [--only PART]

Each peer runs in a process of its own, one after another, so that its peak memory is its own.
Times are of the public calls, from a DataFrame in memory, of the dtypes that suit the tool best.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tracemalloc
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import pandas as pd
from common import gaussian_table, hardware, print_table, run_apart, seconds, split, tree_table

import pgm_tan

CHECKED = 200  # rows whose posteriors are compared
# bnlearn has no add-one smoothing, so it is compared with ours when that is next to nothing.
UNSMOOTHED = 1e-12


def as_integers(table: pd.DataFrame) -> pd.DataFrame:
    return table.apply(lambda column: column.cat.codes)


def ours(table: pd.DataFrame, learner: type = pgm_tan.CITAN) -> dict:
    X, y = split(table)
    found = {}
    for suffix, model in (("", learner()), (" alone", learner(n_jobs=1))):
        found["fit" + suffix] = seconds(lambda model=model: model.fit(X, y))
        found["predict" + suffix] = seconds(lambda model=model: model.predict_proba(X))
    for key, model in (("proba", learner()), ("unsmoothed", learner(alpha=UNSMOOTHED))):
        found[key] = model.fit(X, y).predict_proba(X[:CHECKED])[:, 1].tolist()
    return found


def ours_to_pgmpy(table: pd.DataFrame) -> dict:
    X, y = split(as_integers(table))
    return {
        "fit": seconds(lambda: pgm_tan.CITAN().fit(X, y).to_pgmpy()),
        "fit alone": seconds(lambda: pgm_tan.CITAN(n_jobs=1).fit(X, y).to_pgmpy()),
        "proba": pgm_tan.CITAN().fit(X, y).predict_proba(X[:CHECKED])[:, 1].tolist(),
    }


def pgmpy_tan(table: pd.DataFrame) -> dict:
    from pgmpy.estimators import TreeSearch
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator

    table, networks = as_integers(table), []

    def learn(n_jobs: int) -> None:
        search = TreeSearch(table, root_node="a0", n_jobs=n_jobs)
        graph = search.estimate("tan", "y", show_progress=False)
        estimator = DiscreteBayesianEstimator(prior_type="K2")
        networks.append(DiscreteBayesianNetwork(graph.edges()).fit(table, estimator=estimator))

    fit = min(seconds(partial(learn, n_jobs), repeats=2) for n_jobs in (1, -1))
    proba = networks[0].predict_probability(split(table)[0][:CHECKED])["y_1"]
    return {"fit": fit, "proba": proba.tolist()}


def pyagrum_tan(table: pd.DataFrame) -> dict:
    from pyagrum import getPosterior, skbn

    X, y = split(as_integers(table))
    model = skbn.createBNClassifier(learningMethod="TAN", prior="Smoothing", priorWeight=1)
    # It would also score every training row to choose a threshold, which no other tool here does.
    with mock.patch(f"{type(model).__module__}.CThreshold", return_value=0.5):
        fit = seconds(lambda: model.fit(X, y), repeats=2)
    network, rows = model.bn_, X[:CHECKED].astype(str).to_dict("records")
    proba = [getPosterior(network, target="y", evs=row)[{"y": "1"}] for row in rows]
    root = next(column for column in X if len(network.parents(column)) == 1)  # its own choice
    expected = pgm_tan.CITAN(root=root).fit(X, y).predict_proba(X[:CHECKED])[:, 1]
    return {"fit": fit, "proba": proba, "expected": expected.tolist()}


def sklearn_nb(table: pd.DataFrame) -> dict:
    from sklearn.naive_bayes import CategoricalNB

    codes, y = split(as_integers(table))
    model = CategoricalNB(class_prior=(np.bincount(y) + 1) / (len(y) + 2))
    return {
        "fit": seconds(lambda: model.fit(codes, y)),
        "predict": seconds(lambda: model.predict_proba(codes)),
        "proba": model.predict_proba(codes[:CHECKED])[:, 1].tolist(),
    }


def first_calls(table: pd.DataFrame) -> dict:
    X, y = split(table)
    model, gaps = pgm_tan.CITAN(), X.mask(np.eye(*X.shape, dtype=bool))
    return {
        "CITAN.fit": seconds(lambda: model.fit(X, y), repeats=1),
        "predict_proba": seconds(lambda: model.predict_proba(X), repeats=1),
        "predict_proba with missing values": seconds(lambda: model.predict_proba(gaps), repeats=1),
        "AUCSuperParent.fit": seconds(lambda: pgm_tan.AUCSuperParent(max_arcs=1).fit(X, y), 1),
    }


TOOLS = {
    "pgm_tan": ours,
    "pgm_tan-nb": lambda table: ours(table, pgm_tan.NaiveBayes),
    "pgm_tan-pgmpy": ours_to_pgmpy,
    "pgmpy": pgmpy_tan,
    "pyagrum": pyagrum_tan,
    "sklearn": sklearn_nb,
    "first-calls": first_calls,
}


def measure(tool: str, rows: int, states: int = 4, **environment: str) -> dict:
    command = [sys.executable, "-W", "ignore::FutureWarning", __file__, "--tool", tool]
    return run_apart([*command, "--rows", str(rows), "--states", str(states)], **environment)


def bnlearn(rscript: str, rows: int, states: int) -> dict | None:
    probe = [rscript, "-e", "library(bnlearn)"]
    if not shutil.which(rscript) or subprocess.run(probe, capture_output=True).returncode:
        return None
    with TemporaryDirectory() as folder:
        tree_table(rows, states=states).to_csv(path := Path(folder, "table.csv"), index=False)
        return run_apart([rscript, str(Path(__file__).with_name("bnlearn.R")), str(path)])


def beside(
    title: str, call: str, mine: dict, name: str, peer: dict | None, key: str = "proba"
) -> list[str]:
    line = [title, f"{mine[call]:.3f} s"]
    if peer is None:
        return [*line, f"{name}: not installed, skipped", "", "", "", ""]
    difference = np.abs(np.subtract(peer.get("expected", mine[key]), peer["proba"])).max()
    if difference > 1e-9:
        sys.exit(f"{name} and pgm_tan disagree by {difference:.2g} in: {title}")
    ratios = (f"{peer[call] / mine[own]:.0f}x" for own in (call, f"{call} alone"))
    memory = f"{mine['peak']:.0f} / {peer['peak']:.0f}"
    return [*line, f"{name} {peer[call]:.2f} s", *ratios, memory, f"{difference:.0e}"]


def against_peers(rows: int, rscript: str) -> Iterator[list[str]]:
    for states in (4, 13):
        pair = measure("pgm_tan", rows, states), "bnlearn", bnlearn(rscript, rows, states)
        yield beside(f"`CITAN.fit`, {rows:,} rows, {states} states", "fit", *pair, "unsmoothed")
        yield beside("`predict_proba` on the same", "predict", *pair, "unsmoothed")
    pair = measure("pgm_tan-nb", rows), "`CategoricalNB`", measure("sklearn", rows)
    yield beside(f"`NaiveBayes.fit`, {rows:,} rows, 4 states", "fit", *pair)
    yield beside("`predict_proba` on the same", "predict", *pair)
    rows //= 10
    mine, title = measure("pgm_tan-pgmpy", rows), f"`CITAN.fit` and `to_pgmpy`, {rows:,} rows"
    yield beside(f"{title}, 4 states", "fit", mine, "pgmpy", measure("pgmpy", rows))
    pyagrum = measure("pyagrum", rows) if find_spec("pyagrum") else None
    yield beside("The same", "fit", mine, "pyAgrum", pyagrum)


def against_sorting(rows: int) -> Iterator[list[str]]:
    """Time work on floats over sorting each column once, which any exact cut needs."""
    X, y = split(gaussian_table(rows, 20, 2))
    columns = [X[name].to_numpy().copy() for name in X]
    sorting = sum(seconds(partial(np.sort, column)) for column in columns)
    yield ["`numpy.sort` of each column", f"{sorting:.3f} s", "", ""]
    tan = pgm_tan.CITAN().fit(X, y)
    jobs = {
        "`CITAN.fit`": lambda n_jobs: pgm_tan.CITAN(n_jobs=n_jobs).fit(X, y),
        "Its `predict_proba`": lambda n_jobs: tan.set_params(n_jobs=n_jobs).predict_proba(X),
        "`AUCSuperParent.fit`": lambda n_jobs: pgm_tan.AUCSuperParent(n_jobs=n_jobs).fit(X, y),
    }
    for title, job in jobs.items():
        times = [seconds(partial(job, n_jobs)) for n_jobs in (-1, 1)]
        yield [title, f"{times[0]:.3f} s", *(f"{time / sorting:.1f}x" for time in times)]


def searches(data: Path | None) -> list[list[str]]:
    cases = [
        (
            "AUCSuperParent",
            "20,000 rows, 16 numeric columns, 26 classes",
            gaussian_table(20_000, 16, 26),
        )
    ]
    if data:
        chess = pd.read_parquet(data / "suite/kr.vs.kp.parquet").rename(columns={"class": "y"})
        adult = pgm_tan.read_table(data / "text/adult.data", names=[*map(str, range(14)), "y"])
        cases += [(name, "kr.vs.kp", chess) for name in ("SuperParent", "AUCSuperParent")]
        cases += [("AUCSuperParent", "adult, raw", adult)]
    lines = []
    for learner, title, table in cases:
        model, pair = getattr(pgm_tan, learner)(), split(table)
        time = seconds(lambda model=model, pair=pair: model.fit(*pair))
        lines.append([f"`{learner}.fit`, {title}", f"{time:.3f} s for {len(model.arcs_)} arcs"])
    return lines


def missing_and_memory(rows: int) -> list[list[str]]:
    X, y = split(tree_table(rows))
    model = pgm_tan.CITAN().fit(X, y)
    holed = X.mask(np.random.default_rng(1).random(X.shape) < 0.1)
    gaps, whole = (seconds(partial(model.predict_proba, table)) for table in (holed, X))
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [
        [
            "`predict_proba`, a tenth of the cells missing",
            f"{gaps:.3f} s, {gaps / whole:.1f}x the complete time",
        ],
        ["Memory that `CITAN.fit` allocates", f"{peak / X.size:.2f}x its codes, at a byte a cell"],
    ]


def compiling() -> list[list[str]]:
    with TemporaryDirectory() as cache:
        cold, warm = (measure("first-calls", 2000, NUMBA_CACHE_DIR=cache) for _ in range(2))
    calls = [call for call in cold if call != "peak"]
    return [[f"`{call}`", f"{cold[call]:.1f} s", f"{warm[call]:.2f} s"] for call in calls]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="holds suite/kr.vs.kp.parquet, text/adult.data")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rscript", default="Rscript", help="an R that has bnlearn")
    parser.add_argument("--only", choices=["numbers", "categories", "others"], help="one part")
    parser.add_argument("--tool", choices=TOOLS, help=argparse.SUPPRESS)
    parser.add_argument("--states", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.tool:
        print(json.dumps(TOOLS[options.tool](tree_table(options.rows, states=options.states))))
        return
    print(hardware())
    if options.only in (None, "numbers"):
        header = ["Work on 20 columns of floats", "Time", "Over the sort", "With `n_jobs=1`"]
        print_table(header, against_sorting(options.rows))
    if options.only in (None, "categories"):
        header = ["Work on 50 categorical columns", "pgm_tan", "Peer", "Faster", "With `n_jobs=1`"]
        lines = against_peers(options.rows, options.rscript)
        print_table([*header, "Peak MB, ours / peer", "Largest difference"], lines)
    if options.only in (None, "others"):
        print_table(
            ["Work", "pgm_tan"], [*searches(options.data), *missing_and_memory(options.rows)]
        )
        print_table(["First call in a process", "Compiling", "From the cache"], compiling())


if __name__ == "__main__":
    main()
