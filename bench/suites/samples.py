"""What one run of a compactor cost, and the table that compares several."""

import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import duckdb

from bench.command import Run, measure, print_table

SCANS = 3


@dataclass
class Sample:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    requests: int = 0
    output_bytes: int = 0
    scan_seconds: float = 0

    @staticmethod
    def of_command(run: Run) -> "Sample":
        return Sample(run.checked().seconds, run.cpu_seconds, run.peak_bytes)

    @staticmethod
    def of_peer(*words: object, env: Mapping[str, str] | None = None) -> "Sample":
        run = measure([sys.executable, "-m", "bench.suites.peers", *words], env).checked()
        seconds, cpu_seconds = map(float, run.stdout.split()[-2:])
        return Sample(seconds, cpu_seconds, run.peak_bytes)

    def judge_output(self, db: duckdb.DuckDBPyConnection, folder: Path) -> None:
        """Its size, and the least time that DuckDB takes to read every column."""
        self.output_bytes = sum(path.stat().st_size for path in folder.rglob("*.parquet"))
        times = []
        for _ in range(SCANS):
            start = time.perf_counter()
            query = "SELECT max(hash(COLUMNS(*))) FROM read_parquet(?, hive_partitioning = false)"
            db.execute(query, [f"{folder}/**/*.parquet"]).fetchall()
            times.append(time.perf_counter() - start)
        self.scan_seconds = min(times)


def print_samples(samples: Mapping[str, Sequence[Sample]]) -> None:
    def middle(contender: str, name: str) -> float:
        return float(median(getattr(each, name) for each in samples[contender]))

    def against_polars(contender: str, name: str) -> str:
        return f"{middle(contender, name) / middle('Polars', name):.3f}"

    peers = [name for name in samples if not name.startswith("lakepack") and not name.endswith("tuned")]
    fastest = min(middle(peer, "seconds") for peer in peers)
    header = ["", "seconds", "speed, fastest untuned peer = 1", "CPU s", "peak MiB", "requests"]
    rows = [
        [
            contender,
            f"{middle(contender, 'seconds'):.2f}",
            f"{fastest / middle(contender, 'seconds'):.2f}",
            "-"
            if contender == "Spark"
            else f"{middle(contender, 'cpu_seconds'):.2f}",  # Its JVM is not measured.
            "-" if contender == "Spark" else f"{middle(contender, 'peak_bytes') / 2**20:,.0f}",
            f"{middle(contender, 'requests'):,.0f}",
            against_polars(contender, "output_bytes"),
            against_polars(contender, "scan_seconds"),
        ]
        for contender in samples
    ]
    print_table([[*header, "size, Polars = 1", "scan time, Polars = 1"], *rows])
