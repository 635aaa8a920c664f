"""Runs each argument in DuckDB, and prints a JSON list of their rows."""

import json
import sys

import duckdb

print(json.dumps([duckdb.sql(query).fetchall() for query in sys.argv[1:]]))
