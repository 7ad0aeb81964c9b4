version: 1
description: StarCoder's training code, by language; gated; Parquet, field `content`
hint: accept the terms at https://huggingface.co/datasets/bigcode/starcoderdata, and set HF_TOKEN
base: hf://datasets/bigcode/starcoderdata/
files:
  .: "*/"
