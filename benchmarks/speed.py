"""Time pgm_tan beside its peers on the same tables, and check that their answers agree.

    python benchmarks/speed.py [--data FOLDER] [--rows N] [--rscript PATH]

Each tool runs in a process of its own, one after another, so that its peak memory is its own.
Times are of the public calls, from a DataFrame in memory.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tracemalloc
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import gaussian_table, hardware, print_table, run_apart, seconds, split, tree_table

import pgm_tan

CHECKED = 200  # rows whose posteriors are compared
# bnlearn has no add-one smoothing, so it is compared with ours when that is next to nothing.
UNSMOOTHED = 1e-12


def ours(table: pd.DataFrame, learner: str = "CITAN") -> dict:
    X, y = split(table)
    model = getattr(pgm_tan, learner)()
    return {
        "fit": seconds(lambda: model.fit(X, y)),
        "predict": seconds(lambda: model.predict_proba(X)),
        "proba": model.predict_proba(X[:CHECKED])[:, 1].tolist(),
        "unsmoothed": model.set_params(alpha=UNSMOOTHED)
        .fit(X, y)
        .predict_proba(X[:CHECKED])[:, 1]
        .tolist(),
    }


def ours_as_strings(table: pd.DataFrame) -> dict:
    X, y = split(table.astype(str))
    model = pgm_tan.CITAN()
    fit = seconds(lambda: model.fit(X, y).to_pgmpy())
    return {"fit": fit, "proba": model.predict_proba(X[:CHECKED])[:, 1].tolist()}


def pgmpy_tan(table: pd.DataFrame) -> dict:
    from pgmpy.estimators import TreeSearch
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator

    table, networks = table.astype(str), []

    def learn() -> None:
        graph = TreeSearch(table, root_node="a0").estimate("tan", "y", show_progress=False)
        estimator = DiscreteBayesianEstimator(prior_type="K2")
        networks.append(DiscreteBayesianNetwork(graph.edges()).fit(table, estimator=estimator))

    fit = seconds(learn, repeats=2)
    proba = networks[0].predict_probability(split(table)[0][:CHECKED])["y_yes"]
    return {"fit": fit, "proba": proba.tolist()}


def pyagrum_tan(table: pd.DataFrame) -> dict:
    from pyagrum import getPosterior, skbn

    X, y = split(table.astype(str))
    model = skbn.createBNClassifier(learningMethod="TAN", prior="Smoothing", priorWeight=1)
    fit = seconds(lambda: model.fit(X, y), repeats=2)
    network, rows = model.bn_, X[:CHECKED].to_dict("records")
    proba = [getPosterior(network, target="y", evs=row)[{"y": "yes"}] for row in rows]
    root = next(column for column in X if len(network.parents(column)) == 1)  # its own choice
    expected = pgm_tan.CITAN(root=root).fit(X, y).predict_proba(X[:CHECKED])[:, 1]
    return {"fit": fit, "proba": proba, "expected": expected.tolist()}


def sklearn_nb(table: pd.DataFrame) -> dict:
    from sklearn.naive_bayes import CategoricalNB

    codes, y = split(table.apply(lambda column: column.cat.codes))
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
        "predict_proba with gaps": seconds(lambda: model.predict_proba(gaps), repeats=1),
        "AUCSuperParent.fit": seconds(lambda: pgm_tan.AUCSuperParent(max_arcs=1).fit(X, y), 1),
    }


TOOLS = {
    "pgm_tan": ours,
    "pgm_tan-nb": lambda table: ours(table, "NaiveBayes"),
    "pgm_tan-strings": ours_as_strings,
    "pgmpy": pgmpy_tan,
    "pyagrum": pyagrum_tan,
    "sklearn": sklearn_nb,
    "first-calls": first_calls,
}


def measure(tool: str, rows: int, **environment: str) -> dict:
    command = [sys.executable, "-W", "ignore::FutureWarning", __file__, "--tool", tool]
    return run_apart([*command, "--rows", str(rows)], **environment)


def bnlearn(rscript: str, rows: int) -> dict | None:
    probe = [rscript, "-e", "library(bnlearn)"]
    if not shutil.which(rscript) or subprocess.run(probe, capture_output=True).returncode:
        return None
    with TemporaryDirectory() as folder:
        tree_table(rows).to_csv(path := Path(folder, "table.csv"), index=False)
        return run_apart([rscript, str(Path(__file__).with_name("bnlearn.R")), str(path)])


def beside(
    title: str, call: str, mine: dict, name: str, peer: dict | None, key: str = "proba"
) -> list[str]:
    if peer is None:
        return [title, f"{mine[call]:.3f} s", f"{name}: not installed, skipped", "", "", ""]
    difference = np.abs(np.subtract(peer.get("expected", mine[key]), peer["proba"])).max()
    if difference > 1e-9:
        sys.exit(f"{name} and pgm_tan disagree by {difference:.2g} in: {title}")
    ratio, memory = peer[call] / mine[call], f"{mine['peak']:.0f} / {peer['peak']:.0f}"
    return [
        title,
        f"{mine[call]:.3f} s",
        f"{name} {peer[call]:.2f} s",
        f"{ratio:.0f}x",
        memory,
        f"{difference:.0e}",
    ]


def against_peers(rows: int, rscript: str) -> list[list[str]]:
    tan, nb = measure("pgm_tan", rows), measure("pgm_tan-nb", rows)
    in_r, sklearn = bnlearn(rscript, rows), measure("sklearn", rows)
    strings, pgmpy = measure("pgm_tan-strings", rows // 10), measure("pgmpy", rows // 10)
    pyagrum = measure("pyagrum", rows // 10) if find_spec("pyagrum") else None
    small = f"`CITAN.fit` and `to_pgmpy`, {rows // 10:,} rows as strings"
    return [
        beside(f"`CITAN.fit`, {rows:,} rows", "fit", tan, "bnlearn", in_r, "unsmoothed"),
        beside("`predict_proba` on the same", "predict", tan, "bnlearn", in_r, "unsmoothed"),
        beside(small, "fit", strings, "pgmpy", pgmpy),
        beside("The same", "fit", strings, "pyAgrum", pyagrum),
        beside(f"`NaiveBayes.fit`, {rows:,} rows", "fit", nb, "`CategoricalNB`", sklearn),
        beside("`predict_proba` on the same", "predict", nb, "`CategoricalNB`", sklearn),
    ]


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


def gaps_and_memory(rows: int) -> list[list[str]]:
    X, y = split(tree_table(rows))
    model = pgm_tan.CITAN().fit(X, y)
    holed = X.mask(np.random.default_rng(1).random(X.shape) < 0.1)
    ratio = seconds(lambda: model.predict_proba(holed)) / seconds(lambda: model.predict_proba(X))
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [
        ["`predict_proba`, a tenth of the cells missing", f"{ratio:.1f}x the complete time"],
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
    parser.add_argument("--tool", choices=TOOLS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.tool:
        print(json.dumps(TOOLS[options.tool](tree_table(options.rows))))
        return
    print(hardware())
    own = [*searches(options.data), *gaps_and_memory(options.rows)]  # this also warms the cache
    header = ["Work", "pgm_tan", "Peer", "Ratio", "Peak MB, ours / peer", "Largest difference"]
    print_table(header, against_peers(options.rows, options.rscript))
    print_table(["Work", "pgm_tan"], own)
    print_table(["First call in a process", "Compiling", "From the cache"], compiling())


if __name__ == "__main__":
    main()
