version: 1
description: Dolma 1.7, web text, code, papers and books; JSON Lines, field `text`
base: hf://datasets/allenai/dolma/
files:
  .: {list: urls/v1_7.txt}
