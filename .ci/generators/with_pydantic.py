"""Prints a tool for each common type of pydantic, as a model and as FastMCP lists it, with pydantic's verdicts.

The verdicts are those of strict mode. Lax mode also converts "7" to 7 and 7 to a date, which no schema promises.
"""

import asyncio
import json
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import Annotated, Any, Literal
from uuid import UUID

from fastmcp import Client, FastMCP
from pydantic import UUID4, BaseModel, ConfigDict, EmailStr, Field, HttpUrl, SecretStr, ValidationError, create_model

# Every type is also sent these.
STRAYS: list[Any] = [None, True, 7, "text", [], {}]
ID = "3f2b8c1e-5d4a-4b6f-9a7e-1c2d3e4f5a6b"


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Get(BaseModel):
    op: Literal["get"]
    id: int


class Put(BaseModel):
    model_config = ConfigDict(extra="forbid")
    op: Literal["put"]
    body: str = ""


class Tree(BaseModel):
    name: str
    kids: list["Tree"] = []


# Each type, and values on both sides of it.
TYPES: dict[str, tuple[Any, list[Any]]] = {
    "string": (Annotated[str, Field(min_length=2, max_length=4)], ["a", "ab", "😀😀", "abcde"]),
    "pattern": (Annotated[str, Field(pattern=r"(?i)^(?P<word>[[:alpha:]]+)-\d$")], ["Ab-1", "a1-1", "ab-"]),
    "integer": (Annotated[int, Field(ge=1, lt=10)], [0, 1, 9, 10, 1.5]),
    "float": (Annotated[float, Field(gt=0, multiple_of=0.5)], [0, 0.5, 0.7]),
    "decimal": (Decimal, [1.5, "1.50", "-.5", "."]),
    "money": (Annotated[Decimal, Field(max_digits=5, decimal_places=2)], ["123.45", 123.45, "1.234"]),
    "boolean": (bool, [False, "true"]),
    "literal": (Literal["a", 7], ["a", "b"]),
    "enum": (Colour, ["red", "RED"]),
    "optional": (int | None, [0]),
    "union": (int | list[str], [["a"], [1]]),
    "date": (date, ["2028-02-29", "2027-02-29", "31/01/2030"]),
    "datetime": (datetime, ["2030-01-31T10:00:00Z", "2030-01-31T10:00:00.5+01:00", "2030-01-31T10:00:00", "2030-13"]),
    "time": (time, ["10:00:00Z", "10:00:00", "25:00:00Z"]),
    "timedelta": (timedelta, ["P1DT2H", "PT1.5S", "P"]),
    "uuid": (UUID, [ID, ID.upper(), ID[1:]]),
    "uuid4": (UUID4, [ID, ID.replace("4b6f", "1b6f")]),
    "url": (HttpUrl, ["https://a.example/p?q", "ftp://a.example", "a.example", ""]),
    "email": (EmailStr, ["a.b@example.com", "a..b@example.com", "a@", "a b@example.com"]),
    "ipv4": (IPv4Address, ["192.0.2.1", "192.0.2.256"]),
    "ipv6": (IPv6Address, ["2001:db8::1", "2001:db8:::1"]),
    "path": (Path, ["a/b.txt"]),
    "bytes": (bytes, [""]),
    "secret": (SecretStr, ["s"]),
    "list": (Annotated[list[int], Field(min_length=1, max_length=2)], [[1], [1, 2, 3], ["a"]]),
    "set": (set[int], [[1, 2], [1, 1]]),
    "tuple": (tuple[str, int], [["a", 1], [1, "a"], ["a"], ["a", 1, 2]]),
    "variadic": (tuple[int, ...], [[1, 2], [1, "a"]]),
    "dict": (dict[str, int], [{"a": 1}, {"a": "b"}]),
    "keyed": (dict[Colour, Any], [{"red": None}, {"green": 1}]),
    "model": (Get, [{"op": "get", "id": 1}, {"op": "get"}, {"op": "get", "id": 1, "other": 2}]),
    "tagged": (Annotated[Get | Put, Field(discriminator="op")], [{"op": "put"}, {"op": "put", "id": 1}, {"op": "x"}]),
    "recursive": (Tree, [{"name": "a", "kids": [{"name": "b"}]}, {"name": "a", "kids": [{}]}]),
    "any": (Any, []),
}


def is_valid(model: type[BaseModel], value: object) -> bool:
    try:
        model.model_validate_json(json.dumps({"value": value}), strict=True)
    except ValidationError:
        return False
    return True


def taking(annotation: object) -> Callable[[object], str]:
    def tool(value: object) -> str:
        return str(value)

    tool.__annotations__["value"] = annotation
    return tool


async def main() -> None:
    server = FastMCP("types")
    tools: list[object] = []
    calls: list[object] = []
    for kind, (annotation, values) in TYPES.items():
        model = create_model(kind, value=(annotation, ...))
        tools.append({"name": f"pydantic_{kind}", "description": kind, "inputSchema": model.model_json_schema()})
        server.tool(taking(annotation), name=f"fastmcp_{kind}", description=kind)
        for name in (f"pydantic_{kind}", f"fastmcp_{kind}"):
            calls += [{"tool": name, "arguments": {"value": v}, "valid": is_valid(model, v)} for v in values + STRAYS]
    async with Client(server) as client:
        tools += [tool.model_dump(mode="json", by_alias=True) for tool in await client.list_tools()]
    print(json.dumps({"tools": tools, "calls": calls}))


asyncio.run(main())
