"""The size of a report, and how long a click on its network takes.

    python benchmarks/report.py FOLDER/telco_churn.parquet

The table has its class last. It needs the extra ``test``, and chromium on PATH.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from common import hardware, print_table
from playwright.sync_api import sync_playwright

import pgm_tan
from pgm_tan._estimators.registry import make_learner

# Observe each card in turn and withdraw it again, since inference is slowest with little observed.
# A click ends once the next frame is drawn.
CLICKS = """async () => {
    const times = [];
    for (const card of document.querySelectorAll(".grid .card")) {
        const button = card.querySelector("button:enabled");
        for (let turn = 0; button && turn < 2; turn++) {
            const start = performance.now();
            button.click();
            await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
            times.push(performance.now() - start);
        }
    }
    return times;
}"""


def time_page(path: Path) -> tuple[float, list[float]]:
    """Give the milliseconds of opening a page, and of each click."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("main:not([aria-busy])")
        opening = 1000 * (time.perf_counter() - start)
        page.locator("#board").scroll_into_view_if_needed()
        return opening, page.evaluate(CLICKS)


def measure(table: Path, learner: str) -> list[str]:
    rows = pgm_tan.read_table(table)
    model = make_learner(learner).fit(rows.iloc[:, :-1], rows.iloc[:, -1])
    with tempfile.TemporaryDirectory() as folder:
        pgm_tan.report(model, rows, path := Path(folder, "report.html"))
        size, (opening, clicks) = path.stat().st_size, time_page(path)
    times = (opening, np.median(clicks), max(clicks))
    return [table.stem, f"{size / 1e6:.2f} MB", *(f"{each:.0f} ms" for each in times)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--learner", default="boosted")
    options = parser.parse_args()
    print(hardware())
    header = ["Table", "File", "Opening", "Median click", "Slowest click"]
    print_table(header, (measure(table, options.learner) for table in options.tables))
