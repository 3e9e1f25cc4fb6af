"""Schemas as Pydantic and Zod write them, each with values that an application would ask for."""

import datetime
import enum
import uuid
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, HttpUrl, TypeAdapter


class Priority(enum.Enum):
    LOW = "low"
    HIGH = "high"


class Address(BaseModel):
    street: str
    city: str
    postcode: Annotated[str, Field(pattern=r"^\d{4,5}$")]


class Person(BaseModel):
    name: str
    age: Annotated[int, Field(ge=0, le=150)]
    nickname: str | None = None
    address: Address | None = None


class Ticket(BaseModel):
    id: uuid.UUID
    opened: datetime.datetime
    priority: Priority
    labels: set[str]


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: list[str]


class Product(BaseModel):
    title: Annotated[str, Field(max_length=60)]
    price: Decimal
    page: HttpUrl
    stock: dict[str, int]


class Folder(BaseModel):
    name: str
    children: list["Folder"] = []


# fmt: off
PYDANTIC: list[tuple[Any, list[Any]]] = [
    (Person, [
        {"name": "Marie Curie", "age": 66},
        {"name": "Zoë O'Neill", "age": 7, "nickname": None},
        {"name": "Ada", "age": 36, "address": {"street": "12 High St", "city": "Oslo", "postcode": "0150"}},
    ]),
    (Ticket, [
        {"id": "123e4567-e89b-12d3-a456-426614174000", "opened": "2024-03-01T09:30:00Z", "priority": "high", "labels": ["bug", "backend", "build"]},
        {"id": "550e8400-e29b-41d4-a716-446655440000", "opened": "2023-12-31T23:59:59+01:00", "priority": "low", "labels": []},
    ]),
    (list[Annotated[Cat | Dog, Field(discriminator="kind")]], [
        [{"kind": "dog", "tricks": ["sit", "stay"]}, {"kind": "cat", "lives": 9}],
    ]),
    (Product, [
        {"title": 'A 27" monitor', "price": 249.9, "page": "https://example.com/a?b=1", "stock": {"north": 3, "south": 0}},
        {"title": "Desk", "price": "1250.00", "page": "https://example.com/desk", "stock": {}},
    ]),
    (Folder, [{"name": "src", "children": [{"name": "lib", "children": []}, {"name": "bin"}]}]),
    (set[int], [[1969, 1989, 2001], [1250000, 125, 12]]),
    (set[float], [[0.5, 0.25, 1e-07]]),
    (set[datetime.date], [["2024-01-01", "2024-01-02", "2024-02-01"]]),
    (tuple[float, float], [[59.91, -10.75]]),
    (dict[str, list[bool]], [{"monday": [True, False], "tuesday": []}]),
]


def zod_object(properties: dict[str, Any], optional: tuple[str, ...] = ()) -> dict[str, Any]:
    required = [key for key in properties if key not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


STRING = {"type": "string"}
INTEGER = {"type": "integer", "minimum": -(2**53) + 1, "maximum": 2**53 - 1}

ZOD: list[tuple[dict[str, Any], list[Any]]] = [
    (zod_object({"email": {**STRING, "format": "email"}, "visits": INTEGER, "note": {"anyOf": [STRING, {"type": "null"}]}}, ("note",)), [
        {"email": "ada@example.com", "visits": 1250000},
        {"email": "first.last+tag@mail.example.org", "visits": -3, "note": "line one\nline two"},
    ]),
    (zod_object({"sentiment": {**STRING, "enum": ["positive", "negative", "neutral"]}, "score": {"type": "number", "minimum": 0, "maximum": 1}}), [
        {"sentiment": "neutral", "score": 0.05},
        {"sentiment": "positive", "score": 1},
    ]),
    (zod_object({"steps": {"type": "array", "minItems": 1, "items": zod_object({"text": STRING, "done": {"type": "boolean"}})}}), [
        {"steps": [{"text": "Boil water", "done": True}, {"text": "Add rice", "done": False}]},
    ]),
    ({"type": "object", "propertyNames": STRING, "additionalProperties": {"type": "number"}}, [
        {"apples": 1.5, "pears": 20},
    ]),
    ({**zod_object({"title": STRING, "year": INTEGER}), "additionalProperties": {}}, [
        {"year": 1999, "director": "Wachowski", "title": "The Matrix"},
    ]),
]
# fmt: on


def typical() -> Iterator[tuple[str, dict[str, Any], Any]]:
    """Each value with its source and schema."""
    for kind, values in PYDANTIC:
        adapter = TypeAdapter(kind)
        for value in values:
            adapter.validate_python(value)
            yield "Pydantic", adapter.json_schema(), value
    for schema, values in ZOD:
        for value in values:
            yield "Zod", schema, value
