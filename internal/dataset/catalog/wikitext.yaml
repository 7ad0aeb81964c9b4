version: 1
description: WikiText-103, raw; Parquet, field `text`
base: hf://datasets/Salesforce/wikitext/
files:
  wikitext-103-raw-v1: wikitext-103-raw-v1/
