"""Headless Chromium, on local files and with no network."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def show(page: Path, *flags: str) -> subprocess.CompletedProcess[str]:
    if CHROMIUM is None:
        raise RuntimeError("Chromium is not on PATH; install it with your system's packages")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        words = [
            *(CHROMIUM, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
            *("--disable-background-networking", "--disable-component-update", "--hide-scrollbars"),
            *("--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}"),
            # Chromium will not start as root with its sandbox.
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
            *(*flags, page.resolve().as_uri()),
        ]
        return subprocess.run(words, capture_output=True, text=True, timeout=120, check=True)


def screenshot(page: Path, picture: Path, width: int = 1200, height: int = 1330) -> None:
    show(page, f"--screenshot={picture}", f"--window-size={width},{height}")
