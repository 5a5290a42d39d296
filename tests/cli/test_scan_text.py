"""A scan reads JSON and CSV as a conversion would."""

import gzip
from datetime import date

import pyarrow as pa
from scans import fetched, ids, scan, scan_bytes
from texts import PACK, converted, lines, put


def test_text_of_every_kind_and_parquet_are_one_table(lake):
    for n, (codec, pack) in enumerate(PACK.items()):
        put(lake, [pack(lines({"id": n, "on": "2026-01-02"}))], f".json{codec}", "t/day=1")
    put(lake, [gzip.compress(b"id;cost\n4;1,5\n")], "", "t/day=2")
    lake.put_tables([pa.table({"id": pa.array([5], pa.int32())})], "t/day=3")
    assert scan(lake).to_pydict() == {
        "id": [0, 1, 2, 3, 4, 5],
        "on": [date(2026, 1, 2)] * 4 + [None] * 2,
        "cost": [None] * 4 + [1.5, None],
        "day": [1, 1, 1, 1, 2, 3],
    }
    assert ids(lake, "--where", "id > 2 AND day < 3") == [3, 4]
    assert ids(lake, "--limit", 2) == [0, 1]
    assert scan_bytes(lake, "--count") == b"6\n"


def test_a_conversion_changes_nothing_that_a_scan_sees(folder):
    put(folder, [lines({"a": {"b": [1]}, "m": 1}), lines({"m": "x", "at": "2026-01-02T03:04:05Z"})], ".json")
    before = scan(folder)
    folder.compact("--to", "parquet")
    assert scan(folder) == before
    assert before.to_pylist() == converted(folder).to_pylist()


def test_each_file_takes_one_get(bucket, proxy):
    put(bucket, [gzip.compress(lines({"id": n})) for n in range(20)], "")
    assert ids(bucket) == list(range(20))
    assert list(fetched(proxy).values()) == [[None]] * 20


def test_flags_say_what_the_text_does_not(folder):
    put(folder, ["a|b\nc|d\n"], ".csv")
    assert "--header yes|no" in folder.run("scan", folder.uri("t")).stderr
    assert "--header yes|no" in folder.run("scan", folder.uri("t"), "--count").stderr
    assert scan(folder, "--header", "yes").to_pydict() == {"a": ["c"], "b": ["d"]}
    assert scan(folder, "--header", "no", "--separator", ",", "--schema", "line string")[
        "line"
    ].to_pylist() == [
        "a|b",
        "c|d",
    ]


def test_a_bad_record_ends_the_scan_with_its_file_and_line(folder):
    _, path = put(folder, [lines({"id": 1}), '{"id":2}\n{"id":\n'], ".json")
    done = folder.run("scan", folder.uri("t"))
    assert done.exit_code == 1
    assert folder.uri(path) in done.stderr
    assert "line 2" in done.stderr


def test_lines_of_csv_that_are_left_out_are_counted(folder):
    folder.put("t/a.csv", b"id,name\n1,a\n,\n3,c\n")
    done = folder.run("scan", folder.uri("t"), "--count").checked()
    assert (done.stdout, "Left out 1 line of CSV" in done.stderr) == ("2\n", True)
