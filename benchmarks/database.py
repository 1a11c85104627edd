"""Score a table inside DuckDB, beside ``predict_proba``, and check that they agree.

    python benchmarks/database.py FOLDER/telco_churn.parquet [--rows N]

The table has its class last, and its rows are drawn again and again. Both sides use every core, and
start from a table in memory. DuckDB's time includes planning the query and storing the scores.
"""

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from common import hardware, print_table, seconds

from pgm_tan import CITAN, BoostedNetwork


def forms(X: pd.DataFrame) -> dict[str, pd.DataFrame]:
    words = X.select_dtypes(exclude="number").columns
    texts = X.astype(dict.fromkeys(words, "string"))
    few = texts[: len(X) // 10]
    return {
        "text": texts,
        "categoricals and `ENUM`": X.astype(dict.fromkeys(words, "category")),
        "text, a tenth of the rows and 10% gaps": few.mask(
            np.random.default_rng(0).random(few.shape) < 0.1
        ),
    }


def lines(table: pd.DataFrame, rows: int) -> Iterator[list[str]]:
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    models = [CITAN().fit(X, y), BoostedNetwork().fit(X, y)]
    for form, frame in forms(X.sample(rows, replace=True, random_state=0)).items():
        with duckdb.connect() as database:
            database.from_df(frame.assign(position=range(len(frame)))).create("customers")
            for model in models:
                query = model.to_sql("customers")
                scores = f"SELECT position, COLUMNS('^p_'), predicted FROM ({query})"
                in_sql = seconds(
                    partial(database.execute, f"CREATE OR REPLACE TABLE t AS {scores}")
                )
                in_python = seconds(partial(model.predict_proba, frame))
                found = database.execute("SELECT COLUMNS('^p_') FROM t ORDER BY position").df()
                if not np.allclose(found, model.predict_proba(frame), rtol=0, atol=1e-9):
                    sys.exit(f"DuckDB and predict_proba disagree on {form}.")
                name = f"`{type(model).__name__}`, {len(query) / 1000:,.0f} KB"
                yield [
                    form,
                    name,
                    f"{in_sql:.2f} s",
                    f"{in_python:.3f} s",
                    f"{in_sql / in_python:.0f}x",
                ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    print(hardware(), f"; DuckDB {duckdb.__version__}", sep="")
    header = ["Columns", "Model and query", "DuckDB", "`predict_proba`", "Ratio"]
    print_table(header, lines(pd.read_parquet(options.table), options.rows))


if __name__ == "__main__":
    main()
