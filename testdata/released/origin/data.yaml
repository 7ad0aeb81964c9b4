version: 1
files:
  long: long/{a.jsonl.zst,b.jsonl.gz,c.jsonl.bz2,d.jsonl.xz,e.jsonl.lz4}
  small: small/{short.txt.xz,rough.txt,rows0.jsonl.zst,rows1.jsonl.zst,table0.csv,table1.csv}
  box: box.tar.gz
  bag: bag.zip
  crate: long/f.tar.bz2
  derived/joined.jsonl:
    concat: small/rows{0..1}.jsonl.zst
  derived/joined.csv:
    concat: small/table{0..1}.csv
  derived/table.jsonl:
    csv: small/table0.csv
  derived/only-{kind=news,blog}.jsonl:
    filter: small/rows1.jsonl.zst
    field: meta.kind
    equals: "{kind}"
  derived/members.txt:
    concat_members: box.tar.gz
    match: "*.txt"
  derived/records.jsonl:
    records: box.tar.gz
    match: "*.txt"
    meta: {id: stem}
  derived/mixed.jsonl:
    mix:
      - url: small/rows1.jsonl.zst
        weight: 3
      - url: small/rows0.jsonl.zst
    rows: 5000
    seed: 7
  # It prints something else each time, so only the stored output can match.
  output.txt:
    command: [od, -An, -N64, -tx1, /dev/urandom]
    unlisted: true
