version: 1
description: Odinsynth, steps of rule synthesis with the sentences that each rule matches
base: hf://datasets/enoriega/odinsynth_dataset/
files:
  train.jsonl:
    odinsynth: train.tar.bz2
    specs: &specs merged_train_split_train.jsonl.gz
  validation.jsonl:
    odinsynth: val.tar.bz2
    specs: *specs
  test.jsonl:
    odinsynth: test.tar.bz2
    specs: *specs
