"""compact --sort-by."""

import os
import random
import tempfile
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from lakes import FolderLake, events, open_parquet, skips
from random_files import check_footer_statistics, random_file, types
from texts import converted, lines, put


def deal(lake, rows, files=4, **options):
    order = random.Random(1).sample(range(len(rows)), len(rows))
    lake.put_tables([rows.take(order[start::files]) for start in range(files)], **options)


def test_rows_come_out_in_order_and_a_second_run_reads_nothing(lake):
    rows = events(0, 500)
    deal(lake, rows)
    lake.compact("--sort-by", "kind:desc,cost")
    expected = rows.sort_by([("kind", "descending"), ("cost", "ascending")])
    assert lake.output().read().select(["kind", "cost"]) == expected.select(["kind", "cost"])
    assert lake.output().read().sort_by("id") == rows
    claimed = lake.output().metadata.row_group(0).sorting_columns
    assert claimed == (pq.SortingColumn(1, descending=True), pq.SortingColumn(2))
    before = lake.files()
    assert skips(lake.compact("--sort-by", "kind:desc,cost", "--json"), "plan") == {"arranged": 1}
    assert lake.files() == before
    lake.compact("--sort-by", "id")
    assert lake.output().read() == rows


RISING = {
    "int": ([-(2**63), -1, 0, 2**63 - 1], pa.int64()),
    "unsigned": ([0, 2**31, 2**32 - 1], pa.uint32()),
    "float": ([float("-inf"), -1.5, -1e-30, 0.0, 2.0, float("inf"), float("nan")], pa.float32()),
    "half": ([-2.0, -0.5, 0.25, 1000.0], pa.float16()),
    "text": (["", "\0", "\0\0", "a", "a\0", "a\1", "b" * 40, "b" * 41, "é"], pa.string()),
    "decimal": ([Decimal(text) for text in ("-300.00", "-0.01", "0.00", "2.56")], pa.decimal128(20, 2)),
    "boolean": ([False, True], pa.bool_()),
    "int96": (
        [datetime(1700, 1, 1, 23), datetime(1969, 12, 31), datetime(2026, 1, 1), datetime(2026, 1, 1, 1)],
        None,
    ),
}


@pytest.mark.parametrize("way", ["asc", "desc"])
@pytest.mark.parametrize("kind", RISING)
def test_each_type_has_its_own_order_with_nulls_last(folder, kind, way):
    values, arrow_type = RISING[kind]
    ranks = [*range(len(values))][:: 1 if way == "asc" else -1]
    rows = pa.table({"x": pa.array([*values, None], arrow_type), "rank": [*range(len(values)), -1]})
    deal(folder, rows, 2, use_deprecated_int96_timestamps=True)
    physical = open_parquet(next(iter(folder.files().values()))).schema
    folder.compact("--sort-by", f"x:{way}")
    assert folder.output().read()["rank"].to_pylist() == [*ranks, -1]
    assert folder.output().schema.equals(physical)


def test_files_in_order_keep_their_pages_whatever_their_names(folder):
    options = {"use_dictionary": False, "column_encoding": {"id": "DELTA_BINARY_PACKED"}}
    folder.put_tables([events(first) for first in (20, 0, 10)], **options)
    folder.compact("--sort-by", "id")
    assert folder.output().read() == events(0, 30)
    group = folder.output().metadata.row_group(0)
    assert ("DELTA_BINARY_PACKED" in group.column(0).encodings, len(group.sorting_columns)) == (True, 1)
    assert b'"reordered":true' in b"".join(folder.files("_lakepack/receipts").values())


def test_a_large_file_is_rewritten_only_if_it_is_out_of_order_or_overlaps(folder):
    folder.put_tables([events(0, 3000), events(10_000, 3000), events(20_000, 3000).sort_by("kind")])
    folder.put_tables([events(11_000, 2), events(5002, 2), events(5000, 2)])
    rows = folder.rows()
    done = folder.compact("--sort-by", "id", "--small-size", "8KB", "--json")
    assert skips(done) == {"arranged": 1}
    assert "part-00000.parquet" in folder.files()
    assert folder.rows() == rows
    files = sorted(open_parquet(content).read()["id"].to_pylist() for content in folder.files().values())
    ids = [each for file in files for each in file]
    assert ids == sorted(ids)
    before = folder.files()
    folder.compact("--sort-by", "id", "--small-size", "8KB")
    assert folder.files() == before


def test_more_rows_than_memory_holds_spill_and_fill_files_in_order(folder):
    rng = random.Random(2)
    texts = pa.array([rng.randbytes(200).hex() for _ in range(5000)])
    for _ in range(200):
        folder.put_tables([pa.table({"id": [rng.getrandbits(40) for _ in range(5000)], "text": texts})])
    done = folder.compact("--sort-by", "id", "--memory", "256MiB", "--target-size", "4MiB")
    assert done.peak_bytes < 256 * 2**20
    ids = pa.concat_tables(open_parquet(each).read(["id"]) for each in folder.files().values())
    assert (len(folder.files()) > 1, len(ids), ids == ids.sort_by("id")) == (True, 10**6, True)


def test_a_sort_can_be_undone_and_keeps_the_codec_and_footer_keys(folder):
    deal(folder, events(0, 40).replace_schema_metadata({"owner": "ops"}), compression="gzip")
    before = sorted(folder.files().values())
    run = folder.compact("--sort-by", "id", "--keep-originals", "1d", "--json").json["run_id"]
    metadata = folder.output().metadata
    assert (metadata.row_group(0).column(0).compression, metadata.metadata[b"owner"]) == ("GZIP", b"ops")
    folder.run("undo", folder.uri("t"), run, "--yes").checked()
    assert sorted(folder.files().values()) == before


def test_text_is_sorted_only_when_it_is_converted(folder):
    put(folder, [lines({"a": {"b": 2}}, {"a": {"b": 0}}), lines({"a": {"b": 1}})], ".json")
    assert skips(folder.compact("--sort-by", "a.b", "--json")) == {"not_parquet": 2}
    folder.compact("--sort-by", "a.b", "--to", "parquet")
    assert converted(folder)["a"].to_pylist() == [{"b": 0}, {"b": 1}, {"b": 2}]


@pytest.mark.parametrize(
    ("column", "code", "words"),
    [("idd", 2, "the columns are id"), ("tags", 1, "is a list"), ("id:down", 2, ":asc or :desc")],
)
def test_a_column_that_gives_no_order_is_refused(folder, column, code, words):
    folder.put_tables([pa.table({"id": [2, 1], "tags": [[1], []]})] * 2)
    before = folder.files()
    assert words in folder.compact("--sort-by", column, expect=code).stderr
    assert folder.files() == before


def test_categories_stay_readable_and_ordered_ones_are_not_moved(folder):
    def categories(first, ordered):
        kind = pa.dictionary(pa.int8(), pa.string(), ordered)
        return pa.table({"id": range(100, 0, -1), "c": pa.array([f"c{first + n}" for n in range(100)], kind)})

    folder.put_tables([categories(0, False), categories(100, False)])
    rows = folder.rows()
    folder.compact("--sort-by", "id")
    assert folder.rows() == rows
    folder.put_tables([categories(0, True)], "u")
    assert "ordered categories" in folder.compact("--sort-by", "id", path="u", expect=3).stderr


@settings(
    max_examples=int(os.environ.get("LAKEPACK_EXAMPLES", 25)),
    derandomize=True,
    phases=[Phase.generate],
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(kinds=st.lists(types, min_size=1, max_size=3), seed=st.integers(0, 2**32))
def test_a_sort_is_stable_and_keeps_every_value(kinds, seed):
    rng = random.Random(seed)
    schema = pa.schema([("key", pa.int8()), *((f"c{number}", kind) for number, kind in enumerate(kinds))])
    with tempfile.TemporaryDirectory() as root:
        folder = FolderLake(root)
        folder.put_tables([pa.Table.from_pylist([{"key": 127}, {"key": -128}], schema)])
        for number in range(3):
            folder.put(f"t/random-{number}.parquet", random_file(rng, schema, {}))
        rows = [
            row for content in folder.files().values() for row in open_parquet(content).read().to_pylist()
        ]
        folder.compact(
            "--sort-by", "key", "--verify", "full", "--row-group-size", rng.choice(["20KB", "128MB"])
        )
        rows.sort(key=lambda row: (row["key"] is None, row["key"]))
        assert repr(folder.output().read().to_pylist()) == repr(rows)
        check_footer_statistics(folder.output())
