version: 1
description: RedPajama 1T, web text, code, papers and Wikipedia; JSON Lines, field `text`
hint: the list still names book/, which its host has not served since 2024
base: https://data.together.xyz/redpajama-data-1T/v1.0.0/
files:
  .: {list: urls.txt}
