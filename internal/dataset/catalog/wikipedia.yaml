version: 1
description: Wikipedia of November 2023, by language; Parquet, field `text`
base: hf://datasets/wikimedia/wikipedia/
files:
  .: 20231101.*/
