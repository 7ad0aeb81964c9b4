#!/usr/bin/env python3
"""Turn a share of a corpus into a token file for nanoGPT.

    prepare.py gs://my-bucket/shards/ '@jsonl/@join,files=0of8/train.jsonl' train.bin

The file holds each document's tokens and then the end-of-text token, as 16-bit numbers.
It needs the packages dsfs, numpy and tokenizers.
"""

import argparse
import itertools
import json
import os

import numpy
from tokenizers import Tokenizer

import dsfs

# The tokenizer spreads a batch over all cores.
BATCH = 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", help="a dsfs SOURCE")
    parser.add_argument("path", help="a file of JSON Lines in it")
    parser.add_argument("output")
    parser.add_argument("--field", default="text")
    parser.add_argument("--tokenizer", default="gpt2", help="a tokenizer.json, or a name on the Hugging Face Hub")
    parser.add_argument("--end", default="<|endoftext|>", help="the token that follows each document")
    args = parser.parse_args()

    load = Tokenizer.from_file if os.path.exists(args.tokenizer) else Tokenizer.from_pretrained
    tokenizer = load(args.tokenizer)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # in a document, the end token's spelling is only text
    end = tokenizer.token_to_id(args.end)
    if end is None:
        parser.error(f"the tokenizer has no token {args.end}: name its own with --end")
    if tokenizer.get_vocab_size() > 1 << 16:
        parser.error("nanoGPT reads 16-bit tokens, and this tokenizer has too many")

    # The file gets its name only once it is whole.
    unfinished = args.output + ".part"
    documents = tokens = 0
    with dsfs.open(args.source, args.path) as lines, open(unfinished, "wb") as output:
        while texts := [json.loads(line)[args.field] for line in itertools.islice(lines, BATCH)]:
            for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=False):
                ids = numpy.array([*encoding.ids, end], dtype=numpy.uint16)
                output.write(ids.tobytes())
                tokens += len(ids)
            documents += len(texts)
    os.replace(unfinished, args.output)
    print(f"{documents} documents, {tokens} tokens")


if __name__ == "__main__":
    main()
