version: 1
description: Nemotron-CC, graded and rewritten web text; JSON Lines, field `text`
base: https://data.commoncrawl.org/
files:
  .:
    list: contrib/Nemotron/Nemotron-CC/data-jsonl.paths.gz
    base: https://data.commoncrawl.org/
