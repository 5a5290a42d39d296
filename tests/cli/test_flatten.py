"""compact --flatten."""

import shlex
from collections import Counter

import pytest
from lakes import events, parquet


def by_partition(lake, path="t"):
    return Counter((folder.split("/")[0], row) for folder, row in lake.rows(path).elements())


def test_nested_files_are_merged_or_lifted_into_their_partition(lake):
    for folder in ("t/d=1", "t/d=1/batch.1", "t/d=1/run/deep", "t/d=2/only", "t/d=3/h=1"):
        lake.add(folder, 1)
    large = parquet(events(9 * 10**7, 5000))
    lake.put("t/d=1/run/large.parquet", large)
    lake.put("t/d=1/run/_SUCCESS", b"")
    rows, greatest = by_partition(lake), max(lake.files("t/d=1"))
    done = lake.compact("--flatten", "--small-size", "20KB")
    assert "Engines that skip nested folders will now see the rows of the 4 files" in done.stdout
    assert by_partition(lake) == rows
    lifted = {name: content for name, content in lake.files("t/d=1").items() if name != "run/_SUCCESS"}
    assert (len(lifted), large in lifted.values()) == (2, True)
    assert not any("/" in name for name in [*lifted, *lake.files("t/d=2")])
    assert max(lifted) > greatest
    assert len(lake.files("t/d=3/h=1")) == 1
    before = lake.files()
    lake.compact("--flatten", "--small-size", "20KB")
    assert lake.files() == before


def test_the_audits_command_lifts_them(folder):
    folder.add("t/d=1/a", 1)
    folder.add("t/d=1/b", 1)
    [finding] = folder.run("audit", folder.uri("t"), "--json").json["tables"][0]["findings"]
    folder.run(*shlex.split(finding["command"])[1:], "--yes", "--min-age", "0s").checked()
    assert [name.count("/") for name in folder.files()] == [1]


def test_undo_brings_the_originals_back_beside_each_other(folder):
    folder.add("t/d=1/a", 1)
    folder.add("t/d=1/b", 1)
    before = sorted(folder.files().values())
    run = folder.compact("--flatten", "--keep-originals", "1d", "--json").json["run_id"]
    folder.run("undo", folder.uri("t"), run, "--yes").checked()
    assert sorted(folder.files().values()) == before


def test_a_copy_is_flat_or_nested_and_never_both(folder):
    folder.add("t/d=1/a", 2)
    folder.compact("--flatten", "--output", folder.uri("flat"))
    folder.compact("--output", folder.uri("nested"))
    assert by_partition(folder, "flat") == by_partition(folder)
    assert "with --flatten" in folder.compact("--output", folder.uri("flat"), expect=1).stderr
    assert (
        "without --flatten" in folder.compact("--flatten", "--output", folder.uri("nested"), expect=1).stderr
    )


@pytest.mark.parametrize("marker", ["_delta_log/00000000000000000000.json", "_temporary/0/part"])
def test_a_nested_table_or_job_keeps_its_partition_as_it_is(folder, marker):
    folder.add("t/env=prod/orders", 2)
    folder.add("t/env=test", 1)
    folder.put(f"t/env=prod/orders/{marker}", b"{}")
    before = folder.files()
    assert "Busy" in folder.compact("--flatten").stdout
    assert folder.files() == before


def test_what_is_not_whole_data_is_not_lifted(folder):
    folder.add("t/d=1", 2)
    folder.compact("--sort-by", "id")
    folder.put("t/d=1/new/open.parquet", b"")
    folder.put("t/d=2/old/dump.tar", b"x" * 2000)
    folder.put("t/d=2/old/cut.parquet", parquet(events(0, 500))[:-9])
    before = folder.files()
    for flags in [("--small-size", "1000"), ("--sort-by", "id")]:
        assert "cut.parquet" in folder.compact("--flatten", *flags, expect=3).stderr
        assert {
            name: before[name] for name in before if name.count("/") == 2
        }.items() < folder.files().items()
