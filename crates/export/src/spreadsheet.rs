//! Text in a CSV file, which is likely to be opened by a spreadsheet.

use spanwise_trace::text::printable;
use std::fmt::{self, Display, Formatter};

/// Quoted and on one line. An apostrophe goes before what a spreadsheet would run as a formula,
/// which quotes do not prevent.
pub struct Text<'a>(pub &'a str);

impl Display for Text<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let text = printable(self.0);
        let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        write!(out, "\"{guard}{}\"", text.replace('"', "\"\""))
    }
}

/// A line of headings, with its end.
pub fn heading<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| Text(name).to_string()).collect::<Vec<_>>().join(",") + "\n"
}
