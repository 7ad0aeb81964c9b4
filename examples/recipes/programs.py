"""Ordinary ways to read a dataset. None of them knows about dsfs.

`python programs.py NAME PATH` runs one and prints a digest of its result.
"""

import hashlib
import sys


def lightgbm(path, **options):
    import lightgbm as lgb

    params = {"verbose": -1, "deterministic": True, "num_threads": 2, "force_row_wise": True, **options}
    data = lgb.Dataset(path, params=params).construct()
    # LightGBM finds PATH.weight and PATH.query by itself, and is silent if it does not.
    weights, groups = data.get_weight(), data.get_group()
    if weights is None and groups is None:
        raise SystemExit(f"LightGBM found no side file of {path}")
    params["objective"] = "binary" if groups is None else "lambdarank"
    side = weights if groups is None else groups
    return data.num_data(), [side.tolist(), lgb.train(params, data, num_boost_round=10).model_to_string()]


def lightgbm_two_round(path):
    return lightgbm(path, two_round=True)


def lightgbm_csv(path):
    import lightgbm as lgb

    params = {"verbose": -1, "deterministic": True, "num_threads": 2, "force_row_wise": True, "header": True}
    data = lgb.Dataset(path, params={**params, "label_column": "name:label"}).construct()
    return data.num_data(), lgb.train({**params, "objective": "binary"}, data, num_boost_round=10).model_to_string()


def sentencepiece(path):
    import io

    import sentencepiece as spm

    model = io.BytesIO()
    spm.SentencePieceTrainer.train(input=path, model_writer=model, model_type="bpe", vocab_size=500, num_threads=1, minloglevel=2)
    tokenizer = spm.SentencePieceProcessor(model_proto=model.getvalue())
    return len(tokenizer), [(tokenizer.id_to_piece(i), tokenizer.get_score(i)) for i in range(len(tokenizer))]


def pandas_csv(path):
    import pandas

    frame = pandas.read_csv(path)
    return len(frame), frame.to_csv()


def pandas_mmap(path):
    import pandas

    frame = pandas.read_csv(path, memory_map=True)
    return len(frame), frame.to_csv()


def pandas_json(path):
    import pandas

    frame = pandas.concat(pandas.read_json(path, lines=True, chunksize=5000))
    return len(frame), frame.to_csv()


def pyarrow_csv(path):
    import pyarrow.csv

    table = pyarrow.csv.read_csv(path)
    return table.num_rows, table.to_pydict()


def pyarrow_mmap(path):
    import pyarrow.json

    table = pyarrow.json.read_json(pyarrow.memory_map(path))
    return table.num_rows, table.to_pydict()


def pyarrow_parquet(path):
    import pyarrow.parquet

    table = pyarrow.parquet.read_table(path, columns=["label"])
    return table.num_rows, table.to_pydict()


def duckdb_query(reader, path):
    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    rows = db.execute(f"SELECT * FROM {reader}(?)", [path]).fetchall()
    return len(rows), rows


def duckdb_csv(path):
    return duckdb_query("read_csv", path)


def duckdb_json(path):
    return duckdb_query("read_json", path)


def duckdb_parquet(path):
    return duckdb_query("read_parquet", path)


def datasets_json(path, streaming=False):
    import datasets

    rows = list(datasets.load_dataset("json", data_files=path, split="train", streaming=streaming))
    return len(rows), rows


def datasets_streaming(path):
    return datasets_json(path, streaming=True)


if __name__ == "__main__":
    count, result = globals()[sys.argv[1]](sys.argv[2])
    print(f"{count} items, {hashlib.sha256(repr(result).encode()).hexdigest()[:16]}")
