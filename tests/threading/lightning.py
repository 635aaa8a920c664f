"""Applies three gates with PennyLane's simulator, whose kernels are Kokkos's."""

import importlib
import sys

sys.path.append(sys.argv[1])
state = importlib.import_module("lightning_kokkos_ops").StateVectorC128(10)
for wire in range(3):
    state.Hadamard([wire], False, [])
