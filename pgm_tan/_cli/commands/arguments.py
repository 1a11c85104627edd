"""The single arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from pgm_tan._cli.flags import flag
from pgm_tan._learners.short_names import LEARNERS

FORMATS = "CSV or other text, ARFF, Parquet, a workbook, Stata, SPSS or SAS"
LEARNER_NAMES = f"One of {', '.join(LEARNERS)}"

Data = Annotated[Path, Argument(help=f"{FORMATS}; or a folder of Parquet files.")]
Model = Annotated[Path, Argument(help="A model that fit saved.")]
Json = Annotated[bool, flag("Print JSON.", None, "--json")]
Member = Annotated[int | None, flag("The network of an ensemble, counted from 0.", "N")]
Jobs = Annotated[int, flag("The number of cores to use (default: all).", "N")]
Seed = Annotated[int, flag("The seed of folds and of learners (default: 0).", "N")]
Scheduler = Annotated[str | None, flag("For a folder: a Dask cluster's scheduler.", "ADDRESS")]

Target = Annotated[
    str | None, flag("The class column, if it has another name now.", "COLUMN", "--target", "-t")
]
Positive = Annotated[str | None, flag("The class sought (default: 1, or the rarest).", "CLASS")]
Rows = Annotated[
    Path | None,
    flag("Write a .csv, .tsv, .xlsx, .jsonl or .parquet file.", "FILE", "--output", "-o"),
]
JsonLines = Annotated[bool, flag("Print a line of JSON per row, not CSV.", None, "--json")]
Costs = Annotated[
    Path | None, flag("Decide by costs: a row per action, a column per true class.", "FILE")
]

PAGES = (".html", ".htm")
