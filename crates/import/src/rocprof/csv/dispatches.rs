//! The two sheets that list kernels: the kernel trace, and the counter collection.

use super::{Run, Sheet, agent};
use crate::input::Stream;
use crate::input::table::{self, Column, Header, Row};
use crate::problem::Result;
use crate::rocprof::{Dispatch, Stamp, Symbol};

impl Run {
    /// A sheet of counters has a row for each counter of a dispatch, one after the other.
    pub(super) fn dispatches(
        &mut self,
        sheet: Sheet,
        header: &Header,
        stream: Stream,
    ) -> Result<table::Blemishes> {
        let (name, gpu) = (header.required("Kernel_Name")?, header.required("Agent_Id")?);
        let [id, queue, lane, counter, value] =
            ["Dispatch_Id", "Queue_Id", "Stream_Id", "Counter_Name", "Counter_Value"]
                .map(|name| header.optional(name));
        let figures = [
            "LDS_Block_Size",
            "Group_Segment_Size",
            "Scratch_Size",
            "Private_Segment_Size",
            "VGPR_Count",
            "Accum_VGPR_Count",
            "SGPR_Count",
        ]
        .map(|name| header.optional(name));
        let extents = [
            ["Grid_Size_X", "Grid_Size_Y", "Grid_Size_Z", "Grid_Size"],
            ["Workgroup_Size_X", "Workgroup_Size_Y", "Workgroup_Size_Z", "Workgroup_Size"],
        ];
        let [items, block] = extents.map(|names| names.map(|name| header.optional(name)));
        let mut pending: Option<(u64, Dispatch, Stamp)> = None;
        let blemishes = self.rows(header, stream, |run, row, stamp| {
            let id = row.number(id)?.unwrap_or(stamp.correlation);
            let count = (sheet == Sheet::Counters).then(|| row.real(value)).transpose()?;
            if !run.counted.contains(stamp.process, id) {
                let mut numbers = [0; 7];
                for (number, column) in numbers.iter_mut().zip(figures) {
                    *number = row.number(column)?.unwrap_or(0);
                }
                let [shared, group, scratch, private, registers @ ..] = numbers;
                let dispatch = Dispatch {
                    symbol: Symbol { name: run.out.name(row.text(name)), registers },
                    agent: agent(row, gpu)?,
                    queue: row.number(queue)?.unwrap_or(0),
                    stream: row.number(lane)?,
                    items: extent(row, items)?,
                    block: extent(row, block)?,
                    shared_bytes: shared.max(group),
                    scratch_bytes: scratch.max(private),
                    counters: Vec::new(),
                };
                if let Some((_, earlier, stamp)) = pending.replace((id, dispatch, stamp)) {
                    earlier.add(stamp, &mut run.out)?;
                }
            }
            let Some(count) = count else { return Ok(()) };
            run.counted.insert(stamp.process, id);
            match &mut pending {
                Some((known, dispatch, _)) if *known == id => dispatch.count(row.text(counter), count),
                _ => run.out.warn("Some counter values are left out, since their rows are apart from the rest of their kernel's. Sort the rows by Dispatch_Id.".into()),
            }
            Ok(())
        })?;
        pending.map(|(_, dispatch, stamp)| dispatch.add(stamp, &mut self.out)).transpose()?;
        Ok(blemishes)
    }
}

/// A sheet of counters has only the product of the three.
fn extent(row: &Row, [x, y, z, product]: [Column; 4]) -> Result<[u32; 3]> {
    let x = row.number(x)?.or(row.number(product)?).unwrap_or(0);
    Ok([x, row.number(y)?.unwrap_or(1), row.number(z)?.unwrap_or(1)].map(|size| size as u32))
}
