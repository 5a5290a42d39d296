"""Made-up keys, sizes and times, as each kind of writer leaves them. They are seeded."""

import random
import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

KB, MB = 1000, 1000**2
START = datetime(2026, 8, 1, tzinfo=UTC)


class Entry(NamedTuple):
    key: str
    size: int
    time: datetime


def ids(seed: str) -> Iterator[uuid.UUID]:
    rng = random.Random(seed)
    while True:
        yield uuid.UUID(int=rng.getrandbits(128), version=4)


def about(size: float, rng: random.Random) -> int:
    return round(size * rng.lognormvariate(0, 0.4))


def ticks(count: int, seconds: float, start: datetime = START) -> Iterator[datetime]:
    return (start + timedelta(seconds=seconds * n) for n in range(count))


def firehose(table: str, days: int, shards: int = 2, size: int = 60 * KB) -> Iterator[Entry]:
    rng, fresh = random.Random(table), ids(table)
    for tick in ticks(days * 1440, 60):
        for shard in range(shards):
            time = tick + timedelta(seconds=shard * 17 % 60)
            name = f"{Path(table).name}-1-{time:%Y-%m-%d-%H-%M-%S}-{next(fresh)}.parquet"
            yield Entry(f"{table}/dt={time:%Y-%m-%d}/{name}", about(size, rng), time)


def spark_jobs(table: str, days: int, parts: int = 200, size: int = 3 * MB) -> Iterator[Entry]:
    rng = random.Random(table)
    for day, job in zip(ticks(days, 86_400), ids(table), strict=False):
        for part in range(parts):
            key = f"{table}/dt={day:%Y-%m-%d}/part-{part:05}-{job}-c000.snappy.parquet"
            yield Entry(key, about(size, rng), day + timedelta(hours=2, seconds=rng.randrange(90)))


def change_feed(table: str, days: int) -> Iterator[Entry]:
    rng = random.Random(table)
    for number in range(1, 7):
        yield Entry(f"{table}/LOAD{number:08}.parquet", 400 * MB, START)
    for time in ticks(days * 288, 300, START + timedelta(minutes=5)):
        yield Entry(
            f"{table}/{time:%Y%m%d-%H%M%S}{rng.randrange(1000):03}.parquet", about(14 * KB, rng), time
        )


def hourly_by_site(table: str, days: int, sites: int = 6, size: int = 2 * MB) -> Iterator[Entry]:
    rng = random.Random(table)
    for time in ticks(days * 24, 3600):
        for site in range(sites):
            key = f"{table}/dt={time:%Y-%m-%d}/hour={time:%H}/site={site}/readings.parquet"
            yield Entry(key, about(size, rng), time + timedelta(minutes=59))


def right_sized(table: str, days: int) -> Iterator[Entry]:
    return spark_jobs(table, days, parts=3, size=420 * MB)


def demo_lake(days: int = 10) -> list[Entry]:
    """One table for each of the four writers, and one that is healthy."""
    return [
        *firehose("clicks", days, shards=1, size=400 * KB),
        *spark_jobs("orders", days, parts=400, size=2 * MB),
        *change_feed("customers", days),
        *hourly_by_site("sensors", days, sites=12, size=1 * MB),
        *right_sized("invoices", days),
    ]


def save_listing(entries: Iterable[Entry], path: Path) -> Path:
    """As `aws s3 ls --recursive` prints them."""
    with path.open("w") as file:
        file.writelines(f"{time:%Y-%m-%d %H:%M:%S} {size:>10} {key}\n" for key, size, time in entries)
    return path
