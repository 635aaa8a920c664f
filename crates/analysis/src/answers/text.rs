//! The answers for a terminal.

use super::idle::CauseKind;
use super::{Answers, IdleRow, RangeRow, SiteRow};
use crate::names::{cut, shorten};
use crate::report::table::{Column, paragraph, table};
use crate::report::{GpuRow, units};
use spanwise_trace::Nanos;
use spanwise_trace::text::printable;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// More GPUs than this are summed up.
const MAX_APART: usize = 2;
const MAX_CAUSES: usize = 6;
const DIFFERENCES: usize = 3;

impl Answers {
    /// What a reader should see first.
    pub(crate) fn write_lead(
        &self,
        out: &mut impl Write,
        gpus: &[GpuRow],
        top: usize,
    ) -> io::Result<()> {
        if let Some(window) = self.covers.filter(|_| !self.idle.is_empty() || self.steps.is_some())
        {
            let (from, to) = (units::duration(window.from), units::duration(window.to));
            writeln!(out, "\nFrom {from} to {to} only; `spanwise report` explains the whole run.")?;
        }
        for some in self.idle.chunks(if self.idle.len() > MAX_APART { self.idle.len() } else { 1 })
        {
            let one = some.first().and_then(|row| gpus.get(row.gpu)).filter(|_| some.len() == 1);
            write_idle(
                out,
                &one.map_or(format!("{} GPUs", some.len()), |gpu| format!("GPU {}", gpu.index)),
                some,
                top,
            )?;
        }
        if let Some(waited) =
            self.stragglers.iter().map(|row| row.waited_ns).reduce(Nanos::saturating_add)
        {
            let mean = units::duration(waited / self.stragglers.len() as u64);
            writeln!(
                out,
                "\nOf each GPU's busy time, {mean} is collectives waiting for other ranks."
            )?;
        }
        self.write_steps(out)?;
        for finding in &self.findings {
            writeln!(out)?;
            let stake = units::duration(finding.at_stake_ns);
            paragraph(
                out,
                "finding: ",
                &format!("{} Up to {stake} is at stake. {}", finding.evidence, finding.next_step),
            )?;
        }
        Ok(())
    }

    pub(crate) fn write_tables(
        &self,
        out: &mut impl Write,
        top: usize,
        is_brief: bool,
    ) -> io::Result<()> {
        let columns: [Column<RangeRow>; 2] = [
            ("count", &|row| units::count(row.count)),
            ("total", &|row| units::duration(row.total_ns)),
        ];
        table(
            out,
            "GPU work launched in range",
            &self.gpu_time_by_range,
            top,
            |row, room| cut(&printable(&row.name), room),
            &columns,
        )?;
        let total = |row: &SiteRow| {
            format!(
                "{}{}",
                if row.estimated { "about " } else { "" },
                units::duration(row.total_ns)
            )
        };
        let sites = if is_brief { &[] } else { &self.gpu_time_by_site[..] };
        table(
            out,
            "GPU work launched from",
            sites,
            top,
            |row, room| cut(&printable(&row.site.describe()), room),
            &[("total", &total)],
        )
    }

    fn write_steps(&self, out: &mut impl Write) -> io::Result<()> {
        let Some(steps) = &self.steps else { return Ok(()) };
        let (slowest, time) = (&steps.slowest, units::duration);
        let rank = slowest.rank.map(|rank| format!(" on rank {rank}")).unwrap_or_default();
        let figures = format!(
            "{} of {}: median {}, 95% within {}, first {}, slowest other {} at {}{rank}.",
            units::count(steps.count),
            cut(&steps.name, 30),
            time(steps.median_ns),
            time(steps.p95_ns),
            time(steps.first_ns),
            time(slowest.duration_ns),
            time(slowest.start_ns)
        );
        writeln!(out)?;
        paragraph(out, "Steps: ", &figures)?;
        let extra = slowest.duration_ns.saturating_sub(steps.median_ns);
        let telling = slowest
            .differences
            .iter()
            .filter(|difference| extra > steps.median_ns / 5 && difference.extra_ns > extra / 10);
        telling.take(DIFFERENCES).try_for_each(|difference| {
            let name = printable(&difference.name);
            let name = if difference.kind == "GPU" { shorten(&name, 55) } else { cut(&name, 55) };
            writeln!(
                out,
                "{:>15} {} {name}",
                format!("+{}", time(difference.extra_ns)),
                difference.kind
            )
        })
    }
}

fn write_idle(out: &mut impl Write, who: &str, gpus: &[IdleRow], top: usize) -> io::Result<()> {
    let sum = |of: fn(&IdleRow) -> Nanos| gpus.iter().map(of).fold(0, Nanos::saturating_add);
    let (active, mut causes) = (sum(|gpu| gpu.active_ns), BTreeMap::<_, Nanos>::new());
    let is_between = |kind| {
        !matches!(kind, CauseKind::BeforeFirstWork | CauseKind::WarmUp | CauseKind::AfterLastWork)
    };
    for row in gpus.iter().flat_map(|gpu| &gpu.causes).filter(|row| is_between(row.kind)) {
        let text = if row.kind == CauseKind::LaunchBound && gpus.len() > 1 {
            "launch-bound"
        } else {
            &row.text
        };
        *causes.entry(text).or_default() += row.idle_ns;
    }
    let idle = causes.values().copied().fold(0, Nanos::saturating_add);
    let has_warm_up =
        gpus.iter().flat_map(|gpu| &gpu.causes).any(|row| row.kind == CauseKind::WarmUp);
    let since = if has_warm_up { "warm-up" } else { "first work" };
    let length = units::duration(active / gpus.len().max(1) as u64);
    writeln!(
        out,
        "\n{who} idle {} of the {length} from {since} to last work{}",
        units::percent(idle, active),
        if idle > 0 { ":" } else { "." }
    )?;
    let mut causes = Vec::from_iter(causes);
    causes.sort_by_key(|&(_, nanos)| Reverse(nanos));
    let shown =
        causes.iter().take(top.min(MAX_CAUSES)).take_while(|&&(_, nanos)| nanos >= idle / 100);
    let mut rest = idle;
    for &(text, nanos) in shown {
        paragraph(out, &format!("{:>6} ", units::percent(nanos, active)), text)?;
        rest -= nanos.min(rest);
    }
    if rest > active / 1000 {
        writeln!(out, "{:>6} from other causes", units::percent(rest, active))?;
    }
    let hidden = [
        ("Copies", sum(|gpu| gpu.times.copy_ns), sum(|gpu| gpu.times.hidden_copy_ns)),
        (
            "Collectives",
            sum(|gpu| gpu.times.communication_ns),
            sum(|gpu| gpu.times.hidden_communication_ns),
        ),
    ];
    hidden.into_iter().filter(|&(_, all, _)| all > active / 50).try_for_each(
        |(what, all, hidden)| {
            writeln!(
                out,
                "{what} take {} in all; {} of that is hidden behind kernels.",
                units::duration(all / gpus.len() as u64),
                units::percent(hidden, all)
            )
        },
    )
}
