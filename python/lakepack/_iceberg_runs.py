"""Tells the core of an Iceberg table's files, and commits what it makes of them."""

import json
import random
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from pyiceberg.exceptions import CommitFailedException
from pyiceberg.manifest import DataFile, ManifestEntry
from pyiceberg.table import Table

from lakepack import _core
from lakepack._errors import Error
from lakepack._iceberg_internals import (
    Version,
    commit_replace,
    data_folder,
    new_data_file,
    partition_of,
    schema_for,
)
from lakepack._iceberg_metrics import read_metrics

MOST_TRIES = 20
LONGEST_PAUSE_SECONDS = 0.5
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def run_audit(table: Table, options: dict[str, Any]) -> tuple[str, str, str, str]:
    table.refresh()
    return _core.audit_external(options, describe(table, Version(table)))


def run_compaction(table: Table, options: dict[str, Any]) -> tuple[str, str, str]:
    table.refresh()
    if table.format_version > 2:
        raise Error(
            f"cannot compact {name_of(table)}: format version {table.format_version} needs row lineage, "
            "which lakepack does not write; run rewrite_data_files in Spark"
        )
    start = Version(table)
    publisher = Publisher(table, start)
    return _core.compact_external(options | {"uri": "."}, describe(table, start), publisher.publish)


def name_of(table: Table) -> str:
    return ".".join(table.name())


def core_uri(location: str) -> str:
    """As the core spells it."""
    scheme, separator, rest = location.partition(":/")
    if not separator:
        return location
    if scheme == "file":
        return "/" + rest.lstrip("/")
    return f"s3:/{rest}" if scheme in {"s3a", "s3n"} else location


def path_of(table: Table, file: DataFile) -> str:
    """Its partition as key=value folders. Those of an older spec lie under a folder of their own."""
    spec = table.specs()[file.spec_id]
    types = spec.partition_type(schema_for(table, file.spec_id)).fields
    path = "" if file.spec_id == table.spec().spec_id else f"spec-{file.spec_id}/"
    for position, (field, typed) in enumerate(zip(spec.fields, types, strict=True)):
        value = file.partition[position]
        text = NULL_PARTITION if value is None else field.transform.to_human_string(typed.field_type, value)
        path += f"{quote(field.name, safe='')}={quote(text, safe=' +')}/"
    return path


def describe(table: Table, version: Version) -> str:
    """The facts that api/external.cc reads."""
    groups: dict[object, list[ManifestEntry]] = defaultdict(list)
    for entry in version.data.values():
        groups[partition_of(entry.data_file)].append(entry)
    times = {snapshot.snapshot_id: snapshot.timestamp_ms for snapshot in table.snapshots()}
    partitions: dict[str, dict[str, Any]] = {}
    for entries in groups.values():
        first = entries[0].data_file
        path = path_of(table, first)
        while path in partitions:  # Two values may read alike, and must still not share a file.
            path += "other/"
        files = [
            {
                "uri": entry.data_file.file_path,
                "size": entry.data_file.file_size_in_bytes,
                "added_ms": times.get(entry.snapshot_id or 0, 0),
                "has_deletes": bool(version.deletes_of(entry)),
            }
            for entry in entries
        ]
        partitions[path] = {"path": path, "location": data_folder(table, first), "files": files}

    def setting(name: str) -> str:
        return str(table.io.properties.get(f"s3.{name}") or table.io.properties.get(f"client.{name}") or "")

    return json.dumps(
        {
            "name": name_of(table),
            "kind": "iceberg",
            "advice": "run lakepack.iceberg.compact, or python -m lakepack.iceberg compact",
            "location": table.location(),
            "keys": sorted({field.name for spec in table.specs().values() for field in spec.fields}),
            "store": {
                "endpoint": setting("endpoint"),
                "region": setting("region"),
                "key_id": setting("access-key-id"),
                "secret": setting("secret-access-key"),
                "token": setting("session-token"),
            },
            "partitions": list(partitions.values()),
        }
    )


@dataclass
class Replacement:
    removed: list[ManifestEntry]
    added: list[DataFile]
    refusal: str = ""


class Publisher:
    def __init__(self, table: Table, start: Version) -> None:
        self.table = table
        self.start = start
        self.latest = start
        self.by_core_uri = {core_uri(path): entry for path, entry in start.data.items()}

    def publish(self, encoded: str) -> str:
        replacements = [self.prepare(each) for each in json.loads(encoded)]
        outcome, detail = self.commit(replacements)
        return json.dumps(
            [
                {"outcome": "refused", "detail": each.refusal}
                if each.refusal
                else {"outcome": outcome, "detail": detail}
                for each in replacements
            ]
        )

    def prepare(self, made: dict[str, Any]) -> Replacement:
        replacement = Replacement([self.by_core_uri[source["uri"]] for source in made["removed"]], [])
        for source, entry in zip(made["removed"], replacement.removed, strict=True):
            if source["rows"] != (listed := entry.data_file.record_count):
                replacement.refusal = f"{source['uri']} has {source['rows']} rows, not {listed} as listed"
        like = replacement.removed[0].data_file
        for output in made["added"]:
            # The table keeps its own spelling of the scheme.
            location = data_folder(self.table, like) + output["uri"].rpartition("/")[2]
            if core_uri(location) != output["uri"]:
                location = output["uri"]
            metrics = read_metrics(self.table, location)
            replacement.added.append(new_data_file(like, location, output["size"], output["rows"], metrics))
        return replacement

    def conflict_of(self, replacement: Replacement) -> str:
        for entry in replacement.removed:
            path = entry.data_file.file_path
            now = self.latest.data.get(path)
            if now is None or now.sequence_number != entry.sequence_number:
                return f"another writer removed {path}"
            if self.latest.lists_twice(path):
                return f"the table lists {path} twice, so that its rows count twice"
            # An equality delete since the start applies to the outputs too, which have the start's number.
            if any(
                not delete.is_by_equality or delete.sequence_number <= self.start.sequence_number
                for delete in self.latest.deletes_of(now)
            ):
                return f"another writer deleted rows of {path}"
        return ""

    def commit(self, replacements: list[Replacement]) -> tuple[str, str]:
        """The outcome for those that it does not refuse one by one.

        Whatever the catalog answers, the table is the judge. A commit that seemed to fail may still land,
        until the branch has moved on. Only then can a conflict appear, so a refusal is final.
        """
        sent: list[int] = []
        self.table.refresh()
        for _ in range(MOST_TRIES):
            self.latest = Version(self.table, self.latest)
            for each in replacements:
                each.refusal = each.refusal or self.conflict_of(each)
            unhindered = [each for each in replacements if not each.refusal]
            if not unhindered or self.table.format_version > 2:
                return "unknown" if sent else "refused", "the table's format version has changed"
            sent.append(self.table.metadata.new_snapshot_id())
            next_number = self.table.metadata.next_sequence_number()
            failure = commit_replace(
                self.table,
                self.latest,
                sent[-1],
                {entry.data_file.file_path for each in unhindered for entry in each.removed},
                [file for each in unhindered for file in each.added],
                self.start.sequence_number,
            )
            if failure:
                time.sleep(random.uniform(0, LONGEST_PAUSE_SECONDS))
            try:
                self.table.refresh()
            except Exception as error:
                return ("unknown", repr(error)) if failure else ("committed", self.table.location())
            if failure is None or any(map(self.table.snapshot_by_id, sent)):
                return "committed", self.table.metadata_location
            if (
                not isinstance(failure, CommitFailedException)
                and self.table.metadata.next_sequence_number() == next_number
            ):
                return "unknown", repr(failure)
        return "unknown", f"other writers seemed to come first {MOST_TRIES} times"
