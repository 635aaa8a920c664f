"""Reads each argument with hatchet, and prints a JSON list of their nodes."""

import json
import sys
from collections.abc import Iterator

import hatchet


def nodes(file: str) -> Iterator[list[object]]:
    table = hatchet.GraphFrame.from_timemory(file).dataframe.reset_index()
    for row in table.to_dict("records"):
        path = [node.frame["name"] for node in row["node"].path()]
        nanos = [round(row[key] * 1e9) for key in ("sum.wall_clock (inc)", "sum.wall_clock")]
        yield [row.get("rank", 0), path, int(row["count"]), *nanos]


print(json.dumps([list(nodes(file)) for file in sys.argv[1:]]))
