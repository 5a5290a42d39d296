"""Count, from outside, the requests of compacting 2,000 small files in place on MinIO."""

from pathlib import Path

from bench import oracle, workloads
from bench.command import lakepack, print_table
from bench.proxy import proxy_for
from bench.servers import minio

FILES = 2000
TABLE = "s3://lake/events"


def run(cache: Path) -> None:
    source = workloads.cached("small", cache, FILES)
    with minio() as server, proxy_for(server) as proxy:
        server.client.create_bucket(Bucket="lake")
        server.upload(source, "lake", "events")
        lakepack("compact", TABLE, "--yes", "--min-age", "0s", env=proxy.env).checked()
        db = oracle.connect(server.port)
        if oracle.fingerprint(db, TABLE) != oracle.fingerprint(db, source):
            raise SystemExit("lakepack changed the rows")
        counts = proxy.take_counts()
        print(
            f"requests: {FILES:,} small files became {len(server.sizes('lake', 'events/'))}, with equal rows"
        )
    kinds = ("GET", "HEAD", "LIST", "PUT", "DELETE")
    print_table(
        [
            ["", *kinds, "total"],
            ["lakepack", *(f"{n:,}" for n in (*map(counts.__getitem__, kinds), counts.total()))],
        ]
    )
