version: 1
description: The Pile without its copyrighted subsets, from the Hugging Face Hub; JSON Lines, field `text`
base: hf://datasets/monology/pile-uncopyrighted/
files:
  all/train/{n=00..29}.jsonl: &shard train/{n}.jsonl.zst
  all/validation.jsonl: val.jsonl.zst
  all/test.jsonl: test.jsonl.zst

  # A subset's shard is that shard, filtered.
  arxiv/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: ArXiv}
  dm_mathematics/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: DM Mathematics}
  enron_emails/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: Enron Emails}
  europarl/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: EuroParl}
  free_law/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: FreeLaw}
  github/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: Github}
  gutenberg/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: Gutenberg (PG-19)}
  hacker_news/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: HackerNews}
  nih_exporter/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: NIH ExPorter}
  philpapers/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: PhilPapers}
  pile_cc/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: Pile-CC}
  pubmed/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: PubMed Abstracts}
  pubmed_central/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: PubMed Central}
  stack_exchange/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: StackExchange}
  ubuntu_irc/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: Ubuntu IRC}
  uspto/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: USPTO Backgrounds}
  wikipedia/train/{n=00..29}.jsonl: {filter: *shard, field: meta.pile_set_name, equals: Wikipedia (en)}
