//! Builds small programs that print their own stacks, and unwinds and names those.

mod bad_files;
mod debuginfod;
mod names;
mod program;
mod unwinding;
