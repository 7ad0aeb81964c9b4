version: 1
description: FineWeb 2, web text in other languages; Parquet, field `text`
base: hf://datasets/HuggingFaceFW/fineweb-2/
files:
  data: data/*_????/

  # What the filters rejected lies in data/LANG_Script_removed/.
  removed: {url: data/*_removed/, unlisted: true}
