version: 1
description: FineMath, mathematical web text; Parquet, field `text`
base: hf://datasets/HuggingFaceTB/finemath/
files:
  finemath-3plus: finemath-3plus/
  finemath-4plus: finemath-4plus/
