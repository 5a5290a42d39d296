"""Time an audit of a million keys, at 25 ms a request, beside fetching their pages one after another."""

import http.client
import re
import time
from collections.abc import Callable, Iterable
from itertools import chain, islice

from bench import writers
from bench.command import lakepack, print_table
from bench.listing_server import serve_listing
from bench.servers import aws_environment

KEYS = 1_000_000
DELAY = 0.025

LAYOUTS: dict[str, Callable[[], Iterable[writers.Entry]]] = {
    "one flat folder of random names": lambda: (
        writers.Entry(f"t/{name}.parquet", 9000, writers.START) for name in writers.ids("flat")
    ),
    "a stream in daily folders": lambda: writers.firehose("t", days=200, shards=4),
    "a file in each of a million folders": lambda: writers.hourly_by_site("t", days=900, sites=50),
    "ten tables of daily jobs": lambda: chain.from_iterable(
        writers.spark_jobs(name, days=100, parts=1000)
        for name in ("ads", "carts", "clicks", "items", "logs", "orders", "pay", "stock", "users", "visits")
    ),
}


def page_by_page(port: int) -> float:
    """As fast as paging can be: it parses nothing but the token."""
    connection = http.client.HTTPConnection("127.0.0.1", port)
    start, token = time.perf_counter(), ""
    while True:
        connection.request("GET", f"/lake?list-type=2{token}")
        found = re.search(rb"<NextContinuationToken>(\d+)", connection.getresponse().read()[:300])
        if not found:
            connection.close()
            return time.perf_counter() - start
        token = f"&continuation-token={int(found[1])}"


def run() -> None:
    rows = [["", "paging, s", "audit, s", "speed-up", "requests, paging = 1"]]
    for name, entries in LAYOUTS.items():
        with serve_listing(islice(entries(), KEYS), DELAY) as server:
            paging = page_by_page(server.server_port)
            pages = len(server.requests)
            done = lakepack("audit", "s3://lake", env=aws_environment(server.server_port)).checked()
            if f" {KEYS:,} files" not in done.stdout:
                raise SystemExit(f"the audit miscounted {name}:\n{done.stdout}")
            requests = len(server.requests) - pages
        figures = (paging, done.seconds, paging / done.seconds, requests / pages)
        rows.append([name, *(f"{figure:.2f}" for figure in figures)])
    print(f"listing: {KEYS:,} keys, {DELAY * 1000:.0f} ms a request")
    print_table(rows)
