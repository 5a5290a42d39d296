"""Dropping the catalog's partitions whose data is gone."""

import json

import pytest
from catalogs import glue_error, operation

from bench.proxy import Reply


@pytest.fixture(autouse=True)
def table(glue):
    glue.create(keys={"day": "string"})


def prune(glue, *flags, expect=0):
    return glue.run("prune", glue.uri(), "--yes", "--min-age", "0s", "--json", *flags, expect=expect)


def statuses(done):
    return {each["values"][0]: each["status"] for each in done.json["result"]["partitions"]}


def test_only_empty_partitions_go_and_the_receipt_brings_them_back(glue):
    lake = glue.lake
    for day in range(60):
        glue.register(day)
    kept = {1: "a.parquet", 2: "deep/er/a", 3: "_temporary/0/a", 4: "_delta_log/0.json", 5: "no-bytes"}
    for day, name in (kept | {6: "_SUCCESS", 7: "._SUCCESS.crc"}).items():
        lake.put(f"t/day={day}/{name}", b"")
    before, files = glue.partitions(), lake.files()

    assert "Drop 55 of 60" in glue.run("prune", glue.uri(), "--min-age", "0s", expect=2).stdout
    result = prune(glue).json["result"]
    assert (result["dropped"], list(glue.partitions()), lake.files()) == (55, list("12345"), files)

    header, *records = map(
        json.loads, lake.files("")[result["receipt"].removeprefix(lake.uri(""))].splitlines()
    )
    assert (header["format"], header["version"], header["partitions"]) == ("lakepack-prune", 1, 55)
    glue.client.batch_create_partition(DatabaseName=glue.name, TableName="t", PartitionInputList=records)
    for values, entry in glue.partitions().items():
        assert entry | {"CreationTime": None} == before.pop(values) | {"CreationTime": None}
    assert not before


def test_recent_ones_are_spared(glue, glue_proxy):
    def made_long_ago(_request, apply):
        reply = apply()
        answer = json.loads(reply.body)
        for entry in answer.get("Partitions", [answer.get("Partition", {})]):
            if entry.get("Values") != ["new"]:
                entry["CreationTime"] = 1e9
        return Reply(reply.status, json.dumps(answer).encode())

    for day in ("new", "touched", "2020-01-01", "2099-01-01"):
        glue.register(day)
    glue.lake.put("t/day=touched/_SUCCESS", b"")
    glue_proxy.rule = made_long_ago
    done = glue.run("prune", glue.uri(), "--yes", "--json")
    assert statuses(done) == {
        "2020-01-01": "dropped",
        "2099-01-01": "recent",
        "new": "recent",
        "touched": "recent",
    }


def test_a_listing_that_fails_is_never_empty(glue, proxy):
    for day in (1, 2):
        glue.register(day)
    glue.register(3, "s3://no-such-bucket/x")
    glue.register(4, "hdfs://cluster/x")
    glue.register(5, glue.lake.uri("t//day=5"))
    glue.register(6, glue.lake.uri("t/manifest"))
    glue.lake.put("t/manifest", b"{}")
    denied = Reply.error(403, "AccessDenied")
    proxy.rule = lambda request, apply: denied if request.query.get("prefix") == ["t/day=2/"] else apply()
    done = prune(glue, expect=3)
    assert statuses(done) == {"1": "dropped", "2": "failed", "3": "failed", "4": "failed", "5": "failed"}
    assert (list(glue.partitions()), "AccessDenied" in done.stderr) == (list("23456"), True)


@pytest.mark.parametrize("moment", ["GetPartition", "BatchDeletePartition"])
def test_data_that_arrives_after_the_plan_keeps_its_partition(glue, glue_proxy, moment):
    def rule(request, apply):
        if operation(request) == moment:
            glue.lake.put("t/day=1/late.parquet", b"rows")
        return apply()

    for day in (1, 2):
        glue.register(day)
    glue_proxy.rule = rule
    assert statuses(prune(glue)) == {"1": "changed", "2": "dropped"}
    assert [each["Parameters"] for each in glue.partitions().values()] == [{"owner": "search"}]


def test_nothing_is_dropped_without_its_receipt(glue, proxy):
    glue.register(1)
    proxy.rule = lambda request, apply: (
        Reply.error(403, "AccessDenied") if request.method == "PUT" else apply()
    )
    prune(glue, expect=1)
    assert list(glue.partitions()) == ["1"]


def test_an_error_for_one_entry_and_a_lost_reply(glue, glue_proxy):
    def rule(request, apply):
        if operation(request) != "BatchDeletePartition":
            return apply()
        tries.append(apply())
        if len(tries) == 1:
            return glue_error("InternalServiceException")
        errors = json.loads(tries[-1].body)["Errors"]
        errors[0]["ErrorDetail"] = {"ErrorCode": "AccessDeniedException", "ErrorMessage": "not this one"}
        return Reply(200, json.dumps({"Errors": errors}).encode())

    for day in (1, 2, 3):
        glue.register(day)
    tries, glue_proxy.rule = [], rule
    assert statuses(prune(glue, "--where", "day < '3'", expect=3)) == {"1": "failed", "2": "dropped"}
