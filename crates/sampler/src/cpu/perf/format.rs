//! What the kernel is asked to write, and how it is read back.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use linux_perf_event_reader::{
    BranchSampleFormat, ContextSwitchRecord, CpuMode, Endianness, EventRecord, Mmap2FileId,
    RawData, RawEventRecord, ReadFormat, RecordIdParseInfo, RecordParseInfo, RecordType,
    SampleFormat, SampleRecord, TaskWasPreempted,
};
use perf_event_open_sys::bindings::{self, perf_event_attr};
use spanwise_symbols::Registers;

use crate::cpu::record::{Change, Record};
use crate::cpu::{Options, Thread, pace};
use crate::procfs::Code;
use crate::{arch, perf_event};

const FIELDS: SampleFormat = (SampleFormat::TID.union(SampleFormat::TIME))
    .union(SampleFormat::REGS_USER.union(SampleFormat::STACK_USER));
const REGISTERS: u64 = 1 << arch::PC
    | 1 << arch::SP
    | 1 << arch::FP
    | match arch::LINK {
        Some(link) => 1 << link,
        None => 0,
    };
const LAYOUT: RecordParseInfo = RecordParseInfo {
    endian: Endianness::LittleEndian,
    sample_format: FIELDS,
    branch_sample_format: BranchSampleFormat::empty(),
    read_format: ReadFormat::empty(),
    common_data_offset_from_end: Some(16),
    sample_regs_user: REGISTERS,
    user_regs_count: REGISTERS.count_ones() as u8,
    sample_regs_intr: 0,
    intr_regs_count: 0,
    id_parse_info: RecordIdParseInfo {
        nonsample_record_id_offset_from_end: None,
        sample_record_id_offset_from_start: None,
    },
    nonsample_record_time_offset_from_end: Some(8),
    sample_record_time_offset_from_start: Some(8),
};

/// An event that measures nothing. It owns a ring, which so outlives any thread of the program.
pub fn ring_owner() -> perf_event_attr {
    let mut attributes = software(bindings::PERF_COUNT_SW_DUMMY);
    attributes.set_disabled(1);
    attributes
}

pub fn sampling(options: &Options, stack_bytes: usize) -> perf_event_attr {
    let mut attributes = software(bindings::PERF_COUNT_SW_TASK_CLOCK);
    attributes.__bindgen_anon_1.sample_period = options.period();
    attributes.sample_type = FIELDS.bits();
    attributes.sample_regs_user = REGISTERS;
    attributes.sample_stack_user = stack_bytes as u32;
    attributes.__bindgen_anon_2.wakeup_events = pace::wakes_on_each_sample(options).into();
    attributes.set_sample_id_all(1);
    attributes.set_mmap(1);
    attributes.set_mmap2(1);
    attributes.set_comm(1);
    attributes.set_comm_exec(1);
    attributes.set_task(1);
    attributes.set_context_switch(options.off_cpu.into());
    attributes
}

fn software(event: u32) -> perf_event_attr {
    let mut attributes = perf_event::attributes(bindings::PERF_TYPE_SOFTWARE, event.into());
    attributes.set_use_clockid(1);
    attributes.clockid = libc::CLOCK_BOOTTIME;
    attributes
}

/// The time is still the kernel's.
pub fn decode(kind: RecordType, flags: u16, body: RawData) -> Option<Record> {
    let raw = RawEventRecord::new(kind, flags, body, LAYOUT);
    let common = raw.common_data().ok()?;
    let ids = |pid: i32, tid: i32| Thread { pid: pid as u32, tid: tid as u32 };
    // That is the thread that wrote the record, which may be about another.
    let mut thread = ids(common.pid?, common.tid?);
    let change = match raw.parse().ok()? {
        EventRecord::Sample(sample) => sampled(&sample)?,
        EventRecord::Fork(fork) => {
            thread = ids(fork.pid, fork.tid);
            Change::Born { parent: ids(fork.ppid, fork.ptid) }
        }
        EventRecord::Exit(_) => Change::Exited,
        EventRecord::Comm(comm) => {
            thread = ids(comm.pid, comm.tid);
            let name = String::from_utf8_lossy(&comm.name.as_slice()).into_owned();
            if comm.is_execve { Change::Exec { name } } else { Change::Renamed { name } }
        }
        EventRecord::Mmap2(map) => Change::Mapped(Code {
            addresses: map.address..map.address + map.length,
            offset: map.page_offset,
            inode: match map.file_id {
                Mmap2FileId::InodeAndVersion(file) => file.inode,
                Mmap2FileId::BuildId(_) => 0,
            },
            path: OsStr::from_bytes(&map.path.as_slice()).into(),
        }),
        EventRecord::ContextSwitch(ContextSwitchRecord::In { .. }) => Change::GotCpu,
        EventRecord::ContextSwitch(ContextSwitchRecord::Out { preempted, .. }) => {
            Change::LeftCpu { preempted: preempted == TaskWasPreempted::Yes }
        }
        EventRecord::Lost(lost) => Change::Lost { count: lost.count },
        EventRecord::Throttle(_) => Change::Throttled,
        _ => return None,
    };
    // An exiting thread has no id for its last moments.
    let has_thread = thread.pid as i32 > 0 && thread.tid as i32 > 0;
    (has_thread || kind == RecordType::LOST).then_some(Record {
        thread,
        time: common.timestamp?,
        change,
    })
}

fn sampled(sample: &SampleRecord) -> Option<Change> {
    let values = sample.user_regs.as_ref()?;
    let registers = Registers {
        pc: values.get(arch::PC)?,
        sp: values.get(arch::SP)?,
        fp: values.get(arch::FP)?,
        lr: arch::LINK.and_then(|link| values.get(link)).unwrap_or(0),
    };
    let (mut room, filled) = sample.user_stack?;
    let stack = room.split_off_prefix(filled as usize).ok()?.as_slice().into_owned();
    Some(Change::Sampled { registers, stack, in_kernel: sample.cpu_mode == CpuMode::Kernel })
}
