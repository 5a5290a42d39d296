import json
import os
from collections.abc import Iterable, Mapping
from datetime import date
from types import TracebackType
from typing import Protocol, Self, Unpack, runtime_checkable

from lakepack import _core
from lakepack._errors import checked
from lakepack._loading import load
from lakepack._options import Location, WriteOptions
from lakepack.results import WriteRun


@runtime_checkable
class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


Records = ArrowStream | bytes | os.PathLike[str] | Iterable[Mapping[str, object]]


def spell(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"a record cannot hold {type(value).__name__}; pass Arrow for such types")


class Writer:
    """Takes records, and publishes them as right-sized files. Use it in a `with` statement.

    A record is accepted when the `write` that gave it returns, and is then published once, whatever happens
    to this process. With a `batch_id`, all are accepted at `close`, or none.
    """

    def __init__(self, uri: Location, **options: Unpack[WriteOptions]) -> None:
        self._writer = _core.write({"uri": uri, **options})
        self.run: WriteRun | None = None

    def write(self, records: Records) -> None:
        """Take any Arrow stream or table, dicts, the bytes of JSON lines or CSV, or a file's Path.

        If it raises, the records before the fault have been taken, and `count` tells how many.
        """
        if isinstance(records, ArrowStream):
            self._writer.write_arrow(records.__arrow_c_stream__())
        elif isinstance(records, bytes):
            self._writer.write_bytes(records)
        elif isinstance(records, os.PathLike):
            self._writer.write_file(os.fsencode(records))
        elif isinstance(records, str | Mapping):
            raise TypeError("give a list of dicts, bytes for text, or a Path for a file")
        else:
            self._writer.write_bytes(
                "".join(json.dumps(each, default=spell) + "\n" for each in records).encode()
            )

    @property
    def count(self) -> int:
        """The records that have been taken or rejected."""
        return self._writer.count()

    def close(self, *, check: bool = True) -> WriteRun:
        """Publish what is left. If some must stay in the spool, `check` raises IncompleteError."""
        if self.run is None:
            self.run = load(WriteRun, *self._writer.close())
        return checked(self.run, check)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        if self.run is None and kind is not None:
            self.run = load(WriteRun, *self._writer.abort())
        elif self.run is None:
            self.close()
