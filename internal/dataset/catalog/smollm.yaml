version: 1
description: The SmolLM corpus, synthetic and educational text; Parquet, field `text`
base: hf://datasets/HuggingFaceTB/smollm-corpus/
files:
  cosmopedia-v2: cosmopedia-v2/
  fineweb-edu-dedup: fineweb-edu-dedup/
