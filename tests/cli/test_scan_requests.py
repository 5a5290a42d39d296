"""What a scan asks of S3, counted outside the program."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from lakes import BucketLake, events, parquet
from scans import fetched, ids, scan, scan_bytes

from bench.proxy import Reply, proxy_for


def noise(rows, columns, first=0):
    rng = np.random.default_rng(first)
    return pa.table(
        {"id": np.arange(first, first + rows), **{f"c{i}": rng.random(rows) for i in range(columns)}}
    )


def test_three_files_take_four_requests(bucket, proxy):
    table = "business/t_filter"
    for number, day in enumerate(["2022-01-01", "2022-01-01", "2022-01-02"]):
        name = f"part-00000-{number}b1c2d3e-4f50-6172-8394-a5b6c7d8e9f0.c000"
        bucket.put(f"{table}/country=ES/data_date_part={day}/{name}", parquet(events(10 * number)))
    bucket.put(f"{table}/_SUCCESS", b"")
    assert ids(bucket, path=table) == list(range(30))
    assert list(fetched(proxy).values()) == [[None]] * 3
    assert proxy.take_counts() == {"LIST": 1, "GET": 3}
    assert ids(bucket, "--where", "country = 'ES' AND data_date_part > '2022-01-01'", path=table) == list(
        range(20, 30)
    )
    assert proxy.take_counts() == {"LIST": 1, "GET": 1}
    assert scan_bytes(bucket, "--count", path=table) == b"30\n"
    assert proxy.take_counts() == {"LIST": 1, "GET": 3}
    assert ids(bucket, "--limit", 12, path=table) == list(range(12))
    assert proxy.take_counts() == {"LIST": 1, "GET": 2}


@pytest.fixture(scope="module")
def many(minio):
    """One bucket with 2,100 files of one row each: 1,100 in one hour, and ten in each of a hundred more."""
    lake = BucketLake(minio)
    folders = ["day=1/hour=0"] * 1100 + [f"day={2 + n // 100}/hour={n // 10 % 10}" for n in range(1000)]
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda n: lake.put(f"t/{folders[n]}/{n:04}.parquet", parquet(events(n, 1))), range(2100))
        )
    with proxy_for(minio) as proxy:
        lake.env = proxy.env
        yield lake, proxy


def test_many_small_files_take_one_request_each_and_one_for_each_page(many):
    lake, proxy = many
    proxy.take_counts()
    rows = scan(lake)
    assert (sorted(rows["id"].to_pylist()), rows["id"].num_chunks) == (list(range(2100)), 1)
    assert proxy.take_counts() == {"LIST": 3, "GET": 2100}

    # The first page, the table's folders, and then only those that are wanted.
    for where, expected, lists in [
        ("day = 3", range(1200, 1300), 3),
        ("day IN (3, 5) AND hour = 1", [*range(1210, 1220), *range(1410, 1420)], 6),
        ("day = 99", [], 2),
    ]:
        assert ids(lake, "--where", where) == list(expected)
        assert proxy.take_counts() == {"LIST": lists, "GET": max(len(expected), 1)}

    # These sort after the first page, or would if it were a little further on.
    for marker in ("metadata/v1.metadata.json", "_delta_log/0.json", "day=3/hour=9/_committed_1"):
        lake.put(f"t/{marker}", b"{}")
        done = lake.run("scan", lake.uri("t"), "--where", "day = 3")
        assert (done.exit_code, done.stdout, marker.split("/")[0] in done.stderr) == (1, "", True)
        lake.delete(f"t/{marker}")


def test_one_column_of_one_row_group_of_a_200_mb_file(bucket, proxy):
    content = parquet(noise(2_500_000, 9), row_group_size=500_000, use_dictionary=False, compression="none")
    assert len(content) > 200e6
    bucket.put("t/large.parquet", content)
    assert ids(bucket, "--columns", "id", "--where", "id BETWEEN 600000 AND 600002") == [
        600_000,
        600_001,
        600_002,
    ]
    [ranges] = fetched(proxy).values()
    assert len(ranges) == 2
    assert sum(end - first for first, end in ranges) < 0.03 * len(content)
    proxy.take_counts()

    assert scan_bytes(bucket, "--count") == b"2500000\n"
    assert proxy.take_counts() == {"LIST": 1, "GET": 1}

    done = bucket.run(
        "scan", bucket.uri("t"), "--count", "--where", "c0 < 2 AND c1 < 2 AND c8 < 2", "--memory", "256MiB"
    )
    assert (done.stdout, done.peak_bytes < 256 * 2**20) == ("2500000\n", True)
    assert len(fetched(proxy)[f"/{bucket.name}/t/large.parquet"]) == 1 + 5 * 2  # c0 and c1 are joined.


def test_a_whole_larger_file_is_its_tail_and_one_more_range(bucket, proxy):
    rows = noise(100_000, 3)
    content = parquet(rows, row_group_size=1000)
    bucket.put("t/a.parquet", content)
    assert scan(bucket).equals(rows)
    [ranges] = fetched(proxy).values()
    assert (len(ranges), sum(end - first for first, end in ranges)) == (2, len(content) - len("PAR1"))


def test_the_guess_at_a_footer_learns(bucket, proxy):
    for n in range(6):
        bucket.put(f"t/{n}.parquet", parquet(noise(400, 600, first=400 * n)))
    assert scan_bytes(bucket, "--count") == b"2400\n"
    assert sorted(map(len, fetched(proxy).values())) == [1, 1, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("flags", "variable", "whole"),
    [
        ([], "", True),
        ([], "100KB", False),
        ([], "-1", False),
        (["--whole-file-threshold", "1MB"], "-1", True),
        (["--whole-file-threshold", "-1"], "", False),
    ],
)
def test_the_threshold_decides_what_is_fetched_whole(bucket, proxy, flags, variable, whole):
    bucket.put("t/a.parquet", parquet(noise(10_000, 2)))
    assert len(ids(bucket, *flags, env={"LAKEPACK_WHOLE_FILE_THRESHOLD": variable})) == 10_000
    assert (list(fetched(proxy).values()) == [[None]]) == whole


def test_a_compacted_table_takes_one_more_list_for_the_journal(bucket, proxy):
    for day in range(3):
        bucket.add(f"t/d={day}", 2)
    bucket.compact()
    proxy.take_counts()
    assert len(ids(bucket)) == 60
    assert proxy.take_counts() == {"LIST": 2, "GET": 3}


def test_rows_are_not_doubled_after_an_interrupted_swap(bucket, proxy):
    bucket.add("t/d=1", 4)
    expected = ids(bucket)
    proxy.rule = lambda request, apply: (
        Reply.error(403, "AccessDenied")
        if "delete" in request.query and b"part-" in request.body
        else apply()
    )
    bucket.compact(expect=3)
    assert bucket.rows().total() == 80
    assert ids(bucket) == expected

    # Without the journal, the partition must be neither doubled nor left out.
    proxy.rule = lambda request, apply: (
        Reply.error(403, "AccessDenied") if "/_lakepack/" in request.path else apply()
    )
    done = bucket.run("scan", bucket.uri("t"), "--count")
    assert (done.exit_code, done.stdout, "cannot tell which files" in done.stderr) == (1, "", True)


@pytest.mark.parametrize("threshold", ["1MB", "-1"])
def test_files_that_are_merged_during_a_scan_are_followed(bucket, proxy, threshold):
    bucket.put_tables(noise(10_000, 2, first=10_000 * n) for n in range(6))
    merged = []

    def compact_midway(request, apply):
        is_data = request.headers.get("range", "bytes=4-").startswith("bytes=4-")
        if request.path.endswith("part-00003.parquet") and is_data and not merged:
            merged.append(direct.compact("--row-group-size", "300KB"))
        return apply()

    direct = BucketLake(bucket.server)
    direct.name = bucket.name
    proxy.rule = compact_midway
    assert sorted(ids(bucket, "--whole-file-threshold", threshold)) == list(range(60_000))
    assert merged


def test_trace_shows_each_request_of_any_command(bucket, proxy):
    bucket.add("t/d=1", 3)
    for words in (
        ["scan", "--count"],
        ["audit"],
        ["compact", "--yes", "--min-age", "0s", "--min-files", 2],
        ["recover"],
    ):
        lines = bucket.run(words[0], bucket.uri("t"), *words[1:], "--trace").checked().stderr.splitlines()
        traced = [line.split()[0] for line in lines if " -> " in line]
        assert sorted(traced) == sorted(proxy.take_counts().elements())
