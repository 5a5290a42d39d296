"""A stand-in for S3 that only lists, from memory, after a fixed delay.

A real server that held a million keys would take the two cores for itself, and its speed would be what is
measured. The tests run the same listing against MinIO and SeaweedFS.
"""

import threading
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from bench.writers import Entry

PAGE = 1000


class ListingServer(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, entries: Iterable[Entry], delay: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        ordered = sorted(entries)
        self.keys = [entry.key for entry in ordered]
        self.rows = [
            f"<Contents><Key>{quote(key)}</Key><LastModified>{time.isoformat()[:19]}.000Z</LastModified>"
            f"<ETag>&quot;{size:032x}&quot;</ETag><Size>{size}</Size><StorageClass>STANDARD</StorageClass>"
            "</Contents>".encode()
            for key, size, time in ordered
        ]
        self.delay = delay
        self.requests: list[str] = []
        self.times: list[float] = []  # At which each request came, and each answer had gone.

    def page(self, query: dict[str, str]) -> bytes:
        prefix = query.get("prefix", "")
        after = bisect_right(self.keys, query.get("start-after", ""))
        first = int(query.get("continuation-token", max(after, bisect_left(self.keys, prefix))))
        end = bisect_left(self.keys, prefix + "\U0010ffff")
        more = first + PAGE < end
        head = (
            "<ListBucketResult><Name>lake</Name><EncodingType>url</EncodingType>"
            f"<IsTruncated>{str(more).lower()}</IsTruncated>"
            + (f"<NextContinuationToken>{first + PAGE}</NextContinuationToken>" if more else "")
        )
        return b"".join([head.encode(), *self.rows[first : min(first + PAGE, end)], b"</ListBucketResult>"])


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ListingServer

    def do_GET(self) -> None:
        self.server.requests.append(self.path)
        self.server.times.append(time.perf_counter())
        time.sleep(self.server.delay)
        body = self.server.page(dict(parse_qsl(urlsplit(self.path).query)))
        self.send_response_only(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        self.server.times.append(time.perf_counter())

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serve_listing(entries: Iterable[Entry], delay: float) -> Iterator[ListingServer]:
    with ListingServer(entries, delay) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
