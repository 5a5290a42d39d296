from lakepack.results import Outcome

WRONG_USAGE = 2


class Error(Exception):
    """A call failed or was refused. The message names the object, the cause and the next step."""


class UsageError(Error, ValueError):
    """An argument is wrong."""


class ConflictError(Error):
    """Another run holds a partition, or a conflict needs a person."""


class IncompleteError(Error):
    """A run left something undone, and the command would not have exited 0. `run` says what it did."""

    def __init__(self, run: Outcome) -> None:
        super().__init__(run)
        self.run = run

    def __str__(self) -> str:
        return self.run.problems.strip() or f"the run ended with exit code {self.run.exit_code}"


def checked[Kind: Outcome](run: Kind, check: bool) -> Kind:
    if check and run.exit_code == WRONG_USAGE:
        raise UsageError(run.problems.strip())
    if check and run.exit_code != 0:
        raise IncompleteError(run)
    return run
