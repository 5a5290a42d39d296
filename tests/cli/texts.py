"""JSON and CSV to put in a lake, and other people's decoders to read it back."""

import bz2
import gzip
import json
import zlib

import pyarrow as pa
from lakes import open_parquet

PACK = {
    "": lambda text: text,
    ".gz": gzip.compress,
    ".zst": lambda text: pa.compress(text, "zstd", asbytes=True),
    ".bz2": bz2.compress,
}


def unpack(content):
    """Only the first member of gzip or bzip2, as some readers do."""
    if content.startswith(b"\x1f\x8b"):
        return zlib.decompressobj(31).decompress(content)
    if content.startswith(b"\x28\xb5\x2f\xfd"):
        return pa.CompressedInputStream(pa.BufferReader(content), "zstd").read()
    return bz2.BZ2Decompressor().decompress(content) if content.startswith(b"BZh9") else content


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def put(lake, contents, suffix, folder="t"):
    """Returns their paths."""
    paths = [f"{folder}/part-{next(lake.numbers):05}{suffix}" for _ in contents]
    for path, content in zip(paths, contents, strict=True):
        lake.put(path, content.encode() if isinstance(content, str) else content)
    return paths


def texts(lake, path="t"):
    return [unpack(content) for content in lake.files(path).values()]


def converted(lake, path="t"):
    """All the files, which must be Parquet of one schema."""
    return pa.concat_tables(open_parquet(content).read() for content in lake.files(path).values())
