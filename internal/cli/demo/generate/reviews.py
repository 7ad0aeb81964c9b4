"""Writes the demo's Parquet shard into the folder that it is given. Needs pyarrow."""

import pathlib
import random
import sys

import pyarrow
import pyarrow.parquet

ROWS = 1000
THINGS = ["kettle", "lamp", "tent", "atlas", "bicycle bell", "raincoat"]
VERDICTS = ["broke within a week", "is louder than it looks", "does its job", "arrived early", "is the best I have had"]

random.seed(1)
stars = [random.randint(1, len(VERDICTS)) for _ in range(ROWS)]
text = [f"The {random.choice(THINGS)} {VERDICTS[n - 1]}." for n in stars]
path = pathlib.Path(sys.argv[1], "reviews", "train.parquet")
path.parent.mkdir(exist_ok=True)
table = pyarrow.table({"id": range(1, ROWS + 1), "stars": stars, "text": text})
pyarrow.parquet.write_table(table, path, compression="zstd", store_schema=False)
