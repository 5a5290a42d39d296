"""Runs in the environment of delta-rs. It answers pickled calls of the functions here, one after another."""

import io
import pickle
import sys
import time
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake

Storage = dict[str, str]


def append(uri: str, storage: Storage, rows: pa.Table, **options: Any) -> None:
    write_deltalake(uri, rows, mode="append", storage_options=storage, **options)


def query(uri: str, storage: Storage, sql: str = "SELECT * FROM t", version: int | None = None) -> list[Any]:
    """Through DataFusion, which skips files by the log's statistics."""
    table = DeltaTable(uri, version, storage)
    rows: list[Any] = pa.table(QueryBuilder().register("t", table).execute(sql).read_all()).to_pylist()
    return rows


def count(uri: str, storage: Storage, *test: Any) -> int:
    """Through pyarrow, to which delta-rs hands the statistics as guarantees."""
    return len(DeltaTable(uri, storage_options=storage).to_pyarrow_table(filters=[test]))


def call(uri: str, storage: Storage, method: str, *arguments: Any, **options: Any) -> float:
    """A method of the table, such as optimize.compact. Returns the seconds that it took, with the opening."""
    start = time.perf_counter()
    target: Any = DeltaTable(uri, storage_options=storage)
    for name in method.split("."):
        target = getattr(target, name)
    target(*arguments, **options)
    return time.perf_counter() - start


def answer(name: str, positional: Any, keywords: Any) -> tuple[Any, str | None]:
    try:
        return globals()[name](*positional, **keywords), None
    except BaseException as error:  # A panic in Rust is no Exception.
        return None, repr(error)


if __name__ == "__main__":
    calls = io.BufferedReader(io.FileIO(sys.stdin.fileno()))
    while calls.peek(1):
        pickle.dump(answer(*pickle.load(calls)), sys.stdout.buffer)
        sys.stdout.buffer.flush()
