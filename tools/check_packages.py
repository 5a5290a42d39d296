"""Build the conda package and the pip one, install each outside the checkout, and compact a table with it.

python tools/check_packages.py CONDA_TOOL [conda] [pip]
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parent.parent
FILES = 101  # Enough for the audit in the C++ example to raise its alarm.
WITH_PYTHON = """import lakepack, sys
assert lakepack.__file__.startswith(sys.prefix)
lakepack.compact(sys.argv[1], min_age=0)"""


def run(*words: object, cwd: Path) -> None:
    """With nothing that leads back to the checkout's own build."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([str(word) for word in words], cwd=cwd, env=environment, check=True)


def check_compacts(name: str, scratch: Path, compact: Callable[[Path], None]) -> None:
    table = Path(tempfile.mkdtemp(dir=scratch), "t")
    table.mkdir()
    for number in range(FILES):
        pq.write_table(pa.table({"id": [number]}), table / f"{number:03}.parquet")
    compact(table)
    ids = [pq.read_table(path)["id"].to_pylist() for path in table.iterdir()]
    if ids != [list(range(FILES))]:
        raise SystemExit(f"{name} left {ids}")
    print(f"{name} compacted a table.", flush=True)


def check_conda(tool: str, scratch: Path) -> None:
    output, prefix = ROOT / "build/package", scratch / "conda"
    run(
        "rattler-build",
        "build",
        "--recipe",
        "recipe",
        "--output-dir",
        output,
        "--channel",
        "conda-forge",
        cwd=ROOT,
    )
    channels = ("--override-channels", "--channel", output.as_uri(), "--channel", "conda-forge")
    run(tool, "create", "--yes", "--quiet", "--prefix", prefix, *channels, "lakepack", cwd=scratch)
    check_compacts(
        "The conda package's command",
        scratch,
        lambda table: run(prefix / "bin/lakepack", "compact", table, "--yes", "--min-age", "0s", cwd=scratch),
    )
    check_compacts(
        "The conda package's Python",
        scratch,
        lambda table: run(prefix / "bin/python", "-c", WITH_PYTHON, table, cwd=scratch),
    )
    example = scratch / "example"
    compiler = f"-DCMAKE_CXX_COMPILER={sys.prefix}/bin/g++"
    run(
        "cmake",
        "-GNinja",
        "-S",
        ROOT / "examples/cpp",
        "-B",
        example,
        f"-Dlakepack_ROOT={prefix}",
        compiler,
        cwd=scratch,
    )
    run("cmake", "--build", example, cwd=scratch)
    check_compacts(
        "The conda package's library", scratch, lambda table: run(example / "tidy_table", table, cwd=scratch)
    )


def check_pip(_tool: str, scratch: Path) -> None:
    """It installs the last commit, and takes the libraries from this environment."""
    python = scratch / "venv/bin/python"
    run(sys.executable, "-m", "venv", "--system-site-packages", scratch / "venv", cwd=scratch)
    run(python, "-m", "pip", "install", "--no-build-isolation", f"git+{ROOT.as_uri()}", cwd=scratch)
    check_compacts(
        "The pip package", scratch, lambda table: run(python, "-c", WITH_PYTHON, table, cwd=scratch)
    )


if __name__ == "__main__":
    conda_tool, *wanted = sys.argv[1:]
    checks = {"conda": check_conda, "pip": check_pip}
    with tempfile.TemporaryDirectory() as folder:
        for each in wanted or checks:
            checks[each](conda_tool, Path(folder))
