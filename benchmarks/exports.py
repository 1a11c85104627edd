"""Time the export of a network of half a million cells.

    python benchmarks/exports.py [--read]

The peers are pgmpy's writers, which are given the network. With --read, pgmpy also reads each file.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from common import hardware, print_table, seconds, split, tree_table
from pgmpy import readwrite

from pgm_tan import KDB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--read", action="store_true", help="takes a minute")
    options = parser.parse_args()
    model = KDB(k=3).fit(*split(tree_table(50_000, columns=65, states=8)))
    network, lines = model.to_pgmpy(safe_names=True), []
    print(hardware(), f"{sum(cpd.values.size for cpd in network.cpds):,} cells", sep="\n")
    with TemporaryDirectory() as folder:
        for kind in ("XMLBIF", "BIF"):
            path = Path(folder, f"network.{kind.lower()}")
            writer, reader = (getattr(readwrite, kind + role) for role in ("Writer", "Reader"))
            ours = seconds(partial(model.export, path), repeats=3)
            theirs = seconds(lambda writer=writer: str(writer(network.copy())), repeats=1)
            lines.append([kind, f"{ours:.2f} s", f"{theirs:.1f} s", f"{theirs / ours:.1f}"])
            if options.read:
                time = seconds(lambda read=reader, path=path: read(path).get_model(), repeats=1)
                print(f"pgmpy reads {kind} in {time:.1f} s")
    print_table(["Format", "`export`", "pgmpy's writer", "Times as fast"], lines)


if __name__ == "__main__":
    main()
