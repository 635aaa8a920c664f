//! Every member that the agent reads, at its offset in each version of rocprofiler-sdk.

use super::layouts::Field::*;
use super::layouts::*;
use super::rig::*;
use super::simulated::Simulated;
use spanwise_trace::{Kind, TrackKind};

const CALL: &[(u32, u32)] = &[(1, ENTER), (1, EXIT)];
const ENQUEUE: &[(u32, u32)] = CALL;
const COMPLETE: &[(u32, u32)] = &[(2, 0)];

fn load_kernel(script: &mut Script) {
    let object = [
        ("code_object_id", Word(11)),
        ("rocp_agent", Word(AGENTS[2])),
        ("uri", Written("\"memory://code")),
        ("load_base", Word(0x7000)),
        ("load_size", Word(4321)),
    ];
    let symbol = [
        ("kernel_id", Word(12)),
        ("code_object_id", Word(11)),
        ("kernel_name", Written("\"gemm.kd")),
        ("sgpr_count", Half(48)),
        ("arch_vgpr_count", Half(36)),
        ("accum_vgpr_count", Half(20)),
    ];
    let object = script.payload("code_object_load", &object, &[]);
    let symbol = script.payload("code_object_kernel_symbol_register", &symbol, &[]);
    script.callbacks("CODE_OBJECT", &[(1, ENTER)], 1, &object);
    script.callbacks("CODE_OBJECT", &[(2, ENTER)], 2, &symbol);
}

/// It lasts 0x300 ns.
fn dispatch(script: &Script) -> String {
    let info = [
        ("agent_id", Word(AGENTS[2])),
        ("queue_id", Word(13)),
        ("kernel_id", Word(12)),
        ("private_segment_size", Half(96)),
        ("group_segment_size", Half(512)),
        ("workgroup_size", Extent([8, 4, 2])),
        ("grid_size", Extent([80, 20, 7])),
    ];
    let start = script.offset("callback_tracing_kernel_dispatch_data_t", "dispatch_info");
    let times = [("start_timestamp", Written("-400")), ("end_timestamp", Written("-100"))];
    script.payload("kernel_dispatch", &times, &script.place("kernel_dispatch_info_t", start, &info))
}

fn run_kernel(script: &mut Script) {
    load_kernel(script);
    script.callbacks("KERNEL_DISPATCH", &[ENQUEUE, COMPLETE].concat(), 3, &dispatch(script));
}

#[test]
fn code_objects_and_dispatches() {
    let simulated = Simulated::new();
    for version in VERSIONS {
        let mut script = Script::new(version);
        run_kernel(&mut script);
        let recording = simulated.play(&[], &script.text);
        recording.assert_clean();
        assert_eq!(sources(&recording), [format!("rocprofiler-sdk {version}")]);
        let kernel = recording.span("gemm");
        assert_eq!(
            kernel.args.split(" kernel_id").next().unwrap(),
            "grid=10x5x4 block=8x4x2 work_items=80x20x7 shared_bytes=512 scratch_bytes=96 \
             registers=36 accumulator_registers=20 scalar_registers=48"
        );
        assert_eq!(kernel.event.duration(), 0x300);
        assert!(matches!(kernel.track.kind, TrackKind::Queue { number: 13, hardware: true, .. }));
        assert_eq!(rows(&recording, "gpus", &["index", "name"]), ["1 AMD gfx90a"]);
        let code = &recording.open().files[0].catalog.code;
        let object = &code.code_objects[&code.kernels.values().next().unwrap().code_object];
        assert_eq!(
            (object.partition, object.uri.as_str(), object.address, object.bytes),
            (2, "memory://code", 0x7000, 4321)
        );
    }
}

#[test]
fn copies() {
    let simulated = Simulated::new();
    for version in VERSIONS {
        let mut script = Script::new(version);
        let members = [
            ("start_timestamp", Written("-900")),
            ("end_timestamp", Written("-200")),
            ("dst_agent_id", Word(AGENTS[0])),
            ("src_agent_id", Word(AGENTS[2])),
            ("bytes", Word(5 << 32)),
            ("dst_address", Word(0xd000)),
            ("src_address", Word(0x5000)),
        ];
        let (count, addresses) =
            if version < "1.0" { (5, "") } else { (7, " source=0x5000 destination=0xd000") };
        let payload = script.payload("memory_copy", &members[..count], &[]);
        script.callbacks("MEMORY_COPY", &[(3, ENTER), (3, EXIT)], 1, &payload);
        let copy = simulated.play(&[], &script.text).span("device to host");
        assert_eq!((copy.event.value, copy.event.duration()), (5 << 32, 0x700));
        assert_eq!(copy.args, format!("source_node=2 destination_node=0{addresses}"));
    }
}

#[test]
fn a_copy_with_one_gpu_at_both_ends_has_the_direction_of_its_call() {
    let mut script = Script::new("1.0");
    let at = script.offset("callback_tracing_hip_api_data_t", "args");
    let hip = script.number("CALLBACK_TRACING_HIP_RUNTIME_API").unwrap();
    script.line(&format!("operation {hip} 1 hipMemcpy2D"));
    let call = script.payload("hip_api", &[], &[(at + 48, Half(1))]);
    let members = [
        ("start_timestamp", Written("-900")),
        ("end_timestamp", Written("-200")),
        ("dst_agent_id", Word(AGENTS[1])),
        ("src_agent_id", Word(AGENTS[1])),
    ];
    let copy = script.payload("memory_copy", &members, &[]);
    script.callbacks("HIP_RUNTIME_API", &CALL[..1], 1, &call);
    script.callbacks("MEMORY_COPY", &[(4, ENTER), (4, EXIT)], 2, &copy);
    script.callbacks("HIP_RUNTIME_API", &CALL[1..], 1, &call);
    let simulated = Simulated::new();
    simulated.play(&[], &script.text).assert_counts("copies", &[("host to device", 1)]);
}

#[test]
fn scratch_memory() {
    let simulated = Simulated::new();
    for version in VERSIONS {
        let mut script = Script::new(version);
        // The size follows a dispatch id in the union, which the file does not spell out.
        let size_at = script.offset("callback_tracing_scratch_memory_data_t", "args") + 8;
        // Operation, queue, flags and bytes. Operation 3 is the runtime taking memory back.
        let steps = [(1, 5, 0, 100), (1, 5, 1, 20), (1, 6, 0, 3), (2, 5, 1, 0), (3, 5, 0, 0)];
        for (slot, (operation, queue, flags, bytes)) in (1..).zip(steps) {
            let members =
                [("agent_id", Word(AGENTS[2])), ("queue_id", Word(queue)), ("flags", Half(flags))];
            let payload = script.payload("scratch_memory", &members, &[(size_at, Word(bytes))]);
            script.callbacks(
                "SCRATCH_MEMORY",
                &[(operation, ENTER), (operation, EXIT)],
                slot,
                &payload,
            );
        }
        let recording = simulated.play(&[], &script.text);
        assert_eq!(levels(&recording, "scratch memory in use"), [100, 120, 123, 103, 3]);
        assert!(
            rows(&recording, "counters", &["gpu"]).iter().filter(|gpu| *gpu != "null").eq(["1"])
        );
    }
}

/// Before version 0.6 allocations come from HIP's calls. Since, those must not count as well.
#[test]
fn calls_and_allocations() {
    let simulated = Simulated::new();
    for version in VERSIONS {
        let mut script = Script::new(version);
        let at = script.offset("callback_tracing_hip_api_data_t", "args");
        let hip = script.number("CALLBACK_TRACING_HIP_RUNTIME_API").unwrap();
        script.line(&format!("operation {hip} 1 hipMalloc"));
        let call = script.payload("hip_api", &[], &[(at, Written("&b000")), (at + 8, Word(777))]);
        script.callbacks("HIP_RUNTIME_API", CALL, 1, &call);
        let mut expected = vec!["allocate device memory 777 address=0xb000"];
        if script.number("CALLBACK_TRACING_MEMORY_ALLOCATION").is_some() {
            // A free has neither agent nor size.
            let steps =
                [(1, AGENTS[1], 0xc000, 888), (2, AGENTS[0], 0xd000, 99), (3, 0, 0xc000, 0)];
            for (slot, (operation, agent, address, bytes)) in (2..).zip(steps) {
                let members = [
                    ("agent_id", Word(agent)),
                    ("address", Word(address)),
                    ("allocation_size", Word(bytes)),
                ];
                let payload = script.payload("memory_allocation", &members, &[]);
                let phases = [(operation, ENTER), (operation, EXIT)];
                script.callbacks("MEMORY_ALLOCATION", &phases, slot, &payload);
            }
            expected = vec![
                "allocate device memory 888 address=0xc000",
                "allocate pinned memory 99 address=0xd000",
                "free device memory 888 address=0xc000",
            ];
        }
        let recording = simulated.play(&[], &script.text);
        recording.assert_counts("calls", &[("hipMalloc", 1)]);
        let found = of_kind(&recording, Kind::Allocation).into_iter();
        let found = found.map(|span| format!("{} {} {}", span.name, span.event.value, span.args));
        assert_eq!(found.collect::<Vec<_>>(), expected, "{version}");
    }
}

#[test]
fn unknown_operations_and_short_records_are_counted_and_the_rest_is_kept() {
    let simulated = Simulated::new();
    for version in ["0.4", "1.2"] {
        let mut script = Script::new(version);
        let (whole, short) = (dispatch(&script), words(16, &[]));
        script.callbacks("KERNEL_DISPATCH", &[(9, 0)], 10, &whole);
        script.callbacks("SCRATCH_MEMORY", &[(9, EXIT)], 11, &whole);
        script.callbacks("KERNEL_DISPATCH", &[ENQUEUE, COMPLETE].concat(), 12, &short);
        script.callbacks("MEMORY_COPY", &[(2, ENTER), (2, EXIT)], 13, &short);
        script.callbacks("CODE_OBJECT", &[(1, ENTER), (2, ENTER)], 14, &short);
        run_kernel(&mut script);
        let recording = simulated.play(&[], &script.text);
        assert_eq!(recording.warnings(), "GPU records of an unknown kind: 6.\n");
        recording.assert_counts("kernels", &[("gemm", 1)]);
    }
}

#[test]
fn an_exit_waits_for_work_that_has_not_been_reported() {
    let mut script = Script::new("1.0");
    script.callbacks("KERNEL_DISPATCH", ENQUEUE, 1, &dispatch(&script));
    assert_eq!(Simulated::new().play(&[], &script.text).stdout, "the tool waited\n");
}

#[test]
fn a_domain_that_the_version_lacks_gives_one_warning() {
    let mut script = Script::new("0.6");
    run_kernel(&mut script);
    let simulated = Simulated::new();
    let recording = simulated.play(&["--domains", "rocdecode,rocJpeg*"], &script.text);
    assert_eq!(
        recording.warnings(),
        "The domain rocjpeg is not recorded: rocprofiler-sdk 0.6 lacks it.\n"
    );
    recording.assert_counts("kernels", &[("gemm", 1)]);
}

#[test]
fn a_version_from_the_future_is_declined() {
    let script = Script::new("1.2").text.replace("version 10200", "version 20000");
    let simulated = Simulated::new();
    let recording = simulated.play(&[], &script);
    recording.assert_warns("rocprofiler-sdk 2.0 is not used");
}
