import sys

from bench.command import ROOT, measure


def test_the_example_builds_against_the_installed_library_and_runs(bucket, tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    measure(["cmake", "--install", ROOT / "build/release", "--prefix", prefix]).checked()
    assert sorted(path.name for path in prefix.rglob("*.h")) == [
        "client.h",
        "error.h",
        "reports.h",
        "requests.h",
    ]
    assert "complete -o default" in (prefix / "share/bash-completion/completions/lakepack").read_text()
    compiler = f"-DCMAKE_CXX_COMPILER={sys.prefix}/bin/g++"
    measure(
        [
            "cmake",
            "-GNinja",
            "-S",
            ROOT / "examples/cpp",
            "-B",
            build,
            f"-DCMAKE_PREFIX_PATH={prefix}",
            compiler,
        ]
    ).checked()
    measure(["cmake", "--build", build]).checked()

    bucket.add("t/d=1", 101)
    done = measure([build / "tidy_table", bucket.uri("t")], bucket.env)
    assert (done.exit_code, done.stdout, done.stderr) == (0, "101 files became 1\n1010 rows\n", "")
    done = measure([build / "tidy_table", tmp_path / "absent"])
    assert (done.exit_code, "is not a folder" in done.stderr) == (1, True)
    assert (
        measure([prefix / "bin/lakepack", "scan", bucket.uri("t"), "--count"], bucket.env).stdout == "1010\n"
    )
