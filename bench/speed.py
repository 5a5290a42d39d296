"""Time lakepack beside its peers, from a folder to a folder, in turn."""

import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import duckdb

from bench import oracle, workloads
from bench.command import lakepack, measure, print_table
from bench.peers import PEERS

CONTENDERS = ("lakepack", "lakepack --verify rows", *PEERS)


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_bytes: int
    output_bytes: int


def rewrite(contender: str, source: Path, destination: Path, workload: workloads.Workload) -> Sample:
    os.sync()  # No contender should pay for flushing what the last one wrote.
    if contender in PEERS:
        words = [sys.executable, "-m", "bench.peers", contender, source, destination, workload.codec]
        run = measure(words).checked()
        seconds = float(run.stdout)
    else:
        flags = contender.split()[1:] + (["--to", "parquet"] if workload.is_json else [])
        run = lakepack(
            "compact", source, "--output", destination, "--yes", "--min-age", "0s", *flags
        ).checked()
        seconds = run.seconds
    return Sample(
        seconds, run.peak_bytes, sum(path.stat().st_size for path in destination.rglob("*.parquet"))
    )


def run(cache: Path, names: list[str], rounds: int) -> None:
    db = oracle.connect()
    for name in names:
        source = workloads.cached(name, cache)
        workload = workloads.WORKLOADS[name]
        fingerprint: Callable[[duckdb.DuckDBPyConnection, Path], tuple[int, int]] = (
            oracle.event_fingerprint
            if workload.is_json
            else partial(oracle.fingerprint, with_partitions=False)
        )
        expected = fingerprint(db, source)
        samples: dict[str, list[Sample]] = {contender: [] for contender in CONTENDERS}
        for _ in range(rounds):
            for contender, taken in samples.items():
                with tempfile.TemporaryDirectory(dir=cache) as scratch:
                    output = Path(scratch, "output")
                    taken.append(rewrite(contender, source, output, workload))
                    if fingerprint(db, output) != expected:
                        raise SystemExit(f"{contender} changed the rows of {name}")

        seconds = {contender: median(each.seconds for each in taken) for contender, taken in samples.items()}
        fastest_peer = min(seconds[peer] for peer in PEERS)
        print(f"{name}: {expected[0]:,} rows, equal in every output; the median of {rounds}")
        rows = [["", "seconds", "speed, fastest peer = 1", "peak MiB", "output, Polars = 1"]]
        for contender, taken in samples.items():
            rows.append(
                [
                    contender,
                    f"{seconds[contender]:.2f}",
                    f"{fastest_peer / seconds[contender]:.2f}",
                    f"{median(each.peak_bytes for each in taken) / 2**20:.0f}",
                    f"{taken[0].output_bytes / samples['Polars'][0].output_bytes:.3f}",
                ]
            )
        print_table(rows)
