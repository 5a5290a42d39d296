"""Ways to run a scan, and to see what it fetched."""

import subprocess
from collections import defaultdict
from itertools import pairwise

import pyarrow as pa

from bench.command import LAKEPACK, environment


def scan_bytes(lake, *flags, path="t", env=None):
    words = [LAKEPACK, "scan", lake.uri(path), *map(str, flags)]
    done = subprocess.run(words, env=environment(lake.env | (env or {})), capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def scan(lake, *flags, **options):
    return pa.ipc.open_stream(scan_bytes(lake, "--format", "arrow", *flags, **options)).read_all()


def ids(lake, *flags, **options):
    return scan(lake, *flags, **options)["id"].to_pylist()


def fetched(proxy):
    """The ranges of each file, as (first, end), with None for a whole one. No byte may be fetched twice."""
    ranges = defaultdict(list)
    for request in proxy.requests:
        if request.kind == "GET":
            assert "if-match" in request.headers
            first, _, last = request.headers.get("range", "").removeprefix("bytes=").partition("-")
            ranges[request.path].append((int(first), int(last) + 1) if first else None)
    for each in ranges.values():
        each.sort()
        assert all(earlier[1] <= later[0] for earlier, later in pairwise(each))
    return ranges
