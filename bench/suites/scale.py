"""Compact one very large partition, and very many small ones, on MinIO, each beside a tenth of itself."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import workloads
from bench.command import lakepack, print_table
from bench.servers import Server, minio

SHAPES = ((1, 4182), (1, 41_822), (200, 20), (2000, 20))


def fill(server: Server, contents: list[bytes], partitions: int, files: int) -> None:
    client = server.client

    def put(number: int) -> None:
        key = f"t/p={number // files}/part-{number:06}.snappy.parquet"
        client.put_object(Bucket="lake", Key=key, Body=contents[number % len(contents)])

    client.create_bucket(Bucket="lake")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(partitions * files)))


def run(cache: Path) -> None:
    contents = [path.read_bytes() for path in sorted(workloads.cached("small", cache).rglob("*.parquet"))]
    rows = [["partitions", "files", "GB", "seconds", "CPU s", "peak MiB", "requests"]]
    for partitions, files in SHAPES:
        with minio() as server:
            fill(server, contents, partitions, files)
            done = lakepack(
                "compact", "s3://lake/t", "--yes", "--min-age", "0s", "--json", env=server.env
            ).checked()
        result = done.json["result"]
        if result["rows"] != partitions * files * workloads.WORKLOADS["small"].rows_per_file:
            raise SystemExit("some files were not merged")
        figures = (result["inputs"]["bytes"] / 1e9, done.seconds, done.cpu_seconds)
        counts = (done.peak_bytes // 2**20, done.json["requests"]["total"])
        rows.append(
            [
                f"{partitions:,}",
                f"{partitions * files:,}",
                *(f"{n:.1f}" for n in figures),
                *(f"{n:,}" for n in counts),
            ]
        )
    print("scale: small files in place on MinIO, one run each")
    print_table(rows)
