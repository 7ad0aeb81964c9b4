version: 1
description: HPLT 3.0 in English, by quality tier from 5 to 10; JSON Lines, field `text`
base: https://data.hplt-project.org/three/sorted/
files:
  eng_Latn/5_{n=1..74}.jsonl: eng_Latn/5_{n}.jsonl.zst
  eng_Latn/6_{n=1..119}.jsonl: eng_Latn/6_{n}.jsonl.zst
  eng_Latn/7_{n=1..275}.jsonl: eng_Latn/7_{n}.jsonl.zst
  eng_Latn/8_{n=1..479}.jsonl: eng_Latn/8_{n}.jsonl.zst
  eng_Latn/9_{n=1..344}.jsonl: eng_Latn/9_{n}.jsonl.zst
  eng_Latn/10_{n=1..3}.jsonl: eng_Latn/10_{n}.jsonl.zst
