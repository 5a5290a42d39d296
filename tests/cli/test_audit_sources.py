"""Saved listings, inventories and access logs."""

import gzip
import json
import random
import subprocess
from datetime import timedelta
from urllib.parse import quote

import pyarrow as pa
import pytest
from audits import audit_keys, findings, tables

from bench import writers
from bench.command import LAKEPACK, lakepack
from bench.inventories import FORMATS, rows_of, save_inventory
from bench.writers import KB, START, Entry

# As the AWS CLI prints them.
PLAIN = """\
2026-08-01 10:00:00          0 t/d=a b/
2026-08-01 10:00:00          1 t/d=a b/one.parquet
2026-08-01 10:00:01        900 t/d=a b/two  words.parquet
2026-08-01 10:00:02 53687091200 t/d=2/large.parquet
2026-08-01 10:00:02       1536 Bytes sent/x.parquet
"""
HUMAN = """\
2026-08-01 10:00:00    0 Bytes t/d=a b/
2026-08-01 10:00:00     1 Byte t/d=a b/one.parquet
2026-08-01 10:00:01  900 Bytes t/d=a b/two  words.parquet
2026-08-01 10:00:02   50.0 GiB t/d=2/large.parquet
2026-08-01 10:00:02    1.5 KiB Bytes sent/x.parquet
"""
SUMMARY = "\nTotal Objects: 5\n   Total Size: 50.0 GiB\n"


def audit_text(tmp_path, content):
    (tmp_path / "keys").write_bytes(content)
    return lakepack("audit", "--listing", tmp_path / "keys", "--json")


@pytest.mark.parametrize(
    "content",
    [
        *(text.encode() for text in (PLAIN, PLAIN + SUMMARY, HUMAN, HUMAN + SUMMARY, PLAIN.rstrip())),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        gzip.compress(PLAIN.encode()),
    ],
    ids=["plain", "summarized", "human", "human, summarized", "no last newline", "Windows", "gzip"],
)
def test_each_form_of_a_saved_listing(tmp_path, content):
    found = tables(audit_text(tmp_path, content).checked(), "s3://BUCKET")
    assert [(each["prefix"], each["bytes"]) for each in found["t"]["partitions"]] == [
        ("d=2/", 50 * 2**30),
        ("d=a b/", 901),
    ]
    assert found["Bytes sent"]["bytes"] == 1536


def test_a_listing_from_a_pipe_is_narrowed_by_the_uri():
    done = subprocess.run(
        [LAKEPACK, "audit", "s3://b/t", "--listing", "-", "--json"], input=PLAIN.encode(), capture_output=True
    )
    assert [(each["uri"], each["files"]) for each in json.loads(done.stdout)["tables"]] == [("s3://b/t", 3)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLAIN.encode() + b"\nAn error occurred (ExpiredToken)\n", "line 7 is not"),
        (PLAIN.replace("       900", "      -900").encode(), "line 3 is not"),
        (PLAIN.replace("08-01 10:00:01", "02-30 10:00:01").encode(), "line 3 is not"),
        (b"                           PRE t/\n", "--recursive"),
        (PLAIN.encode("utf-16"), "UTF-16"),
        (gzip.compress(PLAIN.encode())[:-20], "cannot read"),
        (gzip.compress(b"x" * 2**23), "line 1 is longer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_listing_is_refused_with_the_cause(tmp_path, content, cause):
    done = audit_text(tmp_path, content)
    assert (done.exit_code, done.json["tables"], cause in done.stderr) == (1, None, True), done.stderr


def test_a_listing_that_lost_lines_is_noticed(tmp_path):
    done = audit_text(tmp_path, (PLAIN.partition("\n")[2] + SUMMARY).encode())
    assert "has 4 keys, but its summary says 5" in done.stderr


@pytest.mark.parametrize("file_format", FORMATS)
def test_an_inventory_gives_what_a_listing_does(tmp_path, file_format):
    entries = [*writers.demo_lake(days=2), Entry('odd/k=a+b %20,"é"/f.parquet', 7, START)]
    random.Random(1).shuffle(entries)
    manifest = save_inventory(
        [rows_of(entries[:1000]), rows_of(entries[1000:])], file_format, tmp_path / "copy"
    )
    fields = json.loads(manifest.read_text())
    manifest.write_text(
        json.dumps(fields | {"creationTimestamp": f"{max(e.time for e in entries).timestamp():.0f}000"})
    )
    done = lakepack("audit", "--inventory", manifest, "--json").checked()
    assert tables(done) == tables(audit_keys(tmp_path, entries, "--json"))


@pytest.mark.parametrize("file_format", FORMATS)
def test_an_inventory_on_s3_drops_old_versions_and_needs_no_list(bucket, proxy, tmp_path, file_format):
    rows = pa.table(
        {
            "key": ["t/a", "t/a", "t/gone", "t/gone", "t/cold", "t/tiered", "t/rare", "other/x"],
            "is_latest": [True, False, True, False, True, True, True, True],
            "is_delete_marker": [False, False, True, False, False, False, False, False],
            "size": [1, 20, None, 300, 4000, 50_000, 1024, 9],
            "storage_class": [
                *["STANDARD"] * 4,
                "DEEP_ARCHIVE",
                "INTELLIGENT_TIERING",
                "STANDARD_IA",
                "STANDARD",
            ],
            "intelligent_tiering_access_tier": [*[None] * 5, "ARCHIVE", None, None],
        }
    )
    manifest = save_inventory([rows], file_format, tmp_path)
    bucket.server.upload(tmp_path / "inventory", bucket.name, "inventory")
    done = bucket.run(
        "audit", "s3://lake/t", "--inventory", bucket.uri(manifest.relative_to(tmp_path)), "--json"
    )
    [table] = done.checked().json["tables"]
    assert (table["files"], table["bytes"]) == (4, 55_025)
    assert "2 files" in findings(table)["archived-objects"]["evidence"]
    assert "1 KiB is stored, and 128 KiB billed" in findings(table)["minimum-billed-size"]["evidence"]
    assert proxy.take_counts() == {"GET": 2}


def test_a_damaged_inventory_is_refused_with_the_cause(tmp_path):
    manifest = save_inventory([rows_of([Entry("t/a", 1, START)])], "CSV", tmp_path)
    [data] = tmp_path.rglob("*.gz")
    good, fields = gzip.decompress(data.read_bytes()), json.loads(manifest.read_text())

    def refusal(*words):
        done = lakepack("audit", "--inventory", manifest, *words)
        assert done.exit_code != 0
        return done.stderr

    assert "not of s3://other" in refusal("s3://other")
    for bad in (b'"lake","t/b"\n', good.replace(b'"1"', b'"one"'), good.replace(b'"1"', b'""')):
        data.write_bytes(gzip.compress(good * 2 + bad))
        assert "row 3" in refusal().lower().replace("#", "")
    manifest.write_text(json.dumps(fields | {"fileSchema": "Bucket, Key"}))
    assert "no size field" in refusal()
    data.unlink()
    assert "cannot find" in refusal()
    manifest.write_text("{}")
    assert "not the manifest.json" in refusal()


def record(minute, operation, key="-", target="/", status=200, agent="Athena", bucket="lake"):
    time = f"{START + timedelta(minutes=minute):%d/%b/%Y:%H:%M:%S} +0000"
    return (
        f"79a5 {bucket} [{time}] 192.0.2.3 arn:aws:iam::1:role/r 3E57 {operation} {key} "
        f'"GET {target} HTTP/1.1" '
        f'{status} - 113 113 7 - "-" "{agent}" - aG9zdA= SigV4 ECDHE AuthHeader lake.example TLSv1.2 - -\n'
    )


def test_access_logs_give_real_requests_and_a_monthly_figure(lake, tmp_path):
    spark = 'Hadoop 3.3.4, aws-sdk-java/1.12 "x"y'
    key = quote(quote("a=b/t/d=1/f.parquet"))
    lake.put("logs/1", (record(0, "REST.GET.OBJECT", key) * 5 + "not a record\n").encode())
    lines = [
        record(1, "REST.HEAD.OBJECT", "a%3Db/t", agent=spark),
        record(2, "REST.GET.OBJECT", key, status=503, agent=spark),
        record(3, "REST.GET.BUCKET", target="/?list-type=2&prefix=a%3Db%2Ft%2Fd%3D1%2F", agent=spark),
        record(4, "REST.PUT.OBJECT", key, agent="Firehose"),
        record(5, "S3.EXPIRE.OBJECT", key),
        record(6, "REST.GET.OBJECT", key, bucket="another"),
        record(1440, "REST.GET.OBJECT", "elsewhere/x"),
    ]
    lake.put("logs/2", "".join(lines).encode())
    listing = writers.save_listing(
        [Entry(f"a=b/t/d=1/{n}.parquet", KB, START) for n in range(10)], tmp_path / "keys"
    )
    done = lake.run(
        "audit", "s3://lake/a=b/t", "--listing", listing, "--access-logs", lake.uri("logs"), "--json"
    )
    [table] = done.checked().json["tables"]
    logs = table["access_logs"]
    assert [logs["requests"][kind] for kind in ("get", "list", "put", "total")] == [7, 1, 1, 9]
    agents = [
        (each["user_agent"], each["requests"]["total"], each["slow_downs"]) for each in logs["user_agents"]
    ]
    assert agents == [("Athena", 5, 0), (spark, 3, 1), ("Firehose", 1, 0)]
    assert table["cost"]["usd_per_month"] == pytest.approx(30 * (7 * 0.0004 + 0.005) / 1000)
    assert table["cost"]["after_compaction"]["get_usd_per_month"] == pytest.approx(30 * 0.7 * 0.0004 / 1000)
    assert f"line 6 of {lake.uri('logs/1')}" in done.stderr

    words = ("audit", "s3://lake/a=b/t", "--listing", listing, "--json", "--access-logs")
    assert (
        lake.run(*words, lake.uri("logs/1")).json["cost"]["usd_per_month"] is None
    )  # One instant is no rate.
    assert "found no S3 server access logs" in lake.run(*words, lake.uri("absent")).stderr
