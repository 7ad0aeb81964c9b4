import pickle
from pathlib import Path

import dask.bag
import dask.dataframe
import datasets
import fsspec
import pandas
import polars
import pytest
from conftest import RECORDS

ALL = list(range(RECORDS))


def test_only_who_asks_for_a_size_waits_for_it(large_folder: Path, large: bytes) -> None:
    # The size of cut.txt cannot be had, so whatever looked for it would fail.
    fs = fsspec.filesystem("dsfs", source=str(large_folder))
    assert fs.glob("*.txt") == fs.find("") == fs.ls("/", detail=False) == ["cut.txt", "whole.txt"]
    assert fs.isfile("cut.txt") and fs.isdir("@join") and not fs.exists("other")
    assert fs.head("cut.txt", 9) == large[:9]
    assert fs.size("whole.txt") == fs.ls("")[1]["size"] == len(large)
    assert fs.cat_file("whole.txt", -9, -2) == large[-9:-2]
    with pytest.raises(OSError, match="corrupt"):
        fs.size("cut.txt")
    with pytest.raises(OSError, match="read-only"):
        fs.open("new", "wb")
    assert pickle.loads(pickle.dumps(fs)).head("whole.txt", 9) == large[:9]


def test_a_folder_that_cannot_be_listed_is_not_left_out(shards: Path) -> None:
    (shards / "more.zip").write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(OSError, match="corrupt"):
        fsspec.filesystem("dsfs", source=str(shards)).glob("**/*.jsonl")


def test_pandas_and_polars(shards: Path) -> None:
    options = {"source": str(shards)}
    frame = pandas.read_json("dsfs://@join/train.jsonl", lines=True, storage_options=options)
    assert list(frame["id"]) == ALL
    frame.to_parquet(shards / "table.parquet")
    options["memory"] = "256MiB"  # another process, which lists the folder again
    assert list(pandas.read_parquet("dsfs://table.parquet", storage_options=options)["id"]) == ALL
    fs = fsspec.filesystem("dsfs", **options)
    for read, path in [
        (polars.read_ndjson, "@join/train.jsonl"),
        (polars.read_csv, "@join/@csv=id,text/train.csv"),
        (polars.read_parquet, "table.parquet"),
    ]:
        with fs.open(path) as file:
            assert list(read(file)["id"]) == ALL


def test_dask(shards: Path) -> None:
    options = {"source": str(shards)}
    assert list(dask.dataframe.read_json("dsfs://*.jsonl", storage_options=options)["id"].compute()) == ALL
    frame = dask.dataframe.read_csv("dsfs://@csv=id,text/*.csv", blocksize=2000, storage_options=options)
    assert list(frame["id"].compute()) == ALL
    lines = dask.bag.read_text("dsfs://*.jsonl", blocksize=5000, storage_options=options)
    assert lines.count().compute(scheduler="processes", num_workers=1) == RECORDS


@pytest.mark.parametrize("streaming", [True, False])
def test_hugging_face_datasets(shards: Path, tmp_path: Path, streaming: bool) -> None:
    rows = datasets.load_dataset(
        "json",
        data_files="dsfs://*.jsonl",
        storage_options={"dsfs": {"source": str(shards)}},
        split="train",
        streaming=streaming,
        cache_dir=str(tmp_path / "datasets"),
    )
    assert [row["id"] for row in rows] == ALL
