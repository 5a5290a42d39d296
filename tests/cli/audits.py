"""Ways to audit made-up keys, and to read the result."""

import os

from bench.command import lakepack
from bench.writers import save_listing


def audit_keys(tmp_path, entries, *flags):
    done = lakepack("audit", "s3://lake", "--listing", save_listing(entries, tmp_path / "keys.txt"), *flags)
    assert done.exit_code == 0, done.stderr
    return done


def only_table(tmp_path, entries, *flags):
    [table] = audit_keys(tmp_path, entries, "--json", *flags).json["tables"]
    return table


def findings(table):
    return {finding["kind"]: finding for finding in table["findings"]}


def tables(done, root="s3://lake"):
    return {table["uri"].removeprefix(f"{root}/"): table for table in done.json["tables"]}


def make_sparse(root, entries):
    for key, size, time in entries:
        path = root / key
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.truncate(size)
        os.utime(path, (time.timestamp(), time.timestamp()))
