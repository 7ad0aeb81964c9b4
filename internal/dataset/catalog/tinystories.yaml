version: 1
description: TinyStories, short synthetic stories; Parquet, field `text`
base: hf://datasets/roneneldan/TinyStories/
files:
  data: data/
