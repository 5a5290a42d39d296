"""Spark's filters, as conditions that keep at least the rows that Spark would."""

from datetime import date, datetime
from decimal import Decimal

from pyspark.sql import datasource, types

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
