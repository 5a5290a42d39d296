"""What DuckDB's queries fetch from an hourly table, and from the same rows repartitioned to sorted days."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import oracle, workloads
from bench.command import lakepack, print_table
from bench.proxy import Proxy, Reply, Request, proxy_for
from bench.servers import minio

MINUTES = 1440
ONE_HOUR = "event_ts >= '2026-08-01 13:00:00Z' AND event_ts < '2026-08-01 14:00:00Z'"
SELECTS = {
    "all columns": "sum(hash(COLUMNS(* EXCLUDE (hour))))",
    "two columns": "sum(hash(event_ts, latency_ms))",
}


def fetched(proxy: Proxy, query: str) -> tuple[object, int, int]:
    """The result, the requests and the bytes."""
    sizes: list[int] = []

    def weigh(_request: Request, apply: Callable[[], Reply]) -> Reply:
        reply = apply()
        sizes.append(len(reply.body))
        return reply

    proxy.rule = weigh
    return oracle.connect(proxy.server_port).execute(query).fetchall(), len(sizes), sum(sizes)


def run(cache: Path) -> None:
    day = next(workloads.cached("small", cache, MINUTES).iterdir())
    rows = [["", "hourly, requests", "daily, requests", "fewer", "hourly, KiB", "daily, KiB", "bytes"]]
    with minio() as server, proxy_for(server) as proxy, tempfile.TemporaryDirectory(dir=cache) as hourly:
        for minute, file in enumerate(sorted(day.iterdir())):
            link = Path(hourly, day.name, f"hour={minute // 60:02}", file.name)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.hardlink_to(file)
        server.client.create_bucket(Bucket="lake")
        server.upload(Path(hourly), "lake", "hourly")
        flags = ["--partition-by", "event_date=day(event_ts)", "--sort-by", "event_ts", "--yes"]
        lakepack("repartition", "s3://lake/hourly", "s3://lake/daily", *flags, env=server.env).checked()
        for span, by_path, by_value in [("one hour", "hour = '13'", ONE_HOUR), ("the day", "true", "true")]:
            for columns, select in SELECTS.items():
                (before, *old), (after, *new) = (
                    fetched(proxy, f"SELECT {select} FROM 's3://lake/{table}/**/*.parquet' WHERE {where}")
                    for table, where in [("hourly", by_path), ("daily", by_value)]
                )
                if before != after:
                    raise SystemExit("the two tables give other results")
                requests = [f"{old[0]:,}", f"{new[0]:,}", f"{old[0] / new[0]:.1f}x"]
                sizes = [f"{old[1] // 1024:,}", f"{new[1] // 1024:,}", f"{new[1] / old[1]:.2f}x"]
                rows.append([f"{span}, {columns}", *requests, *sizes])
    print(f"grain: a day of {MINUTES:,} small files in 24 folders, and as one sorted file; equal results")
    print_table(rows)
