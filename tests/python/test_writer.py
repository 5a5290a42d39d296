"""lakepack.Writer, and the calls that move rows."""

import time
from datetime import UTC, datetime

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from lakes import events
from texts import converted, lines, put

import lakepack


def test_every_kind_of_source_goes_into_one_file(folder, tmp_path):
    (tmp_path / "more.csv").write_text("id,name\n5,f\n")
    with lakepack.Writer(folder.root / "t", sort_by=["id"]) as writer:
        writer.write(pa.table({"id": [1], "name": ["b"]}))
        writer.write(pl.DataFrame({"id": [0], "name": ["a"]}))
        writer.write(duckdb.sql("SELECT 2::BIGINT AS id, 'c' AS name"))
        writer.write([{"id": 3, "name": "d", "at": datetime(2026, 1, 1, tzinfo=UTC)}])
        writer.write(lines({"id": 4, "name": "e"}))
        writer.write(tmp_path / "more.csv")
        assert (writer.count, folder.files()) == (6, {})
    assert (writer.run.records.accepted, writer.run.result.outputs.files) == (6, 1)
    assert folder.output().read()["name"].to_pylist() == list("abcdef")
    with pytest.raises(lakepack.UsageError, match="closed"):
        writer.write(events(0))


def test_rows_are_published_while_a_stream_is_still_open(folder):
    def batches():
        yield from events(0).to_batches()
        deadline = time.monotonic() + 60
        while not folder.files() and time.monotonic() < deadline:
            time.sleep(0.02)
        yield from events(10).to_batches()

    with lakepack.Writer(folder.root / "t", max_delay=0.2) as writer:
        writer.write(pa.RecordBatchReader.from_batches(events(0).schema, batches()))
    assert (len(folder.files()), folder.rows().total()) == (2, 20)


@pytest.mark.parametrize(("batch_id", "rows"), [(None, 10), ("a", 0)])
def test_an_exception_keeps_accepted_rows_and_gives_up_a_batch(folder, batch_id, rows):
    def write():
        with lakepack.Writer(folder.root / "t", batch_id=batch_id) as writer:
            writer.write(events(0))
            raise KeyError

    with pytest.raises(KeyError):
        write()
    assert folder.rows().total() == rows


def test_a_writer_that_is_dropped_leaves_its_rows_for_the_next(folder):
    writer = lakepack.Writer(folder.root / "t")
    with pytest.raises(lakepack.Error, match="line 2"):
        writer.write(b'{"id":1}\n{"id"\n')
    assert lakepack.Writer(folder.root / "t").close().records.recovered == 0
    del writer
    assert lakepack.Writer(folder.root / "t").close().records.recovered == 1
    assert folder.rows().total() == 1


def test_text_is_folded_and_then_repartitioned(folder):
    put(folder, ["id;ts;k\n1;1;a\n2;1;b\n", "id;ts;k\n1;2;c\n"], ".csv", "t/d=1/cdc")
    run = lakepack.compact(
        folder.root / "t",
        to="parquet",
        header=True,
        separator=";",
        flatten=True,
        key=["id"],
        latest_by="ts",
        min_age=0,
    )
    assert (run.plan.drops_rows, run.result.fold.superseded) == (True, 1)
    run = lakepack.repartition(folder.root / "t", folder.root / "new", partition_by=["k"], sort_by="id")
    assert ("PARTITIONED BY (`k` string)" in run.plan.ddl, run.result.rows) == (True, 2)
    assert converted(folder, "new/k=c").to_pylist() == [{"id": 1, "ts": 2, "d": 1}]


def test_an_upsert_accepts_no_rows_that_it_could_never_publish(folder):
    with lakepack.Writer(folder.root / "t", key="id", latest_by="id") as writer:
        writer.write(pa.table({"id": [1], "v": [1]}))
        with pytest.raises(lakepack.Error, match="must fit one schema"):
            writer.write(pa.table({"id": [2], "v": ["a"]}))
    assert folder.rows().total() == 1
