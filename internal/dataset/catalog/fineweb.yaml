version: 1
description: FineWeb, English web text; Parquet, field `text`
base: hf://datasets/HuggingFaceFW/fineweb/
files:
  data: data/
  sample: sample/
