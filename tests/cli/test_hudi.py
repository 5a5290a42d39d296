"""Hudi tables are only audited. These are laid out by hand, as Hudi's documents describe."""

import json

from audits import findings


def audited(lake, *flags):
    [table] = lake.run("audit", lake.uri("t"), "--json", *flags).json["tables"]
    return table


def test_only_the_latest_slices_count(lake):
    replaced = {"partitionToReplaceFileIds": {"day=1": ["d-0"]}}
    for name, content in {
        ".hoodie/hoodie.properties": b"#\nhoodie.parquet.small.file.limit=0\n",
        ".hoodie/200.commit.requested": b"",
        ".hoodie/200.commit": b"{}",
        ".hoodie/300.replacecommit": json.dumps(replaced).encode(),
        ".hoodie/400.inflight": b"",
        "day=1/.hoodie_partition_metadata": b"#",
        "day=1/a-0_1-2-3_100.parquet": b"old",
        "day=1/.a-0_100.log.1_1-2-3": b"old",
        "day=1/a-0_1-2-3_200.parquet": b"." * 1000,
        "day=1/.a-0_200.log.1_1-2-3": b"." * 200,
        "day=1/b-0_1-2-3_100.parquet": b"." * 30,
        "day=1/b-0_1-2-3_400.parquet": b"not committed",
        "day=1/.c-0_200.log.1_1-2-3": b"." * 4,
        "day=1/d-0_1-2-3_100.parquet": b"clustered away",
    }.items():
        lake.put(f"t/{name}", content)
    table = audited(lake, "--alarm-files", 2, "--target-size", "100MB")
    assert (table["kind"], table["files"], table["bytes"], table["approximate"]) == ("hudi", 3, 1234, False)
    [finding] = findings(table).values()
    assert "hoodie.parquet.small.file.limit=75000000 (now 0)" in finding["fix"]
    assert "hoodie.clustering.plan.strategy.target.file.max.bytes=100000000" in finding["fix"]
    assert finding["command"] is None

    lake.put("t/.hoodie/timeline/500_501.replacecommit", b"Obj\x01")
    assert audited(lake)["approximate"]
