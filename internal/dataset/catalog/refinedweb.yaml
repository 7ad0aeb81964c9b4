version: 1
description: Falcon RefinedWeb, filtered web text; Parquet, field `content`
base: hf://datasets/tiiuae/falcon-refinedweb/
files:
  data: data/
