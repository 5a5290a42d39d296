"""Tells the core of an Iceberg table's files, and runs it on them."""

import json
import re
from collections import defaultdict
from typing import Any

from pyiceberg.manifest import ManifestEntry
from pyiceberg.table import Table

from lakepack import _core
from lakepack._errors import Error
from lakepack._iceberg_avro import require_codec
from lakepack._iceberg_commits import Publisher
from lakepack._iceberg_internals import (
    Version,
    data_folder,
    manifest_codec,
    partition_of,
    partition_texts,
    times_added,
)
from lakepack._iceberg_store import key_vendor, store_of, with_write_headers, writing_with_headers

S3_TABLES_BUCKET = re.compile(r"s3[an]?://[^/]*--table-s3(/|$)")


def run_audit(table: Table, options: dict[str, Any]) -> tuple[str, str, str, str]:
    table.refresh()
    return _core.audit_external(options, describe(table, Version(table)), key_vendor(table))


def run_compaction(
    table: Table, options: dict[str, Any], confirm: "_core.Confirm", progress: "_core.OnProgress"
) -> tuple[str, str, str]:
    table.refresh()
    if table.format_version > 2:
        raise Error(
            f"cannot compact {name_of(table)}: format version {table.format_version} needs row lineage, "
            "which lakepack does not write; run rewrite_data_files in Spark"
        )
    if any(
        S3_TABLES_BUCKET.match(each)
        for each in (table.location(), table.properties.get("write.data.path", ""))
    ):
        raise Error(
            f"cannot compact {name_of(table)}: it is in Amazon S3 Tables, whose buckets cannot be listed, "
            "so lakepack could not check what it writes there; S3 Tables compacts its own tables, by its "
            "maintenance settings"
        )
    require_codec(manifest_codec(table))
    options = with_write_headers(table, options)
    start = Version(table)
    written = writing_with_headers(table, options)
    publisher = Publisher(written, start)
    try:
        return _core.compact_external(
            options | {"uri": "."},
            describe(table, start),
            key_vendor(table),
            publisher.publish,
            confirm,
            progress,
        )
    finally:
        table.metadata, table.metadata_location = written.metadata, written.metadata_location


def name_of(table: Table) -> str:
    return ".".join(table.name())


def describe(table: Table, version: Version) -> str:
    """The facts that api/external.cc reads."""
    groups: dict[object, list[ManifestEntry]] = defaultdict(list)
    for entry in version.data.values():
        groups[partition_of(entry.data_file)].append(entry)
    times = times_added(table, version)
    partitions = []
    for entries in groups.values():
        first = entries[0].data_file
        files = [
            {
                "uri": entry.data_file.file_path,
                "size": entry.data_file.file_size_in_bytes,
                "added_ms": times[entry.data_file.file_path],
                "delete_files": len(version.deletes_of(entry)),
            }
            for entry in entries
        ]
        partitions.append(
            {
                "key": partition_texts(table, first),
                "older_spec": None if first.spec_id == table.spec().spec_id else first.spec_id,
                "location": data_folder(table, first),
                "files": files,
            }
        )

    return json.dumps(
        {
            "name": name_of(table),
            "kind": "iceberg",
            "advice": "run lakepack.iceberg.compact, or python -m lakepack.iceberg compact",
            "location": table.location(),
            "keys": sorted({field.name for spec in table.specs().values() for field in spec.fields}),
            "store": store_of(table.io.properties),
            "partitions": partitions,
        }
    )
