#!/usr/bin/env python3
"""Check that LightGBM, SentencePiece, pandas, pyarrow, DuckDB and Hugging Face datasets
give the same results on a cold dsfs mount as on plain files. Nothing uses the network."""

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
import pyarrow.parquet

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
    "@part_1of4": lambda lines: lines[len(lines) // 4 : len(lines) // 2],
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
    ("duckdb_csv", "@sample_2000+header", "table.csv"),
    ("duckdb_json", "@part_1of4", "text-*.jsonl"),
    ("datasets_json", "", "text-*.jsonl"),
    ("datasets_streaming", "", "text-*.jsonl"),
    ("datasets_streaming", "@shuffle=1/@part=0of2", "text-*.jsonl"),
]

# Programs that read one file, whose plain form make_records gives.
RECORD_CASES = [
    ("sentencepiece", "@field_text/@join_text-/all.txt"),
    ("lightgbm_csv", "clicks/@csv/@join/all.csv"),
    ("pyarrow_parquet", "clicks/0.parquet"),
    ("duckdb_parquet", "clicks/0.parquet"),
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


def make_records(files, stored):
    """Store two Parquet shards, and return what each path of RECORD_CASES should hold."""
    rng = random.Random(1)
    rows = [{"label": 0, **{f"x{i}": rng.randrange(4000) / 8 for i in range(12)}} for _ in range(100_000)]
    for row in rows:
        row["label"] = int(row["x0"] + row["x1"] > row["x2"] + 250)
        row["x3"] = row["x3"] if rng.random() < 0.9 else None
    (stored / "clicks").mkdir()
    for shard in range(2):
        table = pyarrow.Table.from_pylist(rows[shard * 50_000 :][:50_000])
        pyarrow.parquet.write_table(table, stored / "clicks" / f"{shard}.parquet", row_group_size=5000)
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([rows[0], *(row.values() for row in rows)])
    lines = (files["text-0.jsonl"] + files["text-1.jsonl"]).splitlines()
    return {
        "@field_text/@join_text-/all.txt": "".join(json.loads(line)["text"] + "\n" for line in lines).encode(),
        "clicks/@csv/@join/all.csv": table.getvalue().encode(),
        "clicks/0.parquet": (stored / "clicks/0.parquet").read_bytes(),
    }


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


def show(dsfs, files, stored, work, view, pattern):
    """Return what a view should show of the files that match a pattern, and of their side files."""
    shown = {}
    for name in fnmatch.filter(files, pattern + "*"):
        if view in VIEWS:
            shown[name] = VIEWS[view](files[name].splitlines(keepends=True))
        else:
            shown[name] = run(dsfs, "cat", stored, f"{view}/{name}", home=work / "cat").splitlines(keepends=True)
    if pattern + ".weight" in shown:
        pairs = set(zip(*(files[name].splitlines(keepends=True) for name in shown), strict=False))
        if not pairs.issuperset(zip(*shown.values(), strict=True)):
            sys.exit(f"{view} parts the rows of {pattern} from their weights")
    return {name: b"".join(lines) for name, lines in shown.items()}


def compare(dsfs, stored, work, program, path, shown):
    """Report whether a program gives the same on a cold mount as on plain files that hold what is shown."""
    work = Path(tempfile.mkdtemp(dir=work))
    plain, mount = work / "plain", work / "mount"
    plain.mkdir()
    mount.mkdir()
    for name, content in shown.items():
        (plain / name).write_bytes(content)
    command = [sys.executable, PROGRAMS, program]
    want = run(*command, plain / path.name, home=work / "want").decode().strip()
    got = run(dsfs, "mount", stored, mount, "--", *command, mount / path, home=work / "got").decode().strip()
    verdict = f"same: {got}" if got == want else f"DIFFERENT: {got}, but on plain files {want}"
    print(f"{program:19} {path!s:36} {verdict}", flush=True)
    return got == want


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

    same = []
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        stored = work / "stored"
        store(files, stored)
        records = make_records(files, stored)
        for program, view, pattern in CASES:
            shown = show(args.dsfs, files, stored, work, view, pattern)
            same.append(compare(args.dsfs, stored, work, program, Path(view, pattern), shown))
        for program, path in RECORD_CASES:
            same.append(compare(args.dsfs, stored, work, program, Path(path), {Path(path).name: records[path]}))
    return 0 if all(same) else 1


if __name__ == "__main__":
    sys.exit(main())
