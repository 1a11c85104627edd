import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import messy_table

from pgm_tan import AODE, CITAN, NaiveBayes, NetworkEnsemble


def test_reasons_by_hand():
    # Rain is 4 times as likely on a day at home, and wind 1.5 times.
    days = pd.DataFrame({"wind": [1, 1, 0, 1, 0, 0], "sky": ["rain"] * 3 + ["sun"] * 3})
    model = NaiveBayes().fit(days, ["stay"] * 3 + ["go"] * 3)
    new = pd.DataFrame({"wind": [1, 0, None, 0], "sky": ["rain", "rain", "rain", "sun"]})

    def reasons(**options):
        table = model.predict_table(new, reasons=2, **options)
        return table.filter(like="reason").fillna("").to_numpy().tolist()

    rainy = [["sky = rain", "wind = 1"], ["sky = rain", ""], ["sky = rain", ""]]
    assert reasons() == [*rainy, ["sky = sun", "wind = 0"]]
    assert reasons(positive="stay") == [*rainy, ["", ""]]


@pytest.mark.parametrize(
    "learner", [CITAN(missing="state"), NetworkEnsemble(n_members=3)], ids=repr
)
@pytest.mark.filterwarnings("ignore:.*identifier")
def test_reasons_follow_the_shapley_values(learner):
    X, y = messy_table(classes=3)
    X.insert(1, "id", [f"c{n}" for n in range(len(X))])
    values = learner.fit(X, y).explain(X, method="shapley")[list(X)]
    table = learner.predict_table(X[list(X)[::-1]], reasons=9)
    assert list(table.filter(like="reason")) == [f"reason_{n}" for n in range(1, 10)]
    for index, reasons in table.filter(like="reason").iterrows():
        own = values.loc[index].sort_values(ascending=False)
        assert [text.split()[0] for text in reasons.dropna()] == own.index[own > 1e-9].tolist()
        for text in reasons.dropna():
            assert text.endswith("is missing") == pd.isna(X.loc[index, text.split()[0]])


@pytest.mark.filterwarnings("ignore:The last row kept ties")
def test_the_call_list_is_the_same_printed_in_a_workbook_and_in_python(run, loans):
    loans = loans.rename(columns={"housing": "=housing"}).assign(phone="0123", note="=1+1")
    loans.to_csv("loans.csv", index=False)
    model = NaiveBayes().fit(loans[["age", "=housing"]], loans["class"])
    model.save("model.json")
    expected = model.predict_table(loans, top_rows=5, positive="bad", reasons=2)
    command = "predict model.json loans.csv --top-rows 5 --positive bad --reasons 2"
    printed = pd.read_csv(io.StringIO(run(command).out))
    assert list(printed)[-3:] == ["reason_1", "reason_2", "rank"]
    assert printed["reason_1"].tolist() == [f"age = {age:g}" for age in expected["age"]]
    assert printed["reason_2"].tolist() == ["'=housing = rent"] * 5
    run(f"{command} -o calls.xlsx")
    header, *rows = openpyxl.load_workbook("calls.xlsx").active.rows
    assert [cell.value for cell in header] == list(expected)
    assert "".join(cell.data_type for cell in rows[0]) == "nsssssnnsssn"
    assert [row[-2].value for row in rows] == expected["reason_2"].tolist()
    np.testing.assert_allclose([row[6].value for row in rows], expected["p_bad"])


def test_a_folder_gets_the_reasons_of_a_file(run, model, loans):
    pytest.importorskip("dask.dataframe").from_pandas(loans, 3).to_parquet(
        "parts", write_index=False
    )
    run("predict model.json parts --reasons 3 -o scored.parquet")
    found, expected = pd.read_parquet("scored.parquet"), model.predict_table(loans, reasons=3)
    pd.testing.assert_frame_equal(found.filter(like="reason"), expected.filter(like="reason"))


def test_mistakes(run, model, loans):
    assert "at least 1" in run("predict model.json loans.csv --reasons 0", 1).err
    assert "at most 100" in run("predict model.json loans.csv --reasons 1000000", 1).err
    assert (
        "Did you mean 'bad'"
        in run("predict model.json loans.csv --reasons 1 --positive bda", 1).err
    )
    AODE().fit(loans.drop(columns="class"), loans["class"]).save("aode.json")
    assert "another learner" in run("predict aode.json loans.csv --reasons 1", 1).err
