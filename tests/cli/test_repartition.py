"""repartition, with DuckDB's reading of Hive's folders as the oracle."""

import random
import shlex
import shutil
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from lakes import FolderLake, open_parquet
from texts import lines, put

from bench import oracle

START = datetime(2026, 8, 27, 22, tzinfo=UTC)


def repartition(lake, spec, *flags, expect=0):
    done = lake.run("repartition", lake.uri("t"), lake.uri("new"), "--partition-by", spec, "--yes", *flags)
    assert done.exit_code == expect, done.stderr
    return done


def add_hours(lake, layout, hours=range(4)):
    for hour in hours:
        at = START + timedelta(hours=hour)
        times = pa.array([at + timedelta(minutes=30), at], pa.timestamp("us", "Europe/Rome"))
        lake.put_tables([pa.table({"id": [2 * hour + 1, 2 * hour], "ts": times})], f"t/{at:{layout}}")


def folders(lake):
    return [name.rpartition("/")[0] for name in lake.files("new")]


def read(lake, columns, table="new"):
    query = f"SELECT {columns} FROM read_parquet(?, hive_types_autocast = false) ORDER BY id"
    return oracle.connect().execute(query, [lake.uri(f"{table}/**/*.parquet")]).fetchall()


def test_hours_become_sorted_days_and_the_hour_a_column(lake):
    add_hours(lake, "event_date=%Y-%m-%d/hour=%H")
    source = lake.files()
    done = repartition(lake, "event_date=day(ts)", "--sort-by", "ts")
    assert (lake.files(), folders(lake)) == (source, ["event_date=2026-08-27", "event_date=2026-08-28"])
    second = lake.output("new/event_date=2026-08-28").read()
    assert second.drop("ts").to_pydict() == {"id": [4, 5, 6, 7], "hour": ["00", "00", "01", "01"]}
    assert second.schema.field("ts").type.tz == "Europe/Rome"
    summary = done.stdout[done.stdout.index("Verified") :]
    for words in (
        "the 8 rows of the source's 4 files",
        "`hour` string",
        "PARTITIONED BY (`event_date` date)",
    ):
        assert words in summary


@pytest.mark.parametrize(
    ("spec", "first", "added"),
    [
        ("date", "date=2026-08-27", ["hour"]),
        ("year,month", "year=2026/month=08", ["day", "hour"]),
        ("m=month(date)", "m=2026-08", ["date", "hour"]),
        ("hour(ts)", "ts_hour=2026-08-27-22", ["date", "hour"]),
        ("date=day(ts)", "date=2026-08-27", ["folder_date", "hour"]),
        ("none", "", ["date", "hour"]),
    ],
)
def test_dated_folders_lose_nothing(folder, spec, first, added):
    add_hours(folder, "%Y/%m/%d/%H")
    repartition(folder, spec)
    assert folders(folder)[0] == first
    assert open_parquet(next(iter(folder.files("new").values()))).schema.names == ["id", "ts", *added]
    assert read(folder, "id") == [(n,) for n in range(8)]


def test_odd_values_and_nulls_get_hives_folders_and_come_back(folder):
    values = ["a/b", "50%", "x=y", "sp ace+", "é", "..", "tab\t", "a:b#?", None]
    folder.put_tables([pa.table({"id": range(len(values)), "k": values})])
    repartition(folder, "k")
    assert {"k=a%2Fb", "k=50%25", "k=sp ace+", "k=é", "k=__HIVE_DEFAULT_PARTITION__"} < set(folders(folder))
    assert folder.output("new/k=a%2Fb").schema.names == ["id"]
    assert [value for (value,) in read(folder, "k")][:-1] == values[:-1]
    shutil.rmtree(folder.root / "t")
    (folder.root / "new").rename(folder.root / "t")
    repartition(folder, "none")
    assert folder.output("new").read().sort_by("id")["k"].to_pylist() == values


@pytest.mark.parametrize(
    ("spec", "code", "words"),
    [
        ("k", 1, "cannot tell from null"),
        ("d=day(ts)", 1, "would be both"),
        ("ts", 1, "day(ts)"),
        ("geo=geo.land", 1, "would hide a nested column"),
        ("day(id)", 1, "needs a date"),
        ("nope", 2, "the columns are id, k, ts"),
        ("week(ts)", 2, "year, month, day or hour"),
    ],
)
def test_a_spec_that_would_change_a_row_writes_nothing(folder, spec, code, words):
    folder.put_tables(
        [pa.table({"id": [1], "k": [""], "ts": [START], "geo": [{"land": "a", "town": "b"}]})],
        "t/d=2026-01-01",
    )
    assert words in repartition(folder, spec, expect=code).stderr
    assert folder.files("new") == {}


def test_later_runs_add_only_new_files_and_refuse_replaced_ones(lake):
    add_hours(lake, "d=%Y-%m-%d/h=%H")
    repartition(lake, "d", "--step-size", "1")
    before = lake.files("new")
    assert (len(before), "Nothing to do" in repartition(lake, "d").stdout, lake.files("new")) == (
        2,
        True,
        before,
    )
    add_hours(lake, "d=%Y-%m-%d/h=%H", [3])
    repartition(lake, "d")
    assert lake.rows("new").total() == 10
    assert "give an empty destination" in repartition(lake, "h", expect=1).stderr
    lake.compact()
    assert "could double rows" in repartition(lake, "d", expect=5).stderr
    for name in lake.files("new"):
        lake.delete(f"new/{name}")
    repartition(lake, "d")
    assert lake.rows("new").total() == 10


def test_text_is_converted_and_a_bad_file_is_taken_once_it_is_mended(folder):
    put(folder, [lines({"id": 1, "at": "2026-01-02T23:30:00-02:00"})], ".json", "t/2026/01/02")
    [path] = put(folder, ['{"id": 2, "at"'], ".json", "t/2026/01/02")
    assert path in repartition(folder, "day(at)", expect=3).stderr
    folder.put(path, lines({"id": 2}))
    repartition(folder, "day(at)")
    assert folders(folder) == ["at_day=2026-01-03", "at_day=__HIVE_DEFAULT_PARTITION__"]


def test_auto_and_the_audits_command_follow_its_advice(folder):
    add_hours(folder, "dt=%Y-%m-%d/hour=%H", range(30))
    [finding] = folder.run("audit", folder.uri("t"), "--json", "--sample", "1").json["tables"][0]["findings"]
    words = shlex.split(finding["command"])
    plan = repartition(folder, "auto", "--json").json["plan"]
    assert words[-4:] == ["--partition-by", plan["partition_by"], "--sort-by", "ts"]
    folder.run(*words[1:], "--yes").checked()
    assert (
        read(folder, "id, dt::TEXT, hour")
        == read(folder, "id, dt::TEXT, hour", "t_v2")
        == read(folder, "id, dt::TEXT, hour", "t")
    )


def test_the_destination_must_be_apart_and_empty(folder):
    folder.add("t/d=1", 1)
    inside = folder.run("repartition", folder.uri("t"), folder.uri("t/v2"), "--partition-by", "kind", "--yes")
    assert (inside.exit_code, "overlaps" in inside.stderr) == (2, True)
    folder.add("new", 1)
    assert "give an empty destination" in repartition(folder, "kind", expect=1).stderr


def test_5000_partitions_from_shuffled_rows_get_one_file_each_in_256_mib(shared_memory):
    lake = FolderLake(shared_memory)
    rng = random.Random(4)
    texts = pa.array([rng.randbytes(100).hex() for _ in range(20_000)])
    for file in range(50):
        keys = [n % 5000 for n in rng.sample(range(20_000), 20_000)]
        lake.put_tables(
            [pa.table({"id": range(file * 20_000, (file + 1) * 20_000), "k": keys, "text": texts})]
        )
    done = repartition(lake, "k", "--memory", "256MiB")
    assert done.peak_bytes < 256 * 2**20
    assert sorted(path.parent.name for path in (lake.root / "new").rglob("*.parquet")) == sorted(
        f"k={n}" for n in range(5000)
    )
    query = "SELECT count(*), sum(hash(id, k::BIGINT, text)) FROM read_parquet(?, hive_partitioning = true)"
    before, after = (
        oracle.connect().execute(query, [lake.uri(f"{name}/**/*.parquet")]).fetchall()
        for name in ("t", "new")
    )
    assert before == after
