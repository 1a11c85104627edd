"""`surface.txt` pins what is public. Each break with the last release needs an upgrade step."""

import dataclasses
import functools
import inspect
import re
from functools import cached_property
from pathlib import Path

import typer
from support import messy_table

import pgm_tan
from pgm_tan._cli.commands import app
from pgm_tan._evaluation.record import Check, Evaluation
from pgm_tan._evaluation.resampling import Bootstrap
from pgm_tan._evaluation.results import Comparison
from pgm_tan._evaluation.structures import StructureComparison
from pgm_tan._formats.safe_names import OriginalNames
from pgm_tan.decisions._marketing import ProfitCurve
from pgm_tan.metrics._auc import AUCInterval, AUCTest, PairsGame

RELEASED = Path(__file__).with_name("released.txt")
CHANGELOG = Path(__file__).parents[2] / "CHANGELOG.md"
RESULTS = [
    Comparison,
    StructureComparison,
    OriginalNames,
    ProfitCurve,
    PairsGame,
    AUCInterval,
    AUCTest,
    Evaluation,
    Check,
]


def ours(kind):
    """The public methods that this package, not scikit-learn, gives a class."""
    methods = inspect.getmembers(kind, inspect.isfunction)
    return {n: f for n, f in methods if n[0] != "_" and f.__module__.startswith("pgm_tan")}


def properties(kind):
    """The names of the public properties that this package gives a class."""
    bases = (vars(base) for base in kind.mro() if base.__module__.startswith("pgm_tan"))
    found = {n for own in bases for n in own if isinstance(own[n], property | cached_property)}
    return sorted(name for name in found if name[0] != "_")


def callables():
    for name in pgm_tan.__all__:
        item = getattr(pgm_tan, name)
        if inspect.ismodule(item):
            yield from ((f"{name}.{inner}", getattr(item, inner)) for inner in item.__all__)
        else:
            yield name, item
        if inspect.isclass(item):
            yield from ((f"{name}.{inner}", method) for inner, method in ours(item).items())
    for kind in (Comparison, Evaluation, Bootstrap):
        yield from ((f"{kind.__name__}.{inner}", method) for inner, method in ours(kind).items())


@functools.cache
def surface():
    return list(entries())


def entries():
    for name, function in callables():
        parameters = inspect.signature(function).parameters.values()
        bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
        yield f"{name}{inspect.Signature(bare)}"
        if inspect.isclass(function):
            X, y = messy_table(rows=40)
            is_search = function is pgm_tan.ClassifierSearch
            fitted = vars(function("buys").fit(X.join(y)) if is_search else function().fit(X, y))
            yield f"{name}: {' '.join(sorted(key for key in fitted if key.endswith('_')))}"
    for kind in RESULTS:
        fields = getattr(kind, "_fields", None) or [f.name for f in dataclasses.fields(kind)]
        yield f"{kind.__name__}: {' '.join(name for name in fields if name[0] != '_')}"
    classes = [kind for _, kind in callables() if inspect.isclass(kind)]
    for kind in [*classes, *RESULTS, Bootstrap]:
        yield from (f"{kind.__name__}.{name}" for name in properties(kind))
    for name, command in typer.main.get_command(app).commands.items():
        flags = ["/".join([*p.opts, *p.secondary_opts]) for p in command.params]
        yield f"pgm-tan {name} {' '.join(flags)}"


def test_names_signatures_and_flags():
    assert surface() == Path(__file__).with_name("surface.txt").read_text().splitlines()


def read(lines):
    """Each entry's title, what goes by position, and everything else."""
    for line in lines:
        title, rest = re.fullmatch(r"(pgm-tan [\w-]+|[\w.]+:?)(.*)", line).groups()
        if rest.startswith("("):
            ordered, _, named = rest[1:-1].partition("*, ")
            yield title, (ordered.rstrip(", "), set(re.split(r", (?=[a-z_*])", named)) - {""})
        else:
            yield title, ("", set(rest.split()))


def breaks(released, current):
    """List what is gone or has another default, as the names that the changelog has to give."""
    now = dict(read(current))
    for title, (ordered, named) in read(released):
        owner = title.rstrip(":").split(".")[-1].split()[-1]
        if title not in now:
            yield (owner,)
            continue
        added = now[title][0].removeprefix(ordered).split(", ")[1:]
        if not now[title][0].startswith(ordered) or not all("=" in each for each in added):
            yield (owner,)
        yield from ((owner, re.split("[=/]", each)[0]) for each in named - now[title][1])


def test_every_break_has_an_upgrade_step():
    steps = CHANGELOG.read_text().splitlines()
    for names in breaks(RELEASED.read_text().splitlines(), surface()):
        assert any(all(name in step for name in names) for step in steps), names


def test_what_counts_as_a_break():
    released = ["f(a, *, b=1, c=2)", "g(a)", "h(a)", "pgm-tan fit --k --alpha"]
    current = ["f(a, z=0, *, b=3, c=2, d=4)", "g(a, b)", "pgm-tan fit --alpha --new"]
    assert list(breaks(released, current)) == [("f", "b"), ("g",), ("h",), ("fit", "--k")]


def test_every_public_function_has_an_example():
    assert [name for name, function in callables() if ">>>" not in function.__doc__] == []


def test_nothing_else_looks_public():
    for module in (pgm_tan, pgm_tan.metrics, pgm_tan.decisions, pgm_tan.plots):
        assert {name for name in dir(module) if name[0] != "_"} == set(module.__all__)
