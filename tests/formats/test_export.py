import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyagrum
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import messy_table

from pgm_tan import CITAN, NaiveBayes

AWKWARD = [
    *[
        "<=50K",
        ">=50K",
        "é",
        "e",
        "E",
        "高",
        "very low",
        "petal len",
        "a,b",
        "(-inf, 3.5]",
        "",
        " ",
    ],
    *["table", "Default", "vegetable2", "defaulted", "anode", "net", "data", "states", "variable"],
    *["probability", "property", "potential", "type", "1e5", "-1", "?", "%", "_", "<a&b>", "\n"],
    *["never", "e_2", 1, -1, 2.5],
]
names = st.sampled_from(AWKWARD) | st.text(max_size=6)
tables = st.dictionaries(
    names, st.lists(names, min_size=1, max_size=3, unique=True), min_size=2, max_size=4
)
labels = st.lists(names.map(str), min_size=2, max_size=3, unique=True)


def fitted(states, classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            name: pd.Categorical.from_codes(
                rng.permutation(12) % len(values), pd.Index(values, object)
            )
            for name, values in states.items()
        }
    )
    return CITAN().fit(X, pd.Series(classes * 6, name="net", dtype="category")[:12]), X


def read_with_pgmpy(path, target, evidence):
    from pgmpy import readwrite
    from pgmpy.inference import VariableElimination

    reader = {".bif": readwrite.BIFReader, ".net": readwrite.NETReader}
    network = reader.get(path.suffix, readwrite.XMLBIFReader)(str(path)).get_model()
    factor = VariableElimination(network).query([target], evidence)
    return dict(zip(factor.state_names[target], factor.values, strict=True))


def read_with_pyagrum(path, target, evidence):
    network = pyagrum.loadBN(str(path))
    posterior = pyagrum.getPosterior(network, target=target, evs=evidence)
    return dict(zip(network.variable(target).labels(), posterior.tolist(), strict=True))


def assert_survives(model, row, extension, read, tolerance):
    with TemporaryDirectory() as folder:
        path = Path(folder, f"model{extension}")
        original = model.export(path)
        safe = {name: identifier for identifier, name in original.variables.items()}
        evidence = {
            safe[name]: next(
                s for s, value in original.states[safe[name]].items() if value == state
            )
            for name, state in model.evidence(row).items()
        }
        found = read(path, safe[model.target_], evidence)
    back = {original.states[safe[model.target_]][state]: p for state, p in found.items()}
    assert back == pytest.approx(model.query(model.target_, row).to_dict(), abs=tolerance)


EVERY_NAME = {name: [name, *AWKWARD[: i % 3 * (i > 2)]] for i, name in enumerate(AWKWARD)}


@pytest.mark.parametrize("extension", [".bif", ".bifxml", ".net"])
@given(tables, labels)
@example(EVERY_NAME, ["<=50K", ">=50K"])
@settings(max_examples=25)
def test_any_names_reload_in_pyagrum(extension, states, classes):
    model, X = fitted(states, classes)
    assert_survives(model, X.astype(object).iloc[0, 1:], extension, read_with_pyagrum, 1e-5)


@pytest.mark.parametrize(("extension", "examples"), [(".bif", 1), (".xml", 25), (".net", 1)])
@pytest.mark.slow
def test_any_names_reload_in_pgmpy(extension, examples):
    @given(tables, labels)
    @example(EVERY_NAME, ["<=50K", ">=50K"])
    @settings(max_examples=examples)  # two of pgmpy's readers take seconds a file
    def check(states, classes):
        model, X = fitted(states, classes)
        assert_survives(model, X.astype(object).iloc[0, 1:], extension, read_with_pgmpy, 1e-12)

    check()


@given(st.lists(names, min_size=1, max_size=12, unique=True))
def test_identifiers_are_plain_and_distinct_ignoring_case(values):
    model, _ = fitted(dict.fromkeys(values, values), ["a", "b"])
    states = model.to_pgmpy(safe_names=True).states
    for group in (list(states), *states.values()):
        assert all(re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name) for name in group)
        assert len({name.lower() for name in group}) == len(group)


def test_identifiers_are_meaningful_and_good_names_stay():
    values = ["<=50K", "é", "e", "高", "very low", "-1", "10-19", "?", "(-2.5, 3]", "(3, inf)"]
    model, _ = fitted({"petal len": values, "table": ["k"]}, ["a", "b"])
    states = model.to_pgmpy(safe_names=True).states
    assert list(states) == ["net_", "petal_len", "table_"]
    assert states["petal_len"] == [
        *["le_50K", "e_2", "e", "Gao", "very_low", "minus_1", "_10_to_19", "question_mark"],
        *["gt_minus_2p5_le_3", "gt_3"],
    ]


@pytest.mark.parametrize("read", [read_with_pgmpy, read_with_pyagrum])
def test_tiny_probabilities_survive_in_a_net_file(read):
    X = pd.DataFrame({"a": list("uv"), "b": list("uv")})
    model = NaiveBayes(alpha=1e-12).fit(X, ["no", "yes"], [1, 2])
    assert_survives(model, {"a": "u", "b": "v"}, ".net", read, 1e-5)


def test_extensions(tmp_path):
    model = CITAN().fit(*messy_table())
    for name in ("m.xml", "m.XMLBIF"):
        model.export(tmp_path / name)
        assert (tmp_path / name).read_text().startswith("<?xml")
    with pytest.raises(
        ValueError, match=r"\.xmlbif, \.xml or \.bifxml.*\.bif .*\.net.*\.xlsx.*\.sql"
    ):
        model.export(tmp_path / "m.uai")
