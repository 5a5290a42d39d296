import warnings

from lakepack import _core
from lakepack.results import Requests


class Scan:
    """A table's rows, as an Arrow stream. Each consumer reads them from the start, from the same listing.

    After Ctrl-C has stopped a read, call `lakepack.scan` again.
    """

    def __init__(self, scanner: _core.Scanner) -> None:
        self._scanner = scanner
        for warning in scanner.warnings():
            warnings.warn(warning, RuntimeWarning, stacklevel=3)

    def __arrow_c_schema__(self) -> object:
        return self._scanner.schema()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self._scanner.stream()

    def count(self) -> int:
        """The number of rows. With `columns=[]` and no condition on data, only footers are read."""
        return self._scanner.count()

    @property
    def requests(self) -> Requests:
        """Those that it has made so far."""
        gets, lists, catalog, usd = self._scanner.requests()
        return Requests(
            total=gets + lists + catalog, get=gets, list=lists, put=0, delete=0, catalog=catalog, usd=usd
        )
