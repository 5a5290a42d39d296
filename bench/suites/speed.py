"""Time lakepack beside its peers, from a folder to a folder, in turn."""

import os
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import duckdb

from bench import oracle, workloads
from bench.command import lakepack
from bench.suites.samples import Sample, print_samples

OWN = ("lakepack", "lakepack --verify rows")


def rewrite(contender: str, source: Path, destination: Path, workload: workloads.Workload) -> Sample:
    os.sync()  # No contender should pay for flushing what the last one wrote.
    if contender not in OWN:
        return Sample.of_peer(contender, source, destination, workload.codec)
    flags = contender.split()[1:] + (["--to", "parquet"] if workload.is_json else [])
    return Sample.of_command(
        lakepack("compact", source, "--output", destination, "--yes", "--min-age", "0s", *flags)
    )


def run(cache: Path, names: Sequence[str], peers: Sequence[str], rounds: int) -> None:
    db = oracle.connect()
    for name in names:
        source = workloads.cached(name, cache)
        workload = workloads.WORKLOADS[name]
        fingerprint: Callable[[duckdb.DuckDBPyConnection, Path], tuple[int, int]] = (
            oracle.event_fingerprint
            if workload.is_json
            else partial(oracle.fingerprint, with_partitions=False)
        )
        # DuckDB takes longer over the many small files than anything that is timed.
        noted = source.with_name(f"{source.name}.fingerprint")
        if not noted.exists():
            noted.write_text(" ".join(map(str, fingerprint(db, source))))
        expected = tuple(map(int, noted.read_text().split()))
        samples: dict[str, list[Sample]] = {contender: [] for contender in (*OWN, *peers)}
        for _ in range(rounds):
            for contender, taken in samples.items():
                with tempfile.TemporaryDirectory(dir=cache) as scratch:
                    output = Path(scratch, "output")
                    taken.append(rewrite(contender, source, output, workload))
                    if fingerprint(db, output) != expected:
                        raise SystemExit(f"{contender} changed the rows of {name}")
                    os.sync()
                    taken[-1].judge_output(db, output)
        print(f"{name}: {expected[0]:,} rows, equal in every output; the median of {rounds}")
        print_samples(samples)
