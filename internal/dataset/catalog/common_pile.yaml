version: 1
description: The Common Pile, openly licensed text, as Comma 0.1 was trained on it; JSON Lines, field `text`
base: hf://datasets/common-pile/comma_v0.1_training_dataset/
files:
  .: "*/"
