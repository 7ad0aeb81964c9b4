version: 1
description: What the second release added to manifests.
files:
  long: long/{a.jsonl.zst,b.jsonl.gz,c.jsonl.bz2,d.jsonl.xz,e.jsonl.lz4,g.csv.gz}
  tables: second/{quoted.csv.gz,quoted.tsv,types.parquet}
  excel: second/sep{0..1}.csv
  twice.txt: second/twice.txt.gz
  renamed.txt:
    url: small/rows0.jsonl.zst
    as: renamed.txt.zst
  pieces.txt:
    parts: small/table{0..1}.csv
    as: pieces.txt
  sampled.jsonl:
    url: small/rows1.jsonl.zst
    view: "@sample=1%,seed=3"
