version: 1
description: FinePDFs, text from PDF files; Parquet, field `text`
base: hf://datasets/HuggingFaceFW/finepdfs/
files:
  data: data/
