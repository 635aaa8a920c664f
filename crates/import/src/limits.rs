//! The limits that docs/importing.md states. They keep memory bounded whatever a file holds.

/// One JSON event, one CSV row or one SQLite field.
pub const RECORD_BYTES: usize = 4 << 20;
/// Arrays and objects inside each other.
pub const NESTING: usize = 64;
/// Title and blank lines above a CSV header.
pub const LINES_ABOVE_HEADER: usize = 50;
/// Folders below the one that was named.
pub const FOLDER_DEPTH: usize = 4;
/// The distinct text of one file's arguments. Names have no limit: a report needs them all.
pub const ARGUMENT_TEXT_BYTES: usize = 32 << 20;
