"""Random schemas, encodings, page versions and codecs, with pyarrow and DuckDB as the oracles."""

import os
import random
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from lakes import FolderLake, open_parquet
from random_files import CODECS, check_footer_statistics, random_file, types

from bench import oracle


def read_in_order(folder):
    """As text, in which a NaN equals itself and the two zeros differ."""
    return [
        repr(row) for content in folder.files().values() for row in open_parquet(content).read().to_pylist()
    ]


def check_filtered_counts(rng, path, schema):
    """DuckDB skips row groups by their statistics. Its own copy of the rows has none to trust."""
    db = oracle.connect()
    for field in schema:
        if pa.types.is_nested(field.type):
            continue
        name = field.name
        db.execute(f"CREATE OR REPLACE TABLE truth AS SELECT {name} FROM read_parquet(?)", [path])
        kind = db.table("truth").types[0]
        values = [
            text
            for (text,) in db.execute(
                f"SELECT v::VARCHAR FROM (SELECT DISTINCT {name} v FROM truth WHERE v IS NOT NULL) ORDER BY v"
            ).fetchall()
        ]
        probes = [
            (f"{name} {op} ?::{kind}", [value])
            for value in values[:1] + values[-1:] + rng.sample(values, min(2, len(values)))
            for op in ("=", "<=", ">=")
        ]
        for condition, parameters in [(f"{name} IS NULL", []), *probes]:
            expected = db.execute(f"SELECT count(*) FILTER ({condition}) FROM truth", parameters).fetchall()
            assert (
                db.execute(
                    f"SELECT count(*) FROM read_parquet(?) WHERE {condition}", [path, *parameters]
                ).fetchall()
                == expected
            )


@settings(
    max_examples=int(os.environ.get("LAKEPACK_EXAMPLES", 100)),
    derandomize=True,
    phases=[Phase.generate],  # Most choices come from the seed, which does not shrink.
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(columns=st.lists(st.tuples(types, st.booleans()), min_size=1, max_size=4), seed=st.integers(0, 2**32))
def test_a_merge_keeps_every_value_in_order_and_writes_true_statistics(columns, seed):
    rng = random.Random(seed)
    schema = pa.schema(
        pa.field(f"c{number}", kind, nullable) for number, (kind, nullable) in enumerate(columns)
    )
    table_options = {
        "compression": rng.choice(CODECS),
        "use_deprecated_int96_timestamps": rng.random() < 0.3,
        "store_decimal_as_integer": rng.random() < 0.3,
    }
    flags = [
        "--row-group-size",
        rng.choice(["2KB", "100KB", "128MB", "128MB"]),
        "--verify",
        rng.choice(["values", "full"]),
    ]
    if rng.random() < 0.25:
        flags += ["--compression", rng.choice(CODECS)]
    with tempfile.TemporaryDirectory() as root:
        folder = FolderLake(root)
        for number in range(rng.choice([2, 3, 5, 12])):
            folder.put(f"t/part-{number:02}.parquet", random_file(rng, schema, table_options))
        rows, physical_schema = read_in_order(folder), open_parquet(folder.files()["part-00.parquet"]).schema
        folder.compact(*flags)
        assert read_in_order(folder) == rows
        assert folder.output().schema.equals(physical_schema)
        check_footer_statistics(folder.output())
        [path] = Path(root, "t").iterdir()
        # DuckDB does not read every pairing of type and encoding that pyarrow writes.
        groups = map(pq.read_metadata(path).row_group, range(folder.output().num_row_groups))
        if not any(
            "BYTE_STREAM_SPLIT" in group.column(i).encodings
            for group in groups
            for i in range(group.num_columns)
        ):
            check_filtered_counts(rng, str(path), schema)
