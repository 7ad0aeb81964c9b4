version: 1
description: FineWeb-Edu, its educational part; Parquet, field `text`
base: hf://datasets/HuggingFaceFW/fineweb-edu/
files:
  data: data/
  sample: sample/
