version: 1
description: Common Crawl, the text of each crawl; WET, field `text`
hint: https://commoncrawl.org/get-started lists the crawls
base: https://data.commoncrawl.org/
files:
  CC-MAIN-2013-{week=20,48}: {list: "crawl-data/CC-MAIN-2013-{week}/wet.paths.gz", base: ./}
  CC-MAIN-2014-{week=10,15,23,35,41,42,49,52}: {list: "crawl-data/CC-MAIN-2014-{week}/wet.paths.gz", base: ./}
  CC-MAIN-2015-{week=06,11,14,18,22,27,32,35,40,48}: {list: "crawl-data/CC-MAIN-2015-{week}/wet.paths.gz", base: ./}
  CC-MAIN-2016-{week=07,18,22,26,30,36,40,44,50}: {list: "crawl-data/CC-MAIN-2016-{week}/wet.paths.gz", base: ./}
  CC-MAIN-2017-{week=04,09,13,17,22,26,30,34,39,43,47,51}: {list: "crawl-data/CC-MAIN-2017-{week}/wet.paths.gz", base: ./}
  CC-MAIN-2018-{week=05,09,13,17,22,26,30,34,39,43,47,51}: {list: "crawl-data/CC-MAIN-2018-{week}/wet.paths.gz", base: ./}
  CC-MAIN-2019-{week=04,09,13,18,22,26,30,35,39,43,47,51}: {list: "crawl-data/CC-MAIN-2019-{week}/wet.paths.gz", base: ./}
  CC-MAIN-2020-{week=05,10,16,24,29,34,40,45,50}: {list: "crawl-data/CC-MAIN-2020-{week}/wet.paths.gz", base: ./}
  CC-MAIN-2021-{week=04,10,17,21,25,31,39,43,49}: {list: "crawl-data/CC-MAIN-2021-{week}/wet.paths.gz", base: ./}
  CC-MAIN-2022-{week=05,21,27,33,40,49}: {list: "crawl-data/CC-MAIN-2022-{week}/wet.paths.gz", base: ./}
  CC-MAIN-2023-{week=06,14,23,40,50}: {list: "crawl-data/CC-MAIN-2023-{week}/wet.paths.gz", base: ./}
  CC-MAIN-2024-{week=10,18,22,26,30,33,38,42,46,51}: {list: "crawl-data/CC-MAIN-2024-{week}/wet.paths.gz", base: ./}
  CC-MAIN-2025-{week=05,08,13,18,21,26,30,33,38,43,47,51}: {list: "crawl-data/CC-MAIN-2025-{week}/wet.paths.gz", base: ./}

  # Later crawls can be opened by name.
  CC-MAIN-{year=2026..2035}-{week=01..53}: {list: "crawl-data/CC-MAIN-{year}-{week}/wet.paths.gz", base: ./, unlisted: true}
