version: 1
description: Criteo click logs, by day; Parquet with a label, 13 counts and 26 categories, and no text
base: hf://datasets/criteo/CriteoClickLogs/
files:
  data: data/
