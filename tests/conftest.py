import tempfile

import pytest
from lakes import BucketLake, FolderLake

from bench import servers
from bench.proxy import proxy_for


@pytest.fixture(scope="session")
def minio():
    with servers.minio() as server:
        yield server


@pytest.fixture(scope="session")
def seaweedfs():
    with servers.seaweedfs() as server:
        yield server


@pytest.fixture
def folder(tmp_path):
    return FolderLake(tmp_path / "lake")


@pytest.fixture
def shared_memory():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as path:
        yield path


@pytest.fixture
def bucket(minio):
    return BucketLake(minio)


@pytest.fixture
def seaweed_bucket(seaweedfs):
    return BucketLake(seaweedfs)


@pytest.fixture(params=["folder", "bucket"])
def lake(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def proxy(bucket):
    """From here on, the bucket's commands go through it."""
    with proxy_for(bucket.server) as proxy:
        bucket.env = proxy.env
        yield proxy
