version: 1
description: C4, cleaned Common Crawl text, from the Hugging Face Hub; JSON Lines, field `text`
base: hf://datasets/allenai/c4/
files:
  en/c4-train.{n=00000..01023}-of-01024.json: en/c4-train.{n}-of-01024.json.gz
  en/c4-validation.{n=00000..00007}-of-00008.json: en/c4-validation.{n}-of-00008.json.gz
  en.noblocklist/c4-train.{n=00000..01023}-of-01024.json: en.noblocklist/c4-train.{n}-of-01024.json.gz
  en.noblocklist/c4-validation.{n=00000..00007}-of-00008.json: en.noblocklist/c4-validation.{n}-of-00008.json.gz
  en.noclean/c4-train.{n=00000..07167}-of-07168.json: en.noclean/c4-train.{n}-of-07168.json.gz
  en.noclean/c4-validation.{n=00000..00063}-of-00064.json: en.noclean/c4-validation.{n}-of-00064.json.gz
  realnewslike/c4-train.{n=00000..00511}-of-00512.json: realnewslike/c4-train.{n}-of-00512.json.gz
  realnewslike/c4-validation.00000-of-00001.json: realnewslike/c4-validation.00000-of-00001.json.gz
  multilingual: multilingual/
