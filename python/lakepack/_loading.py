"""Turns the commands' JSON documents into the classes of `results`."""

import json
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from lakepack._errors import checked
from lakepack.results import Audit, Outcome, Progress

type Confirm[Kind] = Callable[[Kind], object] | None
OnProgress = Callable[[Progress], object] | None


@cache
def loader(kind: Any) -> Callable[[Any], Any]:
    if is_dataclass(kind) and isinstance(kind, type):
        fields = {name: loader(hint) for name, hint in get_type_hints(kind).items()}
        return lambda value: kind(**{name: load(value.get(name)) for name, load in fields.items()})
    if get_origin(kind) is UnionType:
        load_present = loader(get_args(kind)[0])
        return lambda value: None if value is None else load_present(value)
    if get_origin(kind) is list and is_dataclass(get_args(kind)[0]):
        load_element = loader(get_args(kind)[0])
        return lambda values: [load_element(value) for value in values]
    return lambda value: value


def load_audit(document: str, text: str, html: str, prometheus: str) -> Audit:
    audit: Audit = loader(Audit)(
        json.loads(document) | {"text": text, "html": html, "prometheus": prometheus}
    )
    return audit


def load[Kind: Outcome](kind: type[Kind], document: str, text: str, problems: str) -> Kind:
    run: Kind = loader(kind)(json.loads(document) | {"text": text, "problems": problems})  # type: ignore[arg-type]
    return run


def change[Kind: Outcome](
    kind: type[Kind],
    call: Callable[..., tuple[str, str, str]],
    check: bool,
    confirm: Confirm[Kind],
    progress: OnProgress,
) -> Kind:
    """Make a call that plans and then changes a table, with callbacks that hear the classes of `results`."""

    def on_plan(*texts: str) -> bool:
        return confirm is not None and bool(confirm(load(kind, *texts)))

    def on_progress(*counts: int) -> None:
        if progress is not None:
            progress(Progress(*counts))

    return checked(load(kind, *call(on_plan if confirm else None, on_progress if progress else None)), check)
