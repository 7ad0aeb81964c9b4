version: 1
description: peS2o, open-access papers; JSON Lines, field `text`
base: hf://datasets/allenai/peS2o/
files:
  data/v2: data/v2/
