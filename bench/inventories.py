"""Write an S3 Inventory in each of its formats, laid out as S3 delivers it."""

import gzip
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote_plus

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, orc, parquet

from bench.writers import Entry

FORMATS = ("CSV", "Parquet", "ORC")


def rows_of(entries: Sequence[Entry], bucket: str = "lake") -> pa.Table:
    keys, sizes, times = zip(*entries, strict=True)
    return pa.table(
        {
            "bucket": pa.repeat(bucket, len(keys)),
            "key": keys,
            "size": pa.array(sizes, pa.int64()),
            "last_modified_date": pa.array(times, pa.timestamp("ms", "UTC")),
            "storage_class": pa.repeat("STANDARD", len(keys)),
        }
    )


def write_csv(rows: pa.Table, path: Path) -> None:
    text = {name: pc.fill_null(rows[name].cast(pa.string()), "") for name in rows.column_names}
    text["key"] = pa.array(quote_plus(key, safe="/") for key in rows["key"].to_pylist())
    if "last_modified_date" in text:
        text["last_modified_date"] = pc.replace_substring(text["last_modified_date"], " ", "T")
    with gzip.open(path, "wb", compresslevel=4) as file:
        csv.write_csv(pa.table(text), file, csv.WriteOptions(include_header=False, quoting_style="all_valid"))


def save_inventory(parts: Iterable[pa.Table], file_format: str, root: Path, bucket: str = "lake") -> Path:
    """`root` stands for the bucket that the inventory is delivered to. Returns the manifest."""
    write = {"CSV": write_csv, "Parquet": parquet.write_table, "ORC": orc.write_table}[file_format]
    folder = root / "inventory" / bucket / "daily"
    (folder / "data").mkdir(parents=True)
    files, schema = [], ""
    for number, rows in enumerate(parts):
        path = folder / "data" / f"{number}.{file_format.lower().replace('csv', 'csv.gz')}"
        write(rows, path)
        files.append({"key": str(path.relative_to(root)), "size": path.stat().st_size})
        schema = ", ".join(name.title().replace("_", "") for name in rows.column_names)
    manifest = folder / "2026-08-11T01-00Z" / "manifest.json"
    manifest.parent.mkdir()
    fields = {"sourceBucket": bucket, "creationTimestamp": "1786410000000", "fileFormat": file_format}
    manifest.write_text(json.dumps(fields | {"fileSchema": schema, "files": files}))
    return manifest
