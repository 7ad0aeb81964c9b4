#!/usr/bin/env python3
"""Check that LightGBM, pandas, pyarrow, DuckDB and Hugging Face datasets give the
same results on a cold dsfs mount as on plain files. Nothing uses the network."""

import argparse
import csv
import fnmatch
import io
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow

PROGRAMS = Path(__file__).with_name("programs.py")
LIGHTGBM_FILES = ["binary.train", "binary.train.weight", "rank.train", "rank.train.query"]
OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
}

# What a view shows of a list of lines. The seeded views are asked of `dsfs cat`.
VIEWS = {
    "": lambda lines: lines,
    "@lines=1001-3000": lambda lines: lines[1000:3000],
    "@part=1of4": lambda lines: lines[len(lines) // 4 : len(lines) // 2],
    "@part=0of2,header": lambda lines: lines[: 1 + (len(lines) - 1) // 2],
    "@every=2of3,header": lambda lines: lines[:1] + lines[3::3],
}

CASES = [
    ("lightgbm", "", "binary.train"),
    ("lightgbm", "", "rank.train"),
    ("lightgbm_two_round", "", "binary.train"),
    ("lightgbm_two_round", "", "rank.train"),
    ("lightgbm", "@part=1of4", "binary.train"),
    ("lightgbm", "@sample=2000,seed=1", "binary.train"),
    ("lightgbm_two_round", "@shuffle=1/@part=0of2", "binary.train"),
    ("pandas_csv", "", "table.csv"),
    ("pandas_mmap", "@part=0of2,header", "table.csv"),
    ("pandas_json", "@lines=1001-3000", "text-0.jsonl"),
    ("pyarrow_csv", "", "table.csv"),
    ("pyarrow_csv", "@every=2of3,header", "table.csv"),
    ("pyarrow_mmap", "", "text-0.jsonl"),
    ("duckdb_csv", "", "table.csv"),
    ("duckdb_csv", "@sample=2000,header", "table.csv"),
    ("duckdb_json", "@part=1of4", "text-*.jsonl"),
    ("datasets_json", "", "text-*.jsonl"),
    ("datasets_streaming", "", "text-*.jsonl"),
    ("datasets_streaming", "@shuffle=1/@part=0of2", "text-*.jsonl"),
]


def make_files():
    """Return data by file name. dsfs measures small objects at once, so these are not small."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyzé", k=rng.randint(2, 9))) for _ in range(5000)]

    def text():
        return " ".join(rng.choices(words, k=rng.randint(1, 60)))

    binary, rank = [], []
    for _ in range(20_000):
        x = [rng.gauss(0, 1) for _ in range(20)]
        binary.append("\t".join([str(int(x[0] + x[1] > x[2]))] + [f"{v:.4f}" for v in x]))
        rank.append(" ".join([str(min(int(abs(x[0]) * 2), 4))] + [f"{i}:{v:.4f}" for i, v in enumerate(x)]))
    table = io.StringIO()
    csv.writer(table).writerows([["id", "score", "text"]] + [[i, rng.random(), text() + ", end"] for i in range(20_000)])
    files = {
        "binary.train": binary,
        "binary.train.weight": [f"{rng.uniform(0.5, 2):.3f}" for _ in binary],
        "rank.train": rank,
        "rank.train.query": ["15", "25"] * 500,
        "table.csv": table.getvalue().splitlines(),
    }
    for shard in range(2):
        files[f"text-{shard}.jsonl"] = [json.dumps({"id": i, "text": text()}, ensure_ascii=False) for i in range(20_000)]
    return {name: "".join(line + "\n" for line in lines).encode() for name, lines in files.items()}


def store(files, folder):
    folder.mkdir()
    for name, content in files.items():
        codec, suffix = ("gzip", ".gz") if name.startswith(("table", "rank")) else ("zstd", ".zst")
        with pyarrow.CompressedOutputStream(str(folder / (name + suffix)), codec) as out:
            out.write(content)


def run(*command, home):
    """Run a command with caches of its own, and return its output."""
    env = {**os.environ, **OFFLINE, "HF_HOME": str(home / "hf"), "DSFS_CACHE_DIR": str(home / "dsfs")}
    done = subprocess.run(command, env=env, capture_output=True, timeout=600)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr.decode(errors='replace')}")
    return done.stdout


def compare(dsfs, files, stored, work, program, view, pattern):
    """Return what a program gives on plain files, and on a cold mount."""
    plain, mount = work / "plain", work / "mount"
    plain.mkdir()
    mount.mkdir()
    shown = {}
    for name in fnmatch.filter(files, pattern + "*"):
        if view in VIEWS:
            shown[name] = VIEWS[view](files[name].splitlines(keepends=True))
        else:
            shown[name] = run(dsfs, "cat", stored, f"{view}/{name}", home=work / "cat").splitlines(keepends=True)
        (plain / name).write_bytes(b"".join(shown[name]))
    if pattern + ".weight" in shown:
        pairs = set(zip(*(files[name].splitlines(keepends=True) for name in shown)))
        if not pairs.issuperset(zip(*shown.values(), strict=True)):
            sys.exit(f"{view} parts the rows of {pattern} from their weights")

    command = [sys.executable, PROGRAMS, program]
    want = run(*command, plain / pattern, home=work / "want")
    got = run(dsfs, "mount", stored, mount, "--", *command, mount / view / pattern, home=work / "got")
    return want.decode().strip(), got.decode().strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="?", type=Path, help="LightGBM's examples folder, to use instead of made-up rows")
    parser.add_argument("--dsfs", default="dsfs", help="the program to check (default: dsfs on the PATH)")
    args = parser.parse_args()

    files = make_files()
    for name in LIGHTGBM_FILES if args.examples else []:
        found = sorted(args.examples.rglob(name))
        if not found:
            parser.error(f"there is no {name} in or below {args.examples}")
        files[name] = found[0].read_bytes()

    differences = 0
    with tempfile.TemporaryDirectory() as temporary:
        stored = Path(temporary, "stored")
        store(files, stored)
        for program, view, pattern in CASES:
            want, got = compare(args.dsfs, files, stored, Path(tempfile.mkdtemp(dir=temporary)), program, view, pattern)
            differences += got != want
            verdict = f"same: {got}" if got == want else f"DIFFERENT: {got}, but on plain files {want}"
            print(f"{program:19} {Path(view, pattern)!s:36} {verdict}", flush=True)
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
