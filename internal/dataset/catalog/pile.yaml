version: 1
description: The Pile and ten of its subsets (needs --mirror); JSON Lines, field `text`
hint: >
  the-eye.eu no longer serves the Pile; to read a copy, pass
  --mirror https://the-eye.eu/=URL (for enron_emails, --mirror https://www.cs.cmu.edu/~enron/=URL),
  or use pile_uncopyrighted
base: https://the-eye.eu/public/AI/
files:
  all/train/{n=00..29}.jsonl: pile/train/{n}.jsonl.zst
  all/validation.jsonl: pile/val.jsonl.zst
  all/test.jsonl: pile/test.jsonl.zst

  europarl/train.jsonl: pile_preliminary_components/EuroParliamentProceedings_1996_2011.jsonl.zst
  free_law/train.jsonl: pile_preliminary_components/FreeLaw_Opinions.jsonl.zst
  nih_exporter/train.jsonl: pile_preliminary_components/NIH_ExPORTER_awarded_grant_text.jsonl.zst
  pubmed/train.jsonl: pile_preliminary_components/PUBMED_title_abstracts_2019_baseline.jsonl.zst
  ubuntu_irc/train.jsonl: pile_preliminary_components/ubuntu_irc_until_2020_9_1.jsonl.zst

  enron_emails/train.jsonl:
    records: &enron https://www.cs.cmu.edu/~enron/enron_mail_20150507.tar.gz
    meta: {file: path}
    meta_format: python
  hacker_news/train.jsonl:
    records: &hacker_news pile_preliminary_components/hn.tar.gz
    meta: {id: stem}
    meta_format: python
  pubmed_central/train.jsonl:
    records: &pubmed_central pile_preliminary_components/PMC_extracts.tar.gz
    meta: {id: stem}
    meta_format: python
  uspto/train.jsonl:
    concat_members: &uspto pile_preliminary_components/pile_uspto.tar
  github/train.jsonl:
    concat_members: &github pile_preliminary_components/github.tar

  # Unlisted, so that a walk of the dataset meets each record once.
  enron_emails/files: {url: *enron, unlisted: true}
  hacker_news/files: {url: *hacker_news, unlisted: true}
  pubmed_central/files: {url: *pubmed_central, unlisted: true}
  uspto/files: {url: *uspto, unlisted: true}
  github/files: {url: *github, unlisted: true}
