# shellcheck shell=bash disable=SC2154
# What the OpenMP and Kokkos tests need. tests/install reads this.
