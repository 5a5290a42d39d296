import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.sql import datasource, types
from pyspark.sql.datasource import DataSource, DataSourceReader, Filter, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from lakepack import _core
from lakepack._commands import Scan
from lakepack._errors import Error, UsageError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

SWITCHES = {"with_path", "all_footers", "request_payer", "single_writer", "trace"}
NUMBERS = {"threads": int, "max_rps": float}


OPERATORS = {
    datasource.EqualTo: "=",
    datasource.GreaterThan: ">",
    datasource.GreaterThanOrEqual: ">=",
    datasource.LessThan: "<",
    datasource.LessThanOrEqual: "<=",
}


def quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, 2 * quote) + quote


def literal(value: object, kind: types.DataType) -> str | None:
    """None where the two could disagree: Spark puts NaN above all numbers, and text may have a collation."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and isinstance(kind, types.IntegralType):
        return str(value)
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, str) and kind == types.StringType():
        return quoted(value, "'")
    if isinstance(value, date) and not isinstance(value, datetime):
        return f"'{value.isoformat()}'"
    return None


def condition(given: datasource.Filter, schema: types.StructType) -> str | None:
    negated = isinstance(given, datasource.Not)
    inner = given.child if negated else given
    path: tuple[str, ...] = getattr(inner, "attribute", ())
    if len(path) != 1 or path[0] == "$path" or (negated and not isinstance(inner, datasource.EqualTo)):
        return None
    name, kind = quoted(path[0], '"'), schema[path[0]].dataType
    if isinstance(inner, datasource.IsNull | datasource.IsNotNull):
        return f"{name} IS {'NOT ' * isinstance(inner, datasource.IsNotNull)}NULL"
    if isinstance(inner, datasource.In):
        values = [literal(value, kind) for value in inner.value]
        return f"{name} IN ({', '.join(map(str, values))})" if values and None not in values else None
    if type(inner) in OPERATORS and (value := literal(inner.value, kind)) is not None:
        return f"{name} {'!=' if negated else OPERATORS[type(inner)]} {value}"
    return None


def register(spark: "SparkSession") -> None:
    """Make `spark.read.format("lakepack")` work in this session."""
    spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    spark.dataSource.register(LakepackSource)


def arguments_of(options: Mapping[str, str]) -> dict[str, Any]:
    """Spark's options are all text."""
    if "path" not in options or "limit" in options:
        raise UsageError("give load() one path, and use the DataFrame's own limit()")
    arguments: dict[str, Any] = {}
    for key, text in options.items():
        name = key.lower()
        if name in SWITCHES:
            arguments[name] = text.lower() == "true"
        elif name == "columns":
            arguments[name] = [column.strip() for column in text.split(",")]
        elif name != "push_filters":
            arguments["uri" if name == "path" else name] = NUMBERS.get(name, str)(text)
    return arguments


def for_spark(kind: pa.DataType) -> pa.DataType:
    """The nearest type that Spark has."""
    if pa.types.is_unsigned_integer(kind):
        return pa.decimal128(20) if kind.bit_width == 64 else pa.type_for_alias(f"int{2 * kind.bit_width}")
    if pa.types.is_float16(kind):
        return pa.float32()
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(for_spark(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(for_spark(kind.key_type), for_spark(kind.item_type))
    return pa.list_(for_spark(kind.value_type)) if pa.types.is_list(kind) else kind


def spark_schema(schema: pa.Schema) -> StructType:
    fields = pa.schema(field.with_type(for_spark(field.type)) for field in schema)
    return from_arrow_schema(fields, prefer_timestamp_ntz=True)


def holds(wanted: pa.DataType, found: pa.Field) -> bool:
    """Whether a cast would only widen. Arrow's own check lets it drop fields, or round a double."""
    # One task's values of a partition key may all be numbers or dates, where the table's are not.
    if wanted == pa.string() and found.type in (pa.int64(), pa.date32()):
        return True
    target = pa.schema([(found.name, wanted)])
    try:
        own = to_arrow_schema(spark_schema(pa.schema([found])))
        return bool(pa.unify_schemas([target, own], promote_options="permissive") == target)
    except pa.ArrowException:
        return False


class LakepackSource(DataSource):
    """Its options are the arguments of `lakepack.scan`, with `columns` joined by commas, and `push_filters`.

    `push_filters` is safe only for a DataFrame that is read once, in one query. Spark 4.1 keeps the last
    query's filters with what `load()` returned, so a later scan of that gets only the rows that they left,
    and the source cannot tell. The `where` option has no such danger.
    """

    inferred = False
    text_columns = ""

    @classmethod
    def name(cls) -> str:
        return "lakepack"

    def schema(self) -> StructType:
        self.inferred = True
        sample = _core.scan_schema(arguments_of(self.options))
        self.text_columns = sample.text_columns()
        return spark_schema(pa.schema(Scan(sample)))

    def reader(self, schema: StructType) -> "Reader":
        arguments = arguments_of(self.options)
        if not self.inferred:
            arguments["columns"] = schema.fieldNames()
        if self.text_columns:  # Each task would otherwise infer types of its own.
            arguments["schema"] = self.text_columns
        pushes = self.options.get("push_filters", "").lower() == "true"
        return (FilteringReader if pushes else Reader)(arguments, schema, self.inferred)


class Reader(DataSourceReader):
    def __init__(self, arguments: dict[str, Any], schema: StructType, inferred: bool) -> None:
        self.inferred = inferred
        self.arguments = arguments
        self.schema = schema

    def partitions(self) -> Sequence[InputPartition]:
        tasks, cautions = _core.plan_tasks(self.arguments)
        for caution in cautions:
            warnings.warn(caution, RuntimeWarning, stacklevel=1)
        return [InputPartition(task) for task in tasks] or [InputPartition(None)]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        if partition.value is None:
            return
        schema = to_arrow_schema(self.schema)
        # A task's files are few enough for all their footers to be read before its first row.
        scan = Scan(_core.scan_task(self.arguments | {"all_footers": True}, partition.value))
        reader = pa.RecordBatchReader.from_stream(scan)
        names = {name.lower(): name for name in reader.schema.names}
        if len(names) < len(reader.schema):
            raise Error(
                f"some of these columns differ only in case, which Spark ignores: {reader.schema.names}"
            )
        if unknown := names.keys() - {name.lower() for name in schema.names}:
            raise Error(f"some files have columns that the sample lacked: {sorted(unknown)}; set all_footers")
        for batch in reader:
            columns = [self.fit(batch, names.get(field.name.lower()), field.type) for field in schema]
            yield pa.record_batch(columns, schema=schema)

    def fit(self, batch: pa.RecordBatch, name: str | None, wanted: pa.DataType) -> pa.Array:
        if name is None or batch[name].null_count == len(batch):
            return pa.nulls(len(batch), wanted)
        if self.inferred and not holds(wanted, batch.schema.field(name)):
            raise Error(
                f"some files have {name} as {batch[name].type}, and the sample as {wanted}; set all_footers"
            )
        return batch[name].cast(wanted)


class FilteringReader(Reader):
    def pushFilters(self, filters: list[Filter]) -> Iterable[Filter]:
        """All are returned, so that Spark has the last word on each row."""
        conditions = [self.arguments.get("where"), *(condition(each, self.schema) for each in filters)]
        self.arguments["where"] = " AND ".join(filter(None, conditions))
        return filters
