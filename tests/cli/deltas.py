"""Delta tables, which delta-rs writes and judges, and whose logs a test can read and forge."""

import json
from collections import Counter
from urllib.parse import unquote

from lakes import events, parquet


def bag(rows):
    return Counter(repr(sorted(row.items())) for row in rows)


def field(name, kind, physical=None, number=None):
    mapping = {"delta.columnMapping.physicalName": physical, "delta.columnMapping.id": number}
    return {"name": name, "type": kind, "nullable": True, "metadata": mapping if physical else {}}


def struct(*fields):
    return {"type": "struct", "fields": list(fields)}


def metadata(schema=None, keys=(), **settings):
    schema = schema or struct(field("id", "long"), field("kind", "string"), field("cost", "double"))
    return {
        "metaData": {
            "id": "4b2c0f3e-0000-4000-8000-000000000000",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(schema),
            "partitionColumns": list(keys),
            "configuration": {f"delta.{name}": value for name, value in settings.items()},
        }
    }


def protocol(*both, writer=()):
    features = {"readerFeatures": list(both), "writerFeatures": [*both, *writer]}
    return {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}}


class Delta:
    def __init__(self, lake, oracle, path="t"):
        self.lake, self.oracle, self.path = lake, oracle, path
        server = getattr(lake, "server", None)
        self.storage = server.env | {"AWS_ALLOW_HTTP": "true"} if server else {}

    def ask(self, function, *arguments, **options):
        return self.oracle(function, self.lake.uri(self.path), self.storage, *arguments, **options)

    def append(self, files=1, rows=10, **options):
        for _ in range(files):
            self.ask("append", events(next(self.lake.numbers) * 10**6, rows), **options)

    def rows(self, where="true", version=None):
        return bag(self.ask("query", f"SELECT * FROM t WHERE {where}", version))

    def commits(self):
        log = self.lake.files(f"{self.path}/_delta_log")
        names = sorted(name for name in log if name.removesuffix(".json").isdigit())
        return [[json.loads(line) for line in log[name].splitlines()] for name in names]

    def last(self, kind):
        return [action[kind] for action in self.commits()[-1] if kind in action]

    def commit(self, version, *actions):
        lines = "".join(json.dumps(action) + "\n" for action in actions)
        self.lake.put(f"{self.path}/_delta_log/{version:020}.json", lines.encode())

    def file(self, path, rows, values=None, writing=None, **more):
        """Stores a data file, and returns the action that adds it."""
        content = parquet(rows, **(writing or {}))
        self.lake.put(f"{self.path}/{unquote(path)}", content)
        facts = {"size": len(content), "modificationTime": 1, "dataChange": True}
        return {"add": {"path": path, "partitionValues": values or {}, **facts, **more}}
