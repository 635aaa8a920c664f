//! Field numbers and enum values from Perfetto's `.proto` files, by message.

pub mod trace {
    pub const PACKET: u64 = 1;
}

pub mod packet {
    pub const CLOCK_SNAPSHOT: u64 = 6;
    pub const TIMESTAMP: u64 = 8;
    pub const SEQUENCE_ID: u64 = 10;
    pub const TRACK_EVENT: u64 = 11;
    pub const INTERNED_DATA: u64 = 12;
    pub const SEQUENCE_FLAGS: u64 = 13;
    pub const COMPRESSED_PACKETS: u64 = 50;
    pub const TIMESTAMP_CLOCK_ID: u64 = 58;
    pub const DEFAULTS: u64 = 59;
    pub const TRACK_DESCRIPTOR: u64 = 60;
    pub const PERF_SAMPLE: u64 = 66;

    pub const STATE_CLEARED: u64 = 1;
}

pub mod clock {
    pub const IN_SNAPSHOT: u64 = 1;
    pub const ID: u64 = 1;
    pub const TIMESTAMP: u64 = 2;
    pub const IS_INCREMENTAL: u64 = 3;

    pub const BOOTTIME: u64 = 6;
    pub const FIRST_CUSTOM: u64 = 64;
}

pub mod track {
    pub const UUID: u64 = 1;
    pub const NAME: u64 = 2;
    pub const PROCESS: u64 = 3;
    pub const THREAD: u64 = 4;
    pub const PARENT_UUID: u64 = 5;
    pub const COUNTER: u64 = 8;

    pub const UNIT_NAME: u64 = 6;

    pub const PID: u64 = 1;
    pub const TID: u64 = 2;
    pub const THREAD_NAME: u64 = 5;
    pub const PROCESS_NAME: u64 = 6;
}

pub mod event {
    pub const CATEGORY_IIDS: u64 = 3;
    pub const DEBUG_ANNOTATIONS: u64 = 4;
    pub const TYPE: u64 = 9;
    pub const NAME_IID: u64 = 10;
    pub const TRACK_UUID: u64 = 11;
    pub const DOUBLE_COUNTER_VALUE: u64 = 44;
    pub const FLOW_IDS: u64 = 47;
    pub const TERMINATING_FLOW_IDS: u64 = 48;

    pub const SLICE_BEGIN: u64 = 1;
    pub const SLICE_END: u64 = 2;
    pub const INSTANT: u64 = 3;
    pub const COUNTER: u64 = 4;
}

pub mod annotation {
    pub const NAME_IID: u64 = 1;
    pub const BOOL: u64 = 2;
    pub const UINT: u64 = 3;
    pub const INT: u64 = 4;
    pub const DOUBLE: u64 = 5;
    pub const POINTER: u64 = 7;
    pub const STRING_IID: u64 = 17;
}

/// `PerfSample`, and then `Callstack`, `Frame` and `Mapping`.
pub mod sample {
    pub const PID: u64 = 2;
    pub const TID: u64 = 3;
    pub const CALLSTACK_IID: u64 = 4;

    pub const FRAME_IDS: u64 = 2;

    pub const FUNCTION_NAME_ID: u64 = 2;
    pub const MAPPING_ID: u64 = 3;
    pub const REL_PC: u64 = 4;

    pub const PATH_STRING_IDS: u64 = 7;
}

pub mod interned {
    pub const CATEGORIES: u64 = 1;
    pub const EVENT_NAMES: u64 = 2;
    pub const ANNOTATION_NAMES: u64 = 3;
    pub const FUNCTION_NAMES: u64 = 5;
    pub const FRAMES: u64 = 6;
    pub const CALLSTACKS: u64 = 7;
    pub const MAPPING_PATHS: u64 = 17;
    pub const MAPPINGS: u64 = 19;
    pub const ANNOTATION_STRINGS: u64 = 29;

    pub const IID: u64 = 1;
    pub const TEXT: u64 = 2;
}
