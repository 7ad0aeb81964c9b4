version: 1
description: C5, cleaned Common Crawl text in clustered shards; JSON Lines, field `text`
hint: the C5 bucket may be private; to read a copy, pass --mirror gs://meliad2_us2/=URL
base: gs://meliad2_us2/EasyLM/
files:
  # The objects are zstd, although their names do not say so.
  en/shard_{shard=0..63}/subshard_{sub=0..63}.jsonl: cluster/c5_train/shard_{shard}/subshard_{sub}/text.jsonl
  other/shard_{shard=0..1023}.jsonl: v1/c5_train/shard_{shard}.jsonl
