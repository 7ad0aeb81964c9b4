import subprocess
import sys
from pathlib import Path

import numpy
from conftest import RECORDS
from tokenizers import ByteLevelBPETokenizer

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_nanogpt_recipe_keeps_every_text_of_its_share(shards: Path, tmp_path: Path) -> None:
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(["record 1234"], special_tokens=["<|endoftext|>"], show_progress=False)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    texts = []
    for share in ("0of2", "1of2"):
        arguments = [shards, f"@jsonl/@join,files={share}/train.jsonl", "train.bin", "--tokenizer=tokenizer.json"]
        subprocess.run([sys.executable, EXAMPLES / "nanogpt/prepare.py", *arguments], cwd=tmp_path, check=True)
        tokens = numpy.fromfile(tmp_path / "train.bin", dtype=numpy.uint16)
        texts += tokenizer.decode(tokens.tolist(), skip_special_tokens=False).split("<|endoftext|>")[:-1]
    assert sorted(texts) == sorted(f"record {n}" for n in range(RECORDS))


def test_the_dask_recipe(shards: Path) -> None:
    command = [sys.executable, EXAMPLES / "dask/count_words.py", shards, "--workers=2"]
    assert subprocess.check_output(command, text=True, timeout=300) == f"{RECORDS} lines, {5 * RECORDS} words\n"
