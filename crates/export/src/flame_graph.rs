//! A flame graph in SVG. Callers are above, and a click on a function widens it.

use crate::{Error, folded};
use spanwise_analysis::names;
use spanwise_analysis::profile::Function;
use spanwise_trace::{Trace, text};
use std::io::{BufWriter, Write};

const ROW: usize = 17;
const HEADER: usize = 28;
/// The narrowest functions beyond this many are left out, or a browser would take minutes.
const MAX_BOXES: usize = 5000;
/// Across a window of about 1,200 pixels. The script knows the real width.
const CHARACTERS: f64 = 170.0;

const SCRIPT: &str = r#"
let chosen = {from: 0, share: 1};
function draw() {
  const characters = innerWidth / 7;
  for (const box of document.querySelectorAll("g")) {
    const [, rect, text] = box.children;
    const from = (box.dataset.from - chosen.from) / chosen.share;
    const [left, right] = [from, from + box.dataset.share / chosen.share].map(at => Math.min(1, Math.max(0, at)));
    for (const part of [rect, text]) part.setAttribute("x", 100 * left + "%");
    rect.setAttribute("width", 100 * (right - left) + "%");
    text.textContent = box.dataset.label.slice(0, Math.max(0, (right - left) * characters - 1));
  }
}
addEventListener("click", event => {
  chosen = event.target.closest("g")?.dataset ?? {from: 0, share: 1};
  draw();
});
addEventListener("resize", draw);
draw();
"#;

pub fn write(trace: &Trace, out: &mut dyn Write) -> Result<u64, Error> {
    let (profile, mut out) = (folded::samples_of(trace)?, BufWriter::new(out));
    let (mut lines, samples) = (profile.tree(), profile.total());
    let mut totals: Vec<_> = lines.iter().map(|line| line.total).collect();
    totals.sort_unstable_by(|a, b| b.cmp(a));
    lines.retain(|line| {
        totals.get(MAX_BOXES).is_none_or(|&too_few| line.total > too_few || line.depth == 0)
    });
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
        let shown: String = short.chars().take((share * CHARACTERS - 1.0) as usize).collect();
        let (x, width, total, fill) =
            (100.0 * from, 100.0 * share, line.total, colour(line.function));
        let [label, short, shown] = [label, short, shown].map(|text| escaped(&text));
        write!(out, r#"<g data-from="{from:.7}" data-share="{share:.7}" data-label="{short}">"#)?;
        write!(out, "<title>{label}: {total} samples, {width:.1}%</title>")?;
        write!(
            out,
            r#"<rect x="{x:.4}%" width="{width:.4}%" y="{y}" height="16" fill="{fill}"/>"#
        )?;
        writeln!(out, r#"<text x="{x:.4}%" dx="3" y="{}">{shown}</text></g>"#, y + 12)?;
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
        .replace('"', "&quot;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
