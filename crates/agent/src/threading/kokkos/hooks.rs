//! The functions that Kokkos looks for in a tool. Each has the contract that Kokkos gives its name.

use super::chain::{self, Hook};
use super::events::{self, Space};
use crate::argument::Value::{Address, Bool, Text, Unsigned};
use crate::markers::{KOKKOS_REGIONS, KOKKOS_WORK};
use crate::names::Name;
use crate::{guest, thread};
use std::ffi::{c_char, c_int, c_void};

/// A string that lasts for the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Label(*const c_char);

impl Label {
    fn name(&self) -> Name<'_> {
        // SAFETY: only Kokkos makes a label.
        unsafe { Name::from_c(self.0) }
    }
}

/// A structure of this many words that is passed by value, and only passed on.
#[derive(Clone, Copy)]
#[repr(C)]
struct Opaque<const WORDS: usize>([usize; WORDS]);

/// Calls the function of that name in the user's tool, if it has one.
macro_rules! pass_on {
    ($name:ident($($argument:ident: $type:ty),*)) => {{
        static THEIRS: Hook = Hook::new(concat!(stringify!($name), "\0"));
        // SAFETY: the name fixes the parameters, and the arguments are those that Kokkos gave.
        unsafe {
            let theirs: Option<unsafe extern "C-unwind" fn($($type),*)> =
                std::mem::transmute::<*mut c_void, _>(THEIRS.address());
            theirs.inspect(|theirs| theirs($($argument),*));
        }
    }};
}

/// Each hook records, then calls the user's tool, and then does what follows `then`.
macro_rules! hooks {
    ($($name:ident($($parameter:ident: $type:ty),*) $($before:block)? $(then $after:block)?;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($parameter: $type),*) {
            $(guest::contain(|| $before);)?
            pass_on!($name($($parameter: $type),*));
            $(guest::contain(|| $after);)?
        }
    )*};
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn kokkosp_init_library(
    place: c_int,
    version: u64,
    count: u32,
    devices: usize,
) {
    guest::unnoticed(|| {
        chain::start();
        if super::is_chosen() {
            events::switch_on();
            thread::report_source("Kokkos Tools");
        }
    });
    // A tool finds its own successor by its place in the list.
    let place = place + 1;
    pass_on!(kokkosp_init_library(place: c_int, version: u64, count: u32, devices: usize));
}

hooks! {
    kokkosp_request_tool_settings(count: u32, fences_every_kernel: *mut bool) {
        // They would stop the host from running ahead of the GPU, but another tool may need them.
        if !chain::has_tool() {
            // SAFETY: it is the first member of `Kokkos_Tools_ToolSettings`.
            unsafe { fences_every_kernel.write(false) };
        }
    };

    kokkosp_begin_parallel_for(label: Label, device: u32, id: usize) then {
        work("Kokkos for", label, device)
    };
    kokkosp_begin_parallel_reduce(label: Label, device: u32, id: usize) then {
        work("Kokkos reduce", label, device)
    };
    kokkosp_begin_parallel_scan(label: Label, device: u32, id: usize) then {
        work("Kokkos scan", label, device)
    };
    kokkosp_begin_fence(label: Label, device: u32, id: usize) then {
        work("Kokkos fence", label, device)
    };
    kokkosp_end_parallel_for(id: u64) { events::pop(KOKKOS_WORK) };
    kokkosp_end_parallel_reduce(id: u64) { events::pop(KOKKOS_WORK) };
    kokkosp_end_parallel_scan(id: u64) { events::pop(KOKKOS_WORK) };
    kokkosp_end_fence(id: u64) { events::pop(KOKKOS_WORK) };

    kokkosp_begin_deep_copy(
        to: Space, destination: Label, to_address: u64,
        from: Space, source: Label, from_address: u64,
        bytes: u64
    ) then {
        let arguments = [
            ("source", Text(source.name())),
            ("from", Text(from.name())),
            ("to", Text(to.name())),
            ("bytes", Unsigned(bytes)),
        ];
        events::push(KOKKOS_WORK, "Kokkos copy", destination.name(), &arguments);
    };
    kokkosp_end_deep_copy() { events::pop(KOKKOS_WORK) };

    kokkosp_push_profile_region(label: Label) then {
        events::push(KOKKOS_REGIONS, "Kokkos region", label.name(), &[])
    };
    kokkosp_pop_profile_region() { events::pop(KOKKOS_REGIONS) };

    // The user's tool may choose another number, which then serves both.
    kokkosp_create_profile_section(label: Label, section: *mut u32) {
        // SAFETY: it is where the tool puts the number.
        unsafe { section.write(events::new_section_number()) }
    } then {
        // SAFETY: it was written above.
        events::create_section(unsafe { section.read() }, label.name())
    };
    kokkosp_start_profile_section(section: u32) then { events::start_section(section) };
    kokkosp_stop_profile_section(section: u32) { events::stop_section(section) };
    kokkosp_destroy_profile_section(section: u32) { events::destroy_section(section) };

    kokkosp_allocate_data(space: Space, label: Label, address: u64, bytes: u64) {
        memory("Kokkos allocate", &space, label, address, bytes);
        events::count_memory(&space, bytes as i64);
    };
    kokkosp_deallocate_data(space: Space, label: Label, address: u64, bytes: u64) {
        memory("Kokkos free", &space, label, address, bytes);
        events::count_memory(&space, (bytes as i64).wrapping_neg());
    };

    kokkosp_profile_event(label: Label) { events::mark("Kokkos event", label.name(), &[]) };
    kokkosp_dual_view_sync(label: Label, address: u64, on_device: bool) {
        events::mark("Kokkos sync", label.name(), &[("on_device", Bool(on_device))])
    };
    kokkosp_dual_view_modify(label: Label, address: u64, on_device: bool) {
        events::mark("Kokkos modify", label.name(), &[("on_device", Bool(on_device))])
    };

    // The rest are for the user's tool alone.
    kokkosp_finalize_library();
    kokkosp_parse_args(count: c_int, arguments: usize);
    kokkosp_print_help(program: usize);
    kokkosp_declare_metadata(key: usize, value: usize);
    kokkosp_provide_tool_programming_interface(count: u32, actions: Opaque<32>);
    kokkosp_declare_input_type(name: usize, id: usize, about: usize);
    kokkosp_declare_output_type(name: usize, id: usize, about: usize);
    kokkosp_request_values(context: usize, count: usize, from: usize, wanted: usize, to: usize);
    kokkosp_begin_context(context: usize);
    kokkosp_end_context(context: usize, value: Opaque<10>);
    kokkosp_declare_optimization_goal(context: usize, goal: Opaque<2>);
}

fn work(domain: &str, label: Label, device: u32) {
    events::push(KOKKOS_WORK, domain, label.name(), &[("device_id", Unsigned(device.into()))]);
}

fn memory(domain: &str, space: &Space, label: Label, address: u64, bytes: u64) {
    let arguments =
        [("space", Text(space.name())), ("bytes", Unsigned(bytes)), ("address", Address(address))];
    events::mark(domain, label.name(), &arguments);
}
