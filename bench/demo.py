"""Audit a made-up lake. Then fill a MinIO with a fragmented table, compact it, and show what that changes."""

import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench import oracle, workloads, writers
from bench.command import LAKEPACK, ROOT, environment, print_table
from bench.proxy import proxy_for
from bench.servers import Server, minio

TABLE = "s3://lake/events"
FILES = 1500
QUERY = f"SELECT country, count(*), avg(latency_ms) FROM '{TABLE}/*/*.parquet' GROUP BY ALL"
DOLLARS_A_REQUEST = {"GET": 0.0004 / 1000, "HEAD": 0.0004 / 1000, "LIST": 0.005 / 1000}


@dataclass(frozen=True)
class Observation:
    files: int
    requests: int
    dollars: float
    seconds: float
    rows: int
    digest: int

    def cells(self) -> list[str]:
        return [
            f"{self.files:,}",
            f"{self.requests:,}",
            f"${self.dollars:.6f}",
            f"{self.seconds:.3f} s",
            f"{self.rows:,}",
            f"{self.digest:x}",
        ]


def observe(server: Server) -> Observation:
    with proxy_for(server) as proxy:
        oracle.connect(proxy.server_port).execute(QUERY).fetchall()
        counts = proxy.take_counts()
    db = oracle.connect(server.port)
    start = time.perf_counter()
    db.execute(QUERY).fetchall()
    seconds = time.perf_counter() - start
    dollars = sum(DOLLARS_A_REQUEST[kind] * count for kind, count in counts.items())
    return Observation(
        len(server.sizes("lake", "events/")), counts.total(), dollars, seconds, *oracle.fingerprint(db, TABLE)
    )


def show(words: list[str], env: dict[str, str] | None = None) -> None:
    print("\n$ lakepack", *words, flush=True)
    subprocess.run([str(LAKEPACK), *words], env=environment(env), cwd=ROOT, check=True)


def audit_lake() -> None:
    listing, page = "build/demo/listing.txt", "build/demo/audit.html"
    (ROOT / listing).parent.mkdir(exist_ok=True)
    print("Auditing the saved listing of a made-up lake: four kinds of writer, and one healthy table.")
    writers.save_listing(writers.demo_lake(), ROOT / listing)
    show(["audit", "s3://lake", "--listing", listing, "--html", page])
    print(f"\nThe same, as a page: {(ROOT / page).as_uri()}\n")


def main() -> None:
    # So that the server is stopped, and its data removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    audit_lake()
    print(f"Starting MinIO on loopback, and writing {FILES:,} small Parquet files to {TABLE}.", flush=True)
    with minio() as server, tempfile.TemporaryDirectory() as folder:
        workloads.generate("small", Path(folder), FILES, partitions=3)
        server.client.create_bucket(Bucket="lake")
        server.upload(Path(folder), "lake", "events")
        before = observe(server)
        show(["compact", TABLE, "--min-age", "0s", "--yes"], server.env)
        after = observe(server)

    print(f"\nDuckDB: {QUERY}\n")
    labels = [
        "files",
        "requests a scan",
        "dollars a scan, at S3 prices",
        "query time",
        "rows",
        "sum of row hashes",
    ]
    print_table([["", "before", "after"], *zip(labels, before.cells(), after.cells(), strict=True)])
    if (before.rows, before.digest) != (after.rows, after.digest):
        sys.exit("The rows differ.")
    print("The rows are equal: DuckDB finds the same count, and the same sum of a hash of every whole row.")


if __name__ == "__main__":
    main()
