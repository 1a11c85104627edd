"""The whole SELECT: steps that each add columns to a row, and never need another row."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import unused
from pgm_tan._formats.sql import card, codes
from pgm_tan._formats.sql.codes import Cell
from pgm_tan._formats.sql.dialects import DIALECTS, SQLITE, Dialect, Expressions, added, case
from pgm_tan._formats.sql.sums import LOG_OF_ZERO, Sweep
from pgm_tan._network.inference.dag import MAX_CHORDAL_CELLS
from pgm_tan._network.model.card import Card
from pgm_tan._network.model.model import LabelledNetwork
from pgm_tan._support.limits import require_choice

# A row of the user's table travels as one value, so that no name of its can clash with ours. This
# one name still could, so it is one that nobody would choose.
_ROW = "pgm_tan_7c1f09e4"
_STEP = "pgm_tan_"


def to_sql(network: LabelledNetwork, table: str | Sequence[str], dialect: str) -> str:
    """Write the SELECT that adds ``p_<class>`` and ``predicted`` to a table's columns."""
    require_choice("dialect", dialect, tuple(DIALECTS))
    if network.card:
        return _card_query(network.card, network.schema, DIALECTS[dialect], table)
    if dialect == "sqlite":
        raise ValueError(
            "sqlite has no arrays to hold a network's tables, so it runs only a Scorecard "
            "(--learner scorecard). For this model, use the dialect duckdb or postgres."
        )
    if network.dag.chordal is None:
        raise ValueError(
            "This network's arcs are too dense for SQL: summing missing values out would take "
            "tables of over "
            f"{MAX_CHORDAL_CELLS:,} cells. Use fewer arcs or states, or score with predict_proba."
        )
    return _query(network.schema, Sweep(DIALECTS[dialect], network.dag.chordal), table)


def _card_query(own: Card, schema: Schema, dialect: Dialect, table: str | Sequence[str]) -> str:
    """Read the attributes, add up the points, and turn those into probabilities."""
    _require_distinct(dialect, [node.name for node in own.nodes], "The columns")
    points, scale = dialect.identifier(str(unused("points", schema.names))), own.scale
    even, nats = (
        f"CAST({dialect.literal(n)} AS {dialect.double})" for n in (scale.even, scale.nats)
    )
    log_odds = f"({points} - {even}) * {nats}"
    answers = [f"1 / (1 + EXP({sign}{log_odds}))" for sign in ("", "-")]
    first, second = map(dialect.literal, _of_one_type(schema.target.states))
    answers.append(case((f"{log_odds} > 0", second), otherwise=first))
    added = _listed(dict(zip(_answer_names(dialect, schema), answers, strict=True)))
    values, total = card.values(own, schema, dialect, _ROW), card.total(own, dialect)
    source = f"FROM {_table(table, dialect)} AS {_ROW}"
    if dialect is SQLITE:  # which holds no row as one value, and reads the first of two equal names
        read = f"(SELECT {total}\nFROM (SELECT{_listed(values)}))"
        steps = {"points": f"SELECT {read} AS {points},\n  {_ROW}.*\n{source}"}
        columns = "*"
    else:
        steps = {
            "read": f"SELECT{_listed({_ROW: _ROW, **values})}\n{source}{dialect.fence}",
            "points": f"SELECT {_ROW}, {total} AS {points}\nFROM {_STEP}read{dialect.fence}",
        }
        columns = f"{points}, {dialect.spread.format(_ROW)}"
    steps["scored"] = f"SELECT {columns},{added}\nFROM {_STEP}points"
    named = ",\n".join(f"{_STEP}{name} AS ({step})" for name, step in steps.items())
    return f"{dialect.preamble}WITH {named}\nSELECT * FROM {_STEP}scored"


def _query(schema: Schema, sweep: Sweep, table: str | Sequence[str]) -> str:
    dialect, tables = sweep.dialect, sweep.tables()
    cells, *coding = _coding_steps(dialect, schema)
    scoring = [*sweep.steps(), *_odds_steps(sweep)]
    _require_room(dialect, schema, [cells, *coding, *scoring], len(tables))
    parts = [f"SELECT{_listed({'source': _ROW, **cells})}\nFROM {_table(table, dialect)} AS {_ROW}"]
    for step in filter(None, [*coding, *scoring]):
        parts.append(f"SELECT *,{_listed(step)}\nFROM {_STEP}{len(parts)}")
        if step is scoring[0]:  # as constants, DuckDB would copy the tables for each batch of rows
            parts[-1] += f" CROSS JOIN (SELECT{_listed(tables)}) AS logarithms"
    named = [f"{_STEP}{n} AS ({part}{dialect.fence})," for n, part in enumerate(parts, 1)]
    answers = dialect.spread.format("source") + "," + _listed(_answers(dialect, schema))
    # A step of its own, so that a WHERE or an ORDER BY can follow, and sees these columns alone.
    scored = f"{_STEP}scored AS (SELECT {answers}\nFROM {_STEP}{len(parts)})"
    return "\n".join([f"{dialect.preamble}WITH", *named, scored, f"SELECT * FROM {_STEP}scored"])


def _coding_steps(dialect: Dialect, schema: Schema) -> list[Expressions]:
    """Read each cell, then find the codes of its nodes, and then those of their bands."""
    _require_distinct(dialect, schema.needed_names, "The columns")
    cells, coded = {}, {}
    for number, field in enumerate(schema.needed):
        column, value = f"{_ROW}.{dialect.identifier(str(field.name))}", f"v{number}"
        cell = Cell(dialect, column, field)
        for part, name in field.parts.items():
            if name not in schema.positions:
                continue
            code, variable = f"x{schema.positions[name]}", schema.nodes[schema.positions[name]]
            if field.date_order is not None:
                cells[value] = cell.moment
                coded[code] = codes.date_code(dialect, value, field, part, variable)
            elif variable.cuts is not None:
                cells[value], coded[code] = cell.number, codes.number_code(dialect, value, variable)
            else:
                cells[code] = codes.state_code(cell, variable)
    bands = {
        f"x{node}": dialect.pick(variable.band.groups, f"x{variable.band.fine}")
        for node, variable in enumerate(schema.nodes)
        if variable.band is not None
    }
    return [cells, coded, bands]


def _odds_steps(sweep: Sweep) -> list[Expressions]:
    """Weigh each class against the best; NULL for a row that the network rules out."""
    labels, ruled_out = range(len(sweep.network.prior)), (f"top < {LOG_OF_ZERO / 2}", "NULL")

    def odds(log: str) -> str:  # PostgreSQL makes an error of underflow
        return case(ruled_out, (f"{log} < -700", 0), otherwise=f"EXP({log})")

    return [
        {f"joint{c}": sweep.log_joint(c) for c in labels},
        {"top": f"GREATEST({', '.join(f'joint{c}' for c in labels)})"},
        {f"odds{c}": odds(f"joint{c} - top") for c in labels},
        {"total": added([f"odds{c}" for c in labels])},
    ]


def _answers(dialect: Dialect, schema: Schema) -> Expressions:
    labels = schema.target.states
    best = ((f"odds{c} = 1", dialect.literal(v)) for c, v in enumerate(_of_one_type(labels)))
    answers = [*(f"odds{c} / total" for c in range(len(labels))), case(*best)]
    return dict(zip(_answer_names(dialect, schema), answers, strict=True))


def _answer_names(dialect: Dialect, schema: Schema) -> list[str]:
    names = [*(f"p_{label}" for label in schema.target.states), "predicted"]
    names = [str(unused(name, schema.names)) for name in names]
    _require_distinct(dialect, names, "The new columns")
    return list(map(dialect.identifier, names))


def _of_one_type(labels: Sequence[Any]) -> Sequence[Any]:
    types = set(map(type, labels))
    return labels if types == {bool} or types <= {int, float} else list(map(str, labels))


def _table(table: str | Sequence[str], dialect: Dialect) -> str:
    parts = table.split(".") if isinstance(table, str) else table
    if not (
        isinstance(parts, list | tuple) and parts and all(p and isinstance(p, str) for p in parts)
    ):
        raise ValueError(
            'table must name a table or a view, as "customers", "sales.customers" and '
            f'["sales", "customers"] do, not {table!r}.'
        )
    return ".".join(map(dialect.identifier, parts))


def _require_room(
    dialect: Dialect, schema: Schema, steps: Sequence[Expressions], n_tables: int
) -> None:
    needed = 1 + n_tables + sum(map(len, steps))
    size = sum(len(e) for s in steps for e in s.values())
    if size > (dialect.most_characters or size):
        raise ValueError(
            f"This model's query would have {size:,} characters of expressions, and planning more "
            f"than {dialect.most_characters:,} could use up the memory of a {dialect.name} server. "
            "Fit on fewer columns or classes, or use duckdb."
        )
    if dialect.most_columns is not None and needed > dialect.most_columns:
        raise ValueError(
            f"A model of {len(schema.needed):,} columns and {len(schema.target.states):,} classes "
            f"needs {needed:,} columns to work in, and {dialect.name} allows "
            f"{dialect.most_columns:,}. Fit on fewer columns."
        )


def _require_distinct(dialect: Dialect, names: Iterable[Hashable], what: str) -> None:
    taken: dict[bytes, Hashable] = {}
    for name in names:
        if (key := dialect.identity(str(name))) in taken:
            raise ValueError(
                f"{what} {taken[key]!r} and {name!r} are one name to {dialect.name}. Rename one "
                "of them, and refit."
            )
        taken[key] = name


def _listed(step: Expressions) -> str:
    return ",".join(f"\n  {expression} AS {name}" for name, expression in step.items())
