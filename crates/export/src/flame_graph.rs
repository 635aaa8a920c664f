//! A flame graph in SVG. Callers are above, and a click on a function widens it.

use crate::{Error, folded};
use spanwise_analysis::names;
use spanwise_analysis::profile::Function;
use spanwise_trace::{Trace, text};
use std::io::{BufWriter, Write};

const ROW: usize = 17;
const HEADER: usize = 28;
/// Narrower functions are left out, to keep the file small.
const LEAST_SHARE: f64 = 1e-4;

/// Each function is a nested `svg`, which clips its own label at any width.
const SCRIPT: &str = r#"
const all = [...document.querySelectorAll("svg svg")];
document.documentElement.addEventListener("click", event => {
  const chosen = event.target.closest("svg svg")?.dataset ?? {from: 0, share: 1};
  for (const box of all) {
    const from = (box.dataset.from - chosen.from) / chosen.share;
    const [left, right] = [from, from + box.dataset.share / chosen.share].map(at => Math.min(1, Math.max(0, at)));
    box.setAttribute("x", 100 * left + "%");
    box.setAttribute("width", 100 * (right - left) + "%");
  }
});
"#;

pub fn write(trace: &Trace, out: &mut dyn Write) -> Result<u64, Error> {
    let (profile, mut out) = (folded::samples_of(trace)?, BufWriter::new(out));
    let (mut lines, samples) = (profile.tree(), profile.total());
    lines.retain(|line| line.total as f64 >= LEAST_SHARE * samples as f64);
    let height = HEADER + ROW * lines.iter().map(|line| line.depth + 1).max().unwrap_or(0);
    let command = escaped(&trace.files[0].catalog.recording.command);
    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="{height}" font-family="sans-serif" font-size="12">"#
    )?;
    writeln!(out, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
    writeln!(
        out,
        r#"<text x="4" y="18">{samples} samples of {command}. Click a function to widen it, and here to go back.</text>"#
    )?;
    // Where the next function of each depth begins.
    let mut next = vec![0.0];
    for line in lines {
        next.truncate(line.depth + 1);
        let (from, share) = (next[line.depth], line.total as f64 / samples as f64);
        next[line.depth] += share;
        next.push(from);
        let (label, y) = (line.function.label(), HEADER + ROW * line.depth);
        let short =
            if line.function.is_script { label.clone() } else { names::shorten(&label, 100) };
        writeln!(
            out,
            concat!(
                r#"<svg x="{:.4}%" width="{:.4}%" y="{}" height="{}" data-from="{:.7}" data-share="{:.7}" cursor="pointer">"#,
                r#"<title>{}: {} samples, {:.1}%</title><rect width="100%" height="100%" fill="{}" stroke="white"/>"#,
                r#"<text x="3" y="12">{}</text></svg>"#
            ),
            100.0 * from,
            100.0 * share,
            y,
            ROW,
            from,
            share,
            escaped(&label),
            line.total,
            100.0 * share,
            colour(line.function),
            escaped(&short)
        )?;
    }
    writeln!(out, "<script><![CDATA[{SCRIPT}]]></script></svg>")?;
    out.flush()?;
    Ok(samples)
}

/// Green for scripts, and otherwise warm, by module.
fn colour(function: &Function) -> String {
    let spread = |text: &str| {
        text.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
    };
    let hue = if function.is_script { 95 } else { 5 } + spread(&function.place) % 45;
    format!("hsl({hue},75%,{}%)", 66 + spread(&function.name) % 12)
}

fn escaped(text: &str) -> String {
    text::printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
