# shellcheck shell=bash disable=SC2154
# The readers of exports. tests/install reads this file, and defines `once` and `$cache`.

export_readers() {
  python3 -m venv --clear "$cache/export-readers"
  "$cache/export-readers/bin/pip" install -q "$@"
}
once export_readers duckdb==2.0.1 llnl-hatchet==2026.3.0 pandas==3.1.2
# Older than the SQLite in Spanwise, as a cluster's will be.
once micromamba create -qy -p "$cache/sqlite" -c conda-forge sqlite=3.40
