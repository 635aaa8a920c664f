# shellcheck shell=bash disable=SC2154
# What the MPI tests need. tests/install reads this.
