version: 1
description: Files that are compressed twice.
files:
  twice.txt: second/twice.txt.gz
  long.txt: twice/long.txt.gz
  joined.txt:
    concat: [small/short.txt.xz, second/twice.txt.gz]
