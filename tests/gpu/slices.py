"""Reads the slices of a Perfetto export. Perfetto's own importer may not be on a GPU machine."""

import zlib
from collections.abc import Iterator
from typing import Any


def take_number(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while True:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
        if data[at - 1] < 128:
            return number, at


def fields(data: bytes) -> Iterator[tuple[int, Any]]:
    at = 0
    while at < len(data):
        tag, at = take_number(data, at)
        number, at = (8, at) if tag & 7 == 1 else take_number(data, at)
        yield tag >> 3, data[at : at + number] if tag & 7 else number
        at += number if tag & 7 else 0


def packets(data: bytes) -> Iterator[dict[int, Any]]:
    for _, packet in fields(data):
        parts = dict(fields(packet))
        yield from packets(zlib.decompress(parts[50])) if 50 in parts else [parts]


def slices(data: bytes) -> Iterator[dict[str, Any]]:
    """Each has its "name", its arguments, and the number of "arrows" that end at it."""
    strings: dict[tuple[int, int], str] = {}
    for packet in packets(data):
        for table, entry in fields(packet.get(12, b"")):
            (_, number), (_, text) = fields(entry)
            strings[table, number] = text.decode()
        event = list(fields(packet.get(11, b"")))
        if name := dict(event).get(10):
            found = {"name": strings[2, name], "arrows": sum(field == 48 for field, _ in event)}
            for (_, key), (form, value) in (fields(part) for field, part in event if field == 4):
                found[strings[3, key]] = strings[29, value] if form == 17 else value
            yield found
