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


def slices(data: bytes) -> list[dict[str, Any]]:
    """Each has "name", "start", "end", its arguments, and the number of "arrows" that end at it."""
    strings: dict[tuple[int, int], str] = {}
    open_by_track: dict[int, list[dict[str, Any]]] = {}
    every, time = [], 0
    for packet in packets(data):
        time += packet.get(8, 0)
        for table, entry in fields(packet.get(12, b"")):
            if table in (2, 3, 29):
                (_, number), (_, text) = fields(entry)
                strings[table, number] = text.decode()
        event = list(fields(packet.get(11, b"")))
        kind, track, name = (dict(event).get(field, 0) for field in (9, 11, 10))
        if kind == 2:
            open_by_track[track].pop()["end"] = time
        if name:
            arrows = sum(field == 48 for field, _ in event)
            found = {"name": strings[2, name], "start": time, "end": time, "arrows": arrows}
            for (_, key), (form, value) in (fields(part) for field, part in event if field == 4):
                found[strings[3, key]] = strings[29, value] if form == 17 else value
            open_by_track.setdefault(track, []).extend([found] * (kind == 1))
            every.append(found)
    return every
