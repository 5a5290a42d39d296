"""The peers' own ways of rewriting a folder of Parquet or JSON files as few large Parquet files.

    python -m bench.peers PEER SOURCE DESTINATION CODEC

Prints the seconds that the work took, which leaves out Python's start and the imports.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.dataset as ds


def holds_json(source: Path) -> bool:
    return any(source.glob("*/part-000000-*.json.gz"))


def with_polars(source: Path, destination: Path, codec: str) -> None:
    if holds_json(source):
        rows = pl.scan_ndjson(source / "**/*.json.gz")
    else:
        rows = pl.scan_parquet(source / "**/*.parquet", hive_partitioning=False)
    rows.sink_parquet(destination / "all.parquet", compression="zstd" if codec == "zstd" else "snappy")


def with_duckdb(source: Path, destination: Path, codec: str) -> None:
    db = duckdb.connect()
    db.execute("SET enable_progress_bar = false")
    if holds_json(source):
        rows = db.read_json(str(source / "**/*.json.gz"), hive_partitioning=False)
    else:
        rows = db.read_parquet(str(source / "**/*.parquet"), hive_partitioning=False)
    rows.write_parquet(str(destination / "all.parquet"), compression="zstd" if codec == "zstd" else "snappy")


def with_pyarrow(source: Path, destination: Path, codec: str) -> None:
    options = ds.ParquetFileFormat().make_write_options(compression=codec)
    rows = ds.dataset(source, format="json" if holds_json(source) else "parquet")
    # Without a minimum, it would write one row group for each input.
    ds.write_dataset(rows, destination, format="parquet", file_options=options, min_rows_per_group=2**17)


PEERS: dict[str, Callable[[Path, Path, str], None]] = {
    "Polars": with_polars,
    "DuckDB": with_duckdb,
    "pyarrow": with_pyarrow,
}

if __name__ == "__main__":
    peer, source, destination, codec = sys.argv[1:]
    Path(destination).mkdir()
    start = time.perf_counter()
    PEERS[peer](Path(source), Path(destination), codec)
    print(time.perf_counter() - start)
