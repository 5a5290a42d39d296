"""Turns the commands' JSON documents into the classes of `results`."""

import json
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from lakepack.results import Audit, Outcome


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
