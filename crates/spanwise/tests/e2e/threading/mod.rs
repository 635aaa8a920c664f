//! OpenMP, Kokkos and pthreads.
