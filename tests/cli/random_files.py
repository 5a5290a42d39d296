"""Parquet files of random values, encodings, page versions and codecs, and a check of their outputs."""

import math
from decimal import Decimal

import pyarrow as pa
from hypothesis import strategies as st
from lakes import open_parquet, parquet

CODECS = ["none", "snappy", "snappy", "zstd", "gzip", "lz4", "brotli"]
ENCODINGS = {
    "BOOLEAN": ["PLAIN", "RLE"],
    "INT32": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT64": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT96": ["PLAIN"],
    "FLOAT": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "DOUBLE": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}


LEAVES = [
    *(pa.bool_(), pa.int8(), pa.int32(), pa.int64(), pa.uint16(), pa.uint32(), pa.uint64()),
    *(pa.float16(), pa.float32(), pa.float64(), pa.string(), pa.binary(), pa.binary(3), pa.binary(8)),
    *(pa.decimal128(7, 2), pa.decimal128(16, 0), pa.decimal128(33, 5), pa.date32(), pa.timestamp("us")),
]

types = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.one_of(
        inner.map(pa.list_),
        inner.map(lambda kind: pa.map_(pa.string(), kind)),
        st.tuples(inner, inner).map(lambda kinds: pa.struct({"a": kinds[0], "b": kinds[1]})),
    ),
    max_leaves=3,
)


def random_leaf(rng, kind):
    if pa.types.is_boolean(kind):
        return rng.random() < 0.5
    if pa.types.is_integer(kind):
        low = -(2 ** (kind.bit_width - 1)) if pa.types.is_signed_integer(kind) else 0
        return low + rng.getrandbits(kind.bit_width)
    if pa.types.is_floating(kind):
        return (
            rng.choice([0.0, -0.0, math.inf, -math.inf, math.nan])
            if rng.random() < 0.02
            else rng.uniform(-999, 999)
        )
    if pa.types.is_decimal(kind):
        return Decimal(f"{rng.randrange(1 - 10**kind.precision, 10**kind.precision)}E-{kind.scale}")
    if pa.types.is_temporal(kind):
        return rng.randrange(-50_000, 50_000)
    if pa.types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    prefix = rng.choice([0, 0, 0, 0, 30, 70, 1100])
    if pa.types.is_binary(kind):
        return b"\xff" * prefix + rng.randbytes(rng.randrange(9))
    return "é" * prefix + "".join(rng.choices("az\x7fé日😀\U0010ffff", k=rng.randrange(9)))


def value_maker(rng, kind, nullable=True):
    """A function that gives one file's values of a type, with a share of nulls and a variety of its own."""
    nulls = rng.choice([0, 0, 0.1, 0.9, 1]) if nullable else 0
    if pa.types.is_map(kind):
        item = value_maker(rng, kind.item_type)
        return lambda: None if rng.random() < nulls else [(f"k{n}", item()) for n in range(rng.randrange(3))]
    if pa.types.is_list(kind):
        item = value_maker(rng, kind.value_type)
        return lambda: None if rng.random() < nulls else [item() for _ in range(rng.randrange(4))]
    if pa.types.is_struct(kind):
        fields = {field.name: value_maker(rng, field.type) for field in kind}
        return lambda: None if rng.random() < nulls else {name: make() for name, make in fields.items()}
    pool = [random_leaf(rng, kind) for _ in range(rng.choice([0, 0, 1, 3, 200]))]
    return lambda: None if rng.random() < nulls else rng.choice(pool) if pool else random_leaf(rng, kind)


def random_file(rng, schema, table_options):
    count = rng.choice([0, 1, 2, 9, 100, 100, 1500, 1500, 12_000])
    makers = [value_maker(rng, field.type, field.nullable) for field in schema]
    rows = pa.table(
        [
            pa.array([make() for _ in range(count)], field.type)
            for make, field in zip(makers, schema, strict=True)
        ],
        schema=schema,
    )
    options = table_options | {
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "data_page_size": rng.choice([200, 10_000, 2**20]),
        "write_batch_size": rng.choice([7, 1024]),
        "row_group_size": rng.choice([max(count // 3, 1), 10**6]),
        "dictionary_pagesize_limit": rng.choice([300, 2**20]),
        "write_page_checksum": rng.random() < 0.5,
    }
    if rng.random() < 0.2:
        options["compression"] = rng.choice(CODECS)
    if rng.random() < 0.4:
        leaves = open_parquet(parquet(schema.empty_table(), **table_options)).schema
        encodings = {
            leaf.path: rng.choice(ENCODINGS[leaf.physical_type][: rng.choice([1, 3])]) for leaf in leaves
        }
        options |= {"use_dictionary": False, "column_encoding": encodings}
    return parquet(rows, **options)


def check_footer_statistics(file):
    for number in range(file.num_row_groups):
        rows = file.read_row_group(number)
        group = file.metadata.row_group(number)
        for chunk in map(group.column, range(group.num_columns)):
            if chunk.path_in_schema not in rows.column_names or chunk.physical_type == "INT96":
                continue
            column = rows[chunk.path_in_schema]
            values = column.drop_null().to_pylist()
            assert chunk.statistics.null_count == column.null_count
            if chunk.statistics.has_min_max and column.type != pa.float16():
                assert all(chunk.statistics.min <= value <= chunk.statistics.max for value in values)
            elif pa.types.is_integer(column.type):
                assert not values
