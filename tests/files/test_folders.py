import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pgm_tan._data.files import folders
from pgm_tan._data.files.folders import open_folder

pytest.importorskip("dask.dataframe")


@pytest.fixture
def read(tmp_path):
    """Save files by their names, and return the folder's columns as lists."""

    def read(files):
        for name, columns in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(pa.table(columns), tmp_path / name, row_group_size=2)
        return pa.Table.from_pandas(
            open_folder(tmp_path).compute(), preserve_index=False
        ).to_pydict()

    return read


def test_the_files_are_those_that_arrow_takes_in_natural_order(read):
    names = ["part-10", "part-9.parquet", "_temporary/0/part-9.parquet", "._part-0.parquet"]
    assert read({name: {"file": [name]} for name in names}) == {"file": names[1::-1]}


def test_other_files_are_left_out_aloud(read, tmp_path):
    (tmp_path / "README.txt").write_text("Loans")
    with pytest.warns(UserWarning, match="README.txt"):
        assert read({"a.parquet": {"n": [1]}}) == {"n": [1]}
    (tmp_path / "b.parquet").write_text("cut short")
    with pytest.raises(ValueError, match="Cannot read.*b.parquet"), pytest.warns(UserWarning):
        read({})


def test_folder_names_give_columns(read):
    gap = "__HIVE_DEFAULT_PARTITION__"
    names = [f"year=2024/code=007/c={gap}/0", f"year={gap}/code=a%20b/c={gap}/0"]
    found = read({name: {"n": [1]} for name in names})
    assert found == {"n": [1, 1], "year": [2024, None], "code": ["007", "a b"], "c": [None, None]}


def test_parts_get_one_schema(read):
    first = {"x": [1], "gaps": pa.nulls(1), "note": pa.nulls(1, pa.float64()), "state": ["a"]}
    second = {"x": [0.5], "gaps": [2**60 + 1], "note": ["b"], "new": [True]}
    assert read({"0": first, "1": second | {"state": pa.array(["c"]).dictionary_encode()}}) == {
        "x": [1, 0.5],
        "gaps": [None, 2**60 + 1],
        "note": [None, "b"],
        "state": ["a", "c"],
        "new": [None, True],
    }


def test_types_that_clash_name_both_files(read):
    with pytest.raises(
        ValueError, match="'y' holds int64 in .*a.parquet, but string in .*b.parquet"
    ):
        read({"a.parquet": {"y": [0, 1]}, "b.parquet": {"y": ["0", "1"]}})


def test_a_large_file_is_several_partitions(read, tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "_PARTITION_BYTES", 1)
    assert read({"0": {"n": range(5)}}) == {"n": [0, 1, 2, 3, 4]}
    assert open_folder(tmp_path).npartitions == 3


def test_only_a_named_index_is_a_column(tmp_path):
    table = pd.DataFrame({"n": [1, 2, 3], "id": [7, 5, 9]}, [4, 0, 2])
    table.set_index("id", append=True).to_parquet(tmp_path / "0.parquet")
    assert open_folder(tmp_path).compute().to_dict("list") == table.to_dict("list")
