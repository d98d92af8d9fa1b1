"""From type hints to JSON Schema, and between JSON and the values that the hints name."""

import dataclasses
import inspect
import json
from collections import abc
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)
from uuid import UUID

from ._errors import InvalidArguments

Schema = dict[str, Any]


class Shape(NamedTuple):
    schema: Schema
    # Raises InvalidArguments for JSON of another shape, which is how a union finds its case.
    load: Callable[[Any], Any]


_SCALARS: dict[type, tuple[str, tuple[type, ...]]] = {
    str: ("string", (str,)),
    bool: ("boolean", (bool,)),
    int: ("integer", (int,)),
    float: ("number", (int, float)),
    NoneType: ("null", (NoneType,)),
}
_TEXTS: dict[type, tuple[Schema, Callable[[str], Any]]] = {
    date: ({"format": "date"}, date.fromisoformat),
    datetime: ({"format": "date-time"}, datetime.fromisoformat),
    UUID: ({"format": "uuid"}, UUID),
    Decimal: ({"description": "A decimal number."}, Decimal),
}
_COLLECTIONS: dict[Any, Callable[[Iterable[Any]], Any]] = {
    list: list,
    abc.Sequence: list,
    tuple: tuple,
    set: set,
    frozenset: frozenset,
}


def shape_of(hint: Any, within: tuple[Any, ...] = ()) -> Shape:
    """`within` holds the classes that are being described, since one may contain itself."""
    hint = NoneType if hint is None else hint
    origin, arguments = get_origin(hint) or hint, get_args(hint)

    def inner(hint: Any) -> Shape:
        return shape_of(hint, within)

    if hint is Any or hint is object:
        return Shape({}, lambda value: value)
    if hint in within:
        whole = cache(lambda: shape_of(hint))
        return Shape({"type": "object"}, lambda value: whole().load(value))
    if origin is Annotated:
        return _annotated(inner(arguments[0]), arguments[1:])
    if origin in (Required, NotRequired):
        return inner(arguments[0])
    if origin in (Union, UnionType):
        return _union([inner(case) for case in arguments])
    if origin is Literal:
        return _choice(arguments)
    if origin in _SCALARS:
        return _scalar(origin)
    if origin in _TEXTS:
        return _text(origin)
    if origin is tuple and arguments and arguments[-1] is not ...:
        return _tuple([inner(item) for item in arguments])
    if origin in _COLLECTIONS:
        return _collection(_COLLECTIONS[origin], inner(arguments[0] if arguments else Any))
    if origin in (dict, abc.Mapping) and arguments[:1] in ((), (str,)):
        return _mapping(inner(arguments[1] if arguments else Any))
    if isinstance(hint, type) and issubclass(hint, Enum):
        return _choice(list(hint))
    if is_typeddict(hint) or dataclasses.is_dataclass(origin):
        return _class(origin, (*within, hint))
    # A `type` statement, or a NewType.
    if alias := getattr(hint, "__value__", None) or getattr(hint, "__supertype__", None):
        return shape_of(alias, (*within, hint))
    raise TypeError(f"{hint} has no JSON form; use plain types, a dataclass or a TypedDict")


def shape_of_parameters(function: Callable[..., Any]) -> Shape:
    """An object of the function's parameters. Loading it calls the function."""
    hints = get_type_hints(function, include_extras=True)
    fields, optional = {}, set()
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"`{parameter}` cannot be passed by name; list each parameter")
        fields[name] = shape_of(hints.get(name, Any))
        if parameter.default is not parameter.empty:
            optional.add(name)
            if parameter.default is not None:
                fields[name].schema["default"] = json.loads(dump(parameter.default))
    return _record(function, fields, optional)


def dump(value: object) -> str:
    return json.dumps(
        value, default=_plain, allow_nan=False, ensure_ascii=False, separators=(",", ":")
    )


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID | Decimal):
        return str(value)
    if isinstance(value, abc.Set):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def _expect(fits: bool, what: str, value: object) -> None:
    if not fits:
        raise InvalidArguments(f"expected {what}, not {dump(value):.100}")


def _scalar(kind: type) -> Shape:
    name, accepted = _SCALARS[kind]

    def load(value: Any) -> Any:
        # To JSON Schema, 2.0 is an integer.
        whole = kind is int and type(value) is float and value.is_integer()
        _expect(whole or type(value) in accepted, name, value)
        # An integer that a float would round stays an integer.
        return value if value is None or kind(value) != value else kind(value)

    return Shape({"type": name}, load)


def _text(kind: type) -> Shape:
    keywords, parse = _TEXTS[kind]

    def load(value: Any) -> Any:
        _expect(isinstance(value, str), "string", value)
        try:
            return parse(value)
        except (ValueError, ArithmeticError):
            raise InvalidArguments(f"{dump(value):.100} is not a {kind.__name__}") from None

    return Shape({"type": "string", **keywords}, load)


def _choice(cases: Iterable[Any]) -> Shape:
    by_value = {case.value if isinstance(case, Enum) else case: case for case in cases}
    values = list(by_value)
    kinds = {_SCALARS[type(value)][0] for value in values if type(value) in _SCALARS}

    def load(value: Any) -> Any:
        _expect(value in values, f"one of {values}", value)
        return by_value[value]

    return Shape({**({"type": kinds.pop()} if len(kinds) == 1 else {}), "enum": values}, load)


def _annotated(shape: Shape, notes: Iterable[object]) -> Shape:
    for note in notes:
        if isinstance(note, str):
            shape.schema["description"] = note
        elif isinstance(note, Mapping):
            shape.schema.update(note)
    return shape


def _union(cases: list[Shape]) -> Shape:
    def load(value: Any) -> Any:
        reasons = []
        for case in cases:
            try:
                return case.load(value)
            except InvalidArguments as reason:
                reasons.append(str(reason))
        raise InvalidArguments("; ".join(reasons))

    return Shape({"anyOf": [case.schema for case in cases]}, load)


def _tuple(items: list[Shape]) -> Shape:
    def load(value: Any) -> Any:
        _expect(isinstance(value, list) and len(value) == len(items), f"{len(items)} items", value)
        return tuple(item.load(member) for item, member in zip(items, value, strict=True))

    length = {"minItems": len(items), "maxItems": len(items)}
    return Shape({"type": "array", "prefixItems": [item.schema for item in items], **length}, load)


def _collection(make: Callable[[Iterable[Any]], Any], item: Shape) -> Shape:
    def load(value: Any) -> Any:
        _expect(isinstance(value, list), "array", value)
        return make(map(item.load, value))

    return Shape({"type": "array", "items": item.schema}, load)


def _mapping(item: Shape) -> Shape:
    def load(value: Any) -> Any:
        _expect(isinstance(value, dict), "object", value)
        return {key: item.load(member) for key, member in value.items()}

    return Shape({"type": "object", "additionalProperties": item.schema}, load)


def _class(kind: Any, within: tuple[Any, ...]) -> Shape:
    hints = get_type_hints(kind, include_extras=True)
    if is_typeddict(kind):
        # `__optional_keys__` cannot see a marker in a hint that is written as a string.
        marked = {name for name, hint in hints.items() if get_origin(hint) is NotRequired}
        fields = {name: shape_of(hint, within) for name, hint in hints.items()}
        return _record(kind, fields, marked | kind.__optional_keys__)
    declared = dataclasses.fields(kind)
    derived = {field.name for field in declared if not field.init}
    defaulted = {
        field.name
        for field in declared
        if not (field.default is field.default_factory is dataclasses.MISSING)
    }

    def make(**values: Any) -> Any:
        return kind(**{name: value for name, value in values.items() if name not in derived})

    fields = {field.name: shape_of(hints[field.name], within) for field in declared}
    return _record(make, fields, derived | defaulted)


def _record(make: Callable[..., Any], fields: dict[str, Shape], optional: set[str]) -> Shape:
    required = [name for name in fields if name not in optional]
    least, most, wanted = set(required), set(fields), f"an object with {', '.join(fields)}"

    def load(value: Any) -> Any:
        _expect(isinstance(value, dict) and least <= value.keys() <= most, wanted, value)
        loaded = {}
        for name, member in value.items():
            try:
                loaded[name] = fields[name].load(member)
            except InvalidArguments as error:
                raise InvalidArguments(f"`{name}`: {error}") from None
        return make(**loaded)

    schema = {
        "type": "object",
        "properties": {name: field.schema for name, field in fields.items()},
        "required": required,
        "additionalProperties": False,
    }
    return Shape(schema, load)
