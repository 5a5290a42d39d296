"""The suites that only ./dev bench runs, and the peers that they time."""
