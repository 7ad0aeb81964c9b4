version: 1
description: OpenWebMath, mathematical web text; Parquet, field `text`
base: hf://datasets/open-web-math/open-web-math/
files:
  data: data/
