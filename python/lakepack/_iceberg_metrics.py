"""The metrics of an output's manifest entry. Readers skip files by them, so doubt leaves a bound out."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import types
from pyiceberg.conversions import to_bytes
from pyiceberg.table import Table

USUAL_MODE = "truncate(16)"
LAST_CHARACTER = 0x10FFFF
SURROGATES = range(0xD800, 0xE000)


def leaf_ids(field: pa.Field, role: str, mapping: Sequence[Any]) -> Iterator[int | None]:
    """The field id of each leaf, in the file's order. A file with none goes by the name mapping."""
    mapped = next((each for each in mapping if role in each.names), None)
    kind = field.type.storage_type if isinstance(field.type, pa.BaseExtensionType) else field.type
    if pa.types.is_map(kind):
        children = [(kind.key_field, "key"), (kind.item_field, "value")]
    elif pa.types.is_struct(kind):
        children = [(child, child.name) for child in kind]
    elif pa.types.is_nested(kind):
        children = [(kind.value_field, "element")]
    else:
        own = (field.metadata or {}).get(b"PARQUET:field_id")
        yield int(own) if own is not None else None if mapped is None else mapped.field_id
        return
    for child, child_role in children:
        yield from leaf_ids(child, child_role, () if mapped is None else mapped.fields)


def value_of(raw: Any, column: Any, kind: types.IcebergType) -> Any:
    """A bound of the footer as the table's type has it, or None if the file has it otherwise."""
    logical = json.loads(column.logical_type.to_json())
    match kind:
        case types.DecimalType() if logical.get("scale") == kind.scale:
            units = int.from_bytes(raw, signed=True) if isinstance(raw, bytes) else raw
            return Decimal(f"{units}E-{kind.scale}")
        case types.TimestampType() | types.TimestamptzType() | types.TimeType():
            return raw if logical.get("timeUnit") == "microseconds" else None
        case types.IntegerType() | types.LongType() | types.DateType():
            return raw if isinstance(raw, int) and logical.get("isSigned", True) else None
        case types.FloatType() | types.DoubleType():
            return raw if isinstance(raw, float) else None
        case types.StringType() | types.BinaryType() | types.FixedType() | types.UUIDType():
            return raw if isinstance(raw, bytes) else None
        case types.BooleanType():
            return raw
    return None


def shortened(least: bytes, most: bytes, length: int, is_text: bool) -> tuple[bytes, bytes] | None:
    """Bounds of so many characters or bytes that still hold all the values."""
    try:
        low, high = ([*map(ord, each.decode())] if is_text else [*each] for each in (least, most))
    except UnicodeDecodeError:
        return None
    if len(high) > length:
        high = high[:length]
        while high and high[-1] == (LAST_CHARACTER if is_text else 0xFF):
            high.pop()
        if not high:
            return None
        high[-1] = SURROGATES.stop if high[-1] + 1 in SURROGATES else high[-1] + 1
    if is_text:
        return "".join(map(chr, low[:length])).encode(), "".join(map(chr, high)).encode()
    return bytes(low[:length]), bytes(high)


def bounds_of(
    chunks: list[Any], column: Any, kind: types.PrimitiveType, mode: str
) -> tuple[bytes, bytes] | None:
    filled = [chunk.statistics for chunk in chunks if chunk.statistics.null_count < chunk.num_values]
    if not filled or not all(each.has_min_max for each in filled):
        return None
    values = [value_of(raw, column, kind) for each in filled for raw in (each.min_raw, each.max_raw)]
    if None in values:
        return None
    # The footer has -0.0 for a least zero, and 0.0 for a greatest, and Iceberg orders them so.
    least, most = min(values[::2]), max(values[1::2])
    if not isinstance(least, bytes):
        return to_bytes(kind, least), to_bytes(kind, most)
    if isinstance(kind, types.FixedType | types.UUIDType):
        return least, most
    length = re.fullmatch(r"truncate\((\d+)\)", mode)
    return shortened(
        least, most, int(length[1]) if length else len(most) + len(least), kind == types.StringType()
    )


def read_metrics(table: Table, location: str) -> dict[str, Any]:
    with table.io.new_input(location).open() as stream:
        footer = pq.read_metadata(stream)
    schema = table.schema()
    mapping = list(table.name_mapping() or ())
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    names = (
        "column_sizes",
        "value_counts",
        "null_value_counts",
        "nan_value_counts",
        "lower_bounds",
        "upper_bounds",
    )
    metrics: dict[str, Any] = {name: {} for name in names}
    ids = [each for field in footer.schema.to_arrow_schema() for each in leaf_ids(field, field.name, mapping)]
    for number, field_id in zip(range(footer.num_columns), ids, strict=True):
        name = None if field_id is None else schema.find_column_name(field_id)
        if field_id is None or name is None:  # It has been dropped.
            continue
        usual = table.properties.get("write.metadata.metrics.default", USUAL_MODE)
        mode = table.properties.get(f"write.metadata.metrics.column.{name}", usual).strip().lower()
        chunks = [group.column(number) for group in groups]
        metrics["column_sizes"][field_id] = sum(chunk.total_compressed_size for chunk in chunks)
        column = footer.schema.column(number)
        # Parquet's counts for the inside of a list or a map do not mean what Iceberg's do.
        if mode == "none" or column.max_repetition_level > 0:
            continue
        metrics["value_counts"][field_id] = sum(chunk.num_values for chunk in chunks)
        if not all(chunk.is_stats_set and chunk.statistics.has_null_count for chunk in chunks):
            continue
        metrics["null_value_counts"][field_id] = sum(chunk.statistics.null_count for chunk in chunks)
        kind = schema.find_type(field_id)
        if mode == "counts" or not isinstance(kind, types.PrimitiveType):
            continue
        if bounds := bounds_of(chunks, column, kind, mode):
            metrics["lower_bounds"][field_id], metrics["upper_bounds"][field_id] = bounds
            if isinstance(kind, types.FloatType | types.DoubleType):
                metrics["nan_value_counts"][field_id] = 0  # lakepack writes no bounds beside a NaN.
    firsts = (group.column(0) for group in groups)
    offsets = [
        first.dictionary_page_offset if first.has_dictionary_page else first.data_page_offset
        for first in firsts
    ]
    return metrics | {"split_offsets": offsets}
