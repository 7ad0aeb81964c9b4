"""Writes the Parquet and Arrow samples in this folder. It needs pyarrow, duckdb and polars.

Each file in types/ holds the four rows of types.jsonl ten times over, or some of
their columns. types.jsonl and types.csv are not generated: they say what is right.
"""
import base64
import datetime
import os
import uuid
from decimal import Decimal

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe

os.chdir(os.path.dirname(os.path.abspath(__file__)))
os.makedirs("types", exist_ok=True)

point = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
columns = {
    "int": (pa.int64(), [-(2**63), 2**63 - 1, None, 0]),
    "small": (pa.int32(), [-(2**31), 2**31 - 1, 7, None]),
    "uint": (pa.uint64(), [2**64 - 1, 0, None, 1]),
    "bool": (pa.bool_(), [True, False, None, True]),
    "double": (pa.float64(), [1.0, 1e16, float("nan"), -1.5e-7]),
    "float": (pa.float32(), [0.1, 1e-5, None, float("-inf")]),
    "half": (pa.float16(), [0.1, 65504.0, None, -0.0]),
    "decimal": (pa.decimal128(30, 2), [Decimal("1.50"), Decimal("-0.05"), None, Decimal("-1234567890123456789012345678.90")]),
    "time": (pa.time64("us"), [0, 86399999999, None, 3723000004]),
    "date": (pa.date32(), [0, -1, None, datetime.date(2024, 2, 29)]),
    "utc": (pa.timestamp("us", "Asia/Tokyo"), [0, -1, None, 1700000000123456]),
    "local": (pa.timestamp("ns"), [1, -1, None, 1700000000123456789]),
    "text": (pa.string(), ['a "b", c\r\nd\\\x01', "", None, "héllo, 世界, at some length"]),
    "binary": (pa.binary(), [b"\xff\x00", b"", None, b"abc"]),
    "uuid": (pa.uuid(), [uuid.UUID(int=2**128 - 2).bytes, None, None, bytes(range(16))]),
    "json": (pa.json_(), ['{ "a":\n[1, 2] }', '"s"', None, "3"]),
    "lists": (pa.list_(pa.list_(pa.int32())), [[[1, None], [], None, [2]], [], None, [[3]]]),
    "point": (point, [{"x": 1, "tags": ["a", None]}, {"x": None, "tags": []}, None, {"x": 2, "tags": None}]),
    "names": (pa.map_(pa.string(), pa.int32()), [[("a", 1), ("b", None)], [], None, [("c", 3)]]),
    "pairs": (pa.map_(pa.int32(), pa.string()), [[(1, "a")], [], None, [(2, None)]]),
    "none": (pa.null(), [None] * 4),
}
table = pa.table({name: pa.array(values * 10, kind) for name, (kind, values) in columns.items()})


def parquet(name, table, **options):
    pq.write_table(table, name + ".parquet", store_schema=False, write_statistics=False, **options)


def arrow(name, batches, **options):
    new = pa.ipc.new_stream if name.endswith(".arrows") else pa.ipc.new_file
    with new(name, batches[0].schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        for batch in batches:
            writer.write_batch(batch)


paged = dict(data_page_size=1, write_batch_size=9, write_page_checksum=True)
parquet("types/checksums", table, row_group_size=25, dictionary_pagesize_limit=20, **paged)
parquet("types/v2", table, data_page_version="2.0", compression="zstd", use_dictionary=False, write_page_index=True, **paged,
        column_encoding={"int": "DELTA_BINARY_PACKED", "small": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY",
                         "uuid": "DELTA_BYTE_ARRAY", "binary": "DELTA_LENGTH_BYTE_ARRAY", "double": "BYTE_STREAM_SPLIT"})
parquet("types/codecs", table.select(["local", "text", "lists", "binary"]), use_deprecated_int96_timestamps=True,
        compression={"local": "gzip", "text": "brotli", "lists.list.element.list.element": "lz4"})
common = table.drop_columns(["half", "uuid", "json", "none", "time"])
duckdb.sql("copy common to 'types/duckdb.parquet' (parquet_version v2, dictionary_size_limit 0)")
frame = polars.from_arrow(common.drop_columns(["names", "pairs"]))
frame.write_parquet("types/polars.parquet", statistics=False)
frame.write_ipc("types/polars.arrow", compression="lz4")
arrow("types/file.arrow", table.to_batches(25))
arrow("types/zstd.arrows", table.to_batches(25), compression="zstd")

text, lists = table["text"].chunk(0), table["lists"].to_pylist()
arrow("types/layouts.arrows", [pa.record_batch({
    "text": text.dictionary_encode(),
    "lists": pa.array(lists, pa.list_view(pa.large_list(pa.int32()))),
    "bool": pa.RunEndEncodedArray.from_arrays([1] + [n for n in range(2, 41) if n % 4 or n == 40], [True] + [False, None, True] * 10),
    "small": pa.UnionArray.from_dense(pa.array([0, 1, 1, 0] * 10, pa.int8()), pa.array([n // 2 for n in range(40)], pa.int32()),
                                      [pa.array([-(2**31), None] * 10), pa.array([2**31 - 1, 7] * 10, pa.uint32())]),
})], use_legacy_format=True)

# A dictionary grows by a delta and is then replaced.
steps = [([0, None], ["a"]), ([1, 0], ["a", "b"]), ([], ["a", "b"]), ([1, 0], ["x", "y"]), ([2], ["x", "y", "z"])]
arrow("dictionaries.arrows", [pa.record_batch({"d": pa.DictionaryArray.from_arrays(pa.array(i, pa.int8()), v)}) for i, v in steps],
      emit_dictionary_deltas=True)
# Version 4 of the metadata gives runs a validity buffer, which version 5 does not.
runs = pa.RunEndEncodedArray.from_arrays([2, 3], [7, 8])
arrow("version4.arrows", [pa.record_batch({"runs": runs, "a": [True, None, False], "b": [False, None, True]})],
      metadata_version=pa.ipc.MetadataVersion.V4)
parquet("empty", table.select(["int", "text"]).slice(0, 0))
parquet("invalid-utf8", pa.table({"s": pa.array([b"a\xffb", b"\xe4\xb8"]).view(pa.string())}))
deep = pa.int8()
for _ in range(101):
    deep = pa.struct([("s", deep)])
parquet("deep", pa.table({"s": pa.array([None], deep)}))
open("deep.arrows", "wb").write(pa.schema([("s", deep)]).serialize())


class Keys(pe.KmsClient):
    def wrap_key(self, key, name):
        return base64.b64encode(key)


for name, plain in ("encrypted", False), ("encrypted-columns", True):
    settings = pe.EncryptionConfiguration(footer_key="f", column_keys={"c": ["int"]}, plaintext_footer=plain, double_wrapping=False)
    keys = pe.CryptoFactory(lambda _: Keys()).file_encryption_properties(pe.KmsConnectionConfig(), settings)
    parquet(name, table.select(["int"]), encryption_properties=keys)
