"""delta-rs, as an oracle and a peer. It needs another Python, so it runs in a process of its own."""

import pickle
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bench.command import ROOT, environment


class DeltaRs:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.process = process
        self.lock = threading.Lock()

    def __call__(self, function: str, *arguments: Any, **options: Any) -> Any:
        """Calls a function of delta_worker.py."""
        assert self.process.stdin
        assert self.process.stdout
        with self.lock:
            pickle.dump((function, arguments, options), self.process.stdin)
            self.process.stdin.flush()
            value, error = pickle.load(self.process.stdout)
        if error:
            raise RuntimeError(f"delta-rs: {error}")
        return value


@contextmanager
def delta_rs() -> Iterator[DeltaRs]:
    words = [str(ROOT / ".env-delta/bin/python"), "-I", str(ROOT / "bench/delta_worker.py")]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment()) as process:
        try:
            yield DeltaRs(process)
        finally:
            process.kill()
