"""JSON, read by orjson or, where it has a known shape, checked by pydantic."""

import functools
import re
from typing import Any, TypeVar, cast

import orjson
from pydantic import TypeAdapter, ValidationError

T = TypeVar("T")
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def from_json(kind: type[T], data: bytes | str) -> T:
    """A stored record. Raises pydantic's ValidationError."""
    record: T = _adapter(cast(Any, kind)).validate_json(data)
    return record


def to_json(value: object, *, indent: bool = False) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 if indent else None)


def first_problem(error: ValidationError) -> str:
    """Say in one line what pydantic found wrong first."""
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {problem['msg']}" if place else problem["msg"]


def parse_foreign_json(data: bytes) -> Any:
    """JSON from a client, which may have cut an emoji in half. Raises ValueError.

    Such halves become `?` here, so that no text further in has one.
    """
    try:
        return orjson.loads(data)
    except ValueError:
        text = data.decode("utf-8-sig", "replace")
    if "\\ud" in text or "\\uD" in text:
        text = _ESCAPE.sub(lambda escape: "?" if escape[1] else escape[0], text)
    return orjson.loads(text)
