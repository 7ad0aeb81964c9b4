version: 1
description: OpenWebText, pages linked from Reddit; Parquet, field `text`
base: hf://datasets/Skylion007/openwebtext/
files:
  plain_text: plain_text/
