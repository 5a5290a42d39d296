"""Reading Delta logs, for a scan and for an audit."""

import datetime as dt
import json
from decimal import Decimal

import pyarrow as pa
import pytest
from audits import findings
from deltas import Delta, bag, field, metadata, protocol, struct
from lakes import events, open_parquet, parquet
from scans import ids, scan

UUID = "80a083e8-7026-4e79-81be-64bd76c43a11"


@pytest.fixture
def table(lake, delta_rs):
    return Delta(lake, delta_rs)


@pytest.fixture
def local(folder, delta_rs):
    return Delta(folder, delta_rs)


def scanned(table, *flags):
    return bag(scan(table.lake, *flags).to_pylist())


def failure(table):
    done = table.lake.run("scan", table.lake.uri("t"))
    assert done.exit_code == 1
    return done.stderr


def as_parts(checkpoint):
    return {f"3.checkpoint.{n + 1:010}.{2:010}.parquet": parquet(checkpoint[n::2]) for n in range(2)}


def as_v2(checkpoint, extension):
    sidecar = parquet(checkpoint.select(["add", "remove"]))
    actions = [
        {"checkpointMetadata": {"version": 3}},
        protocol("v2Checkpoint"),
        metadata(keys=["kind"]),
        {"sidecar": {"path": "side%20car.parquet", "sizeInBytes": len(sidecar), "modificationTime": 1}},
    ]
    content = "".join(json.dumps(action) + "\n" for action in actions).encode()
    if extension == "parquet":
        own = checkpoint.select(["metaData", "protocol"]).filter(checkpoint["add"].is_null())
        content = parquet(
            own.append_column("sidecar", pa.array([actions[-1]["sidecar"]] + [None] * (len(own) - 1)))
        )
    return {f"3.checkpoint.{UUID}.{extension}": content, "_sidecars/side car.parquet": sidecar}


@pytest.mark.parametrize("has_hint", [True, False])
@pytest.mark.parametrize(
    "rewrite",
    [
        lambda checkpoint: {"3.checkpoint.parquet": parquet(checkpoint)},
        as_parts,
        lambda checkpoint: as_v2(checkpoint, "json"),
        lambda checkpoint: as_v2(checkpoint, "parquet"),
    ],
    ids=["classic", "multi-part", "v2-json", "v2-parquet"],
)
def test_each_kind_of_checkpoint_stands_for_the_commits_before_it(table, rewrite, has_hint):
    lake = table.lake
    table.append(3, partition_by=["kind"])
    table.ask("call", "delete", "id = 3")
    table.ask("call", "create_checkpoint")
    table.append(partition_by=["kind"])
    expected, log = table.rows(), lake.files("t/_delta_log")
    for name in log:
        if name < f"{4:020}" or not (has_hint or name[0].isdigit()):
            lake.delete(f"t/_delta_log/{name}")
    for name, content in rewrite(open_parquet(log[f"{3:020}.checkpoint.parquet"]).read()).items():
        lake.put(f"t/_delta_log/{name.zfill(len(name) + 19) if name[0] == '3' else name}", content)
    lake.put(f"t/_delta_log/{4:020}.checkpoint.{1:010}.{2:010}.parquet", b"the other part was never written")

    assert scanned(table) == expected
    lake.compact()
    assert (scanned(table), len(table.last("add"))) == (expected, 5)


def test_a_gap_or_a_torn_commit_is_an_error(local):
    local.append(3)
    name = f"t/_delta_log/{1:020}.json"
    local.lake.put(name, local.lake.files("")[name][:-30])
    assert "00001.json: it is corrupt" in failure(local)
    local.lake.delete(name)
    assert "lacks some of its commits" in failure(local)


def test_a_scan_has_the_tables_columns_and_types(table):
    keys = {
        "day": pa.array([dt.date(2026, 8, 1), None]),
        "at": pa.array([dt.datetime(2026, 8, 1, 10, tzinfo=dt.UTC), None]),
        "small": pa.array([7, None], pa.int8()),
        "price": pa.array([Decimal("1.50"), None], pa.decimal128(5, 2)),
        "code": pa.array(["07", "7"]),
    }
    table.ask("append", pa.table({**keys, "id": [1, 2]}), partition_by=list(keys))
    table.ask("append", pa.table({**keys, "id": [3, 4], "late": [[1], None]}), schema_mode="merge")
    table.ask("call", "delete", "id = 2")
    rows = scan(table.lake)
    assert rows.column_names == list(table.ask("query")[0])
    assert [rows[name].type for name in keys] == [values.type for values in keys.values()]
    assert sorted(rows.to_pylist(), key=lambda row: row["id"]) == table.ask(
        "query", "SELECT * FROM t ORDER BY id"
    )
    assert sorted(ids(table.lake, "--where", "at = '2026-08-01T10:00:00Z' AND price = 1.5")) == [1, 3]
    assert ids(table.lake, "--where", "late IS NULL AND id < 4") == [1]
    assert ids(table.lake, "--where", "code = 'none'") == []
    assert len(ids(table.lake, "--limit", 2)) == 2
    assert table.lake.run("scan", table.lake.uri("t"), "--count").stdout == "3\n"


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping_renames_drops_and_widens(local, mode):
    def stored(name, kind, number):
        return pa.field(
            name if mode == "name" else f"old-{name}", kind, metadata={"PARQUET:field_id": str(number)}
        )

    def rows(first):
        inner = pa.list_(pa.struct([stored("c5", pa.string(), 5), stored("c6", pa.int64(), 6)]))
        schema = pa.schema([stored("c1", pa.int32(), 1), stored("c2", pa.int64(), 2), stored("c4", inner, 4)])
        return pa.table([[first, first + 1], [0, 0], [[("a", 0)], None]], schema=schema)

    element = struct(field("label", "string", "c5", 5), field("added", "long", "c7", 7))
    schema = struct(
        field("id", "long", "c1", 1),
        field("c2", "string", "c8", 8),
        field("the key", "string", "c3", 3),
        field("items", {"type": "array", "elementType": element, "containsNull": True}, "c4", 4),
    )
    adds = [
        local.file(f"{prefix}/part.parquet", rows(n), {"c3": "k"}) for prefix, n in (("Zq", 0), ("a7", 2))
    ]
    settings = {"columnMapping.mode": mode}
    local.commit(
        0, protocol("columnMapping", "typeWidening"), metadata(schema, ["the key"], **settings), *adds
    )
    items = [{"label": "a", "added": None}]
    expected = [{"id": n, "c2": None, "the key": "k", "items": None if n % 2 else items} for n in range(4)]

    assert scan(local.lake).to_pylist() == expected
    assert ids(local.lake, "--where", "id >= 3 AND c2 IS NULL") == [3]
    assert scan(local.lake, "--with-path")["$path"][0].as_py() == local.lake.uri("t/Zq/part.parquet")
    local.lake.compact()
    [add] = local.last("add")
    assert (scan(local.lake).to_pylist(), add["partitionValues"]) == (expected, {"c3": "k"})
    assert json.loads(add["stats"])["maxValues"] == {"c1": 3}


def test_an_unknown_reader_feature_is_refused(local):
    local.commit(0, protocol("catalogManaged"), metadata(), local.file("a.parquet", events(0)))
    assert "catalogManaged" in failure(local)
    done = local.lake.run("audit", local.lake.uri("t"), "--json").json
    assert (done["tables"][0]["approximate"], "catalogManaged" in done["warnings"][0]) == (True, True)


def test_the_audit_counts_live_files_and_its_command_works(table):
    lake = table.lake
    table.append(6)
    lake.add("plain", 1)

    def audited():
        found = lake.run("audit", lake.uri(""), "--json", "--alarm-files", 3, "--sample", 2).json["tables"]
        return next(each for each in found if each["kind"] == "delta")

    before = audited()
    assert (before["files"], before["approximate"], before["sample"]["files"]) == (6, False, 2)
    [finding] = findings(before).values()
    assert finding["command"] == f"lakepack compact {lake.uri('t')}"
    lake.compact()
    assert (audited()["files"], audited()["health"]) == (1, "healthy")


def test_its_files_are_not_copied_as_they_lie(local):
    local.append(2)
    lake = local.lake
    assert "Delta Lake" in lake.compact("--output", lake.uri("copy"), expect=1).stderr
    done = lake.run("repartition", lake.uri("t"), lake.uri("copy"), "--partition-by", "kind", "--yes")
    assert (done.exit_code, "without its log" in done.stderr, lake.files("copy")) == (1, True, {})
