//! Real MPI libraries.
