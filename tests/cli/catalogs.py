"""A database of moto's Glue server, whose tables lie in a bucket of MinIO."""

import json
import uuid
from collections import Counter

from lakes import EAGER, open_parquet

from bench.proxy import Reply

PARQUET = {"SerializationLibrary": "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"}
EVENTS = {"id": "bigint", "kind": "string", "cost": "double"}


def columns(types):
    return [{"Name": name, "Type": kind} for name, kind in types.items()]


def operation(request):
    return request.headers["x-amz-target"].removeprefix("AWSGlue.")


def glue_error(code):
    return Reply(400, json.dumps({"__type": code, "Message": code}).encode())


class Database:
    """The usual table is t, in the folder t, with the key day."""

    def __init__(self, server, lake):
        self.client, self.lake = server.glue, lake
        self.name = f"db_{uuid.uuid4().hex}"
        self.port = server.port
        self.client.create_database(DatabaseInput={"Name": self.name})

    @property
    def env(self):
        return self.lake.env | {"AWS_ENDPOINT_URL_GLUE": f"http://127.0.0.1:{self.port}"}

    def uri(self, table="t"):
        return f"glue://{self.name}/{table}"

    def create(self, table="t", keys=None, types=EVENTS, parameters=None, **storage):
        descriptor = {
            "Location": self.lake.uri(table),
            "Columns": columns(types),
            "SerdeInfo": PARQUET,
        } | storage
        self.client.create_table(
            DatabaseName=self.name,
            TableInput={
                "Name": table,
                "PartitionKeys": columns({"day": "int"} if keys is None else keys),
                "StorageDescriptor": descriptor,
                "Parameters": parameters or {},
            },
        )

    def table(self, table="t"):
        return self.client.get_table(DatabaseName=self.name, Name=table)["Table"]

    def register(self, day, location=None, table="t", **storage):
        place = {"Location": location or self.lake.uri(f"{table}/day={day}")}
        descriptor = self.table(table)["StorageDescriptor"] | place | storage
        entry = {"Values": [str(day)], "StorageDescriptor": descriptor, "Parameters": {"owner": "search"}}
        self.client.create_partition(DatabaseName=self.name, TableName=table, PartitionInput=entry)

    def fill(self, days, files=3):
        for day in days:
            self.lake.add(f"t/day={day}", files)
            self.register(day)

    def partitions(self, table="t"):
        found = self.client.get_partitions(DatabaseName=self.name, TableName=table)["Partitions"]
        return {"/".join(each["Values"]): each for each in found}

    def locations(self, table="t"):
        entries = self.partitions(table) if self.table(table)["PartitionKeys"] else {"": self.table(table)}
        return {values: each["StorageDescriptor"]["Location"] for values, each in entries.items()}

    def query(self, table="t"):
        """Each id with its partition, read as an engine would: the catalog, then listings, then the files."""
        found = Counter()
        for values, location in self.locations(table).items():
            bucket, _, prefix = location.partition("://")[2].partition("/")
            for key in self.lake.server.sizes(bucket, prefix.rstrip("/") + "/"):
                if key.rpartition("/")[2][0] not in "._":
                    content = self.lake.client.get_object(Bucket=bucket, Key=key)["Body"].read()
                    found.update((values, each) for each in open_parquet(content).read()["id"].to_pylist())
        return found

    def run(self, *words, expect=0):
        plain, self.lake.env = self.lake.env, self.env
        try:
            done = self.lake.run(*words)
        finally:
            self.lake.env = plain
        assert done.exit_code == expect, done.stderr
        return done

    def compact(self, *flags, table="t", expect=0):
        return self.run("compact", self.uri(table), *EAGER, *flags, expect=expect)

    def scan(self, *flags, table="t"):
        lines = self.run("scan", self.uri(table), "--format", "jsonl", *flags).stdout.splitlines()
        return [json.loads(line) for line in lines]
