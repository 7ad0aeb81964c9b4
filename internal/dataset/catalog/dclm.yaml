version: 1
description: DCLM-Baseline, filtered web text; JSON Lines, field `text`
base: hf://datasets/mlfoundations/dclm-baseline-1.0/
files:
  global-shard_{n=01..10}_of_10: global-shard_{n}_of_10/
