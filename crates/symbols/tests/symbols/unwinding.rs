//! From registers and bytes to frames.

use spanwise_symbols::{AddressSpace, Frame, MAX_FRAMES, Mapping, ModuleId, Modules, Registers};

use crate::program::{Program, WITH_INLINES, WITHOUT_INLINES, random_numbers};

#[test]
fn every_kind_of_executable_unwinds_to_its_entry_point() {
    for flags in ["-fPIE -pie", "-fno-PIE -no-pie", "-static", "-O0 -fno-omit-frame-pointer"] {
        let program = Program::build(&format!("chain.c {flags}"));
        let dump = program.run("chain");
        dump.assert_complete_from(&WITHOUT_INLINES);
        assert_eq!(dump.recorder().unwind_and_name(&dump).last().unwrap(), "_start", "{flags}");
    }
}

#[test]
fn debug_frame_serves_code_without_eh_frame() {
    for compression in ["none", "zlib"] {
        let flags = "-g -fno-asynchronous-unwind-tables -fno-unwind-tables";
        let program = Program::with_library(&format!("{flags} -gz={compression}"));
        program.run("chain").assert_complete_from(&WITH_INLINES);
    }
}

#[test]
fn threads_constructors_and_realigned_frames_are_complete() {
    let program = Program::build("chain.c");
    program.run("thread").assert_complete_from(&["dump", "thread"]);
    program.run("realigned").assert_complete_from(&["dump", "realigned", "main"]);
    let program = Program::with_library("constructor.c");
    program.run("chain").assert_complete_from(&["dump", "constructor"]);
}

// On aarch64 the trampoline lies in the vDSO, which has no file.
#[cfg(target_arch = "x86_64")]
#[test]
fn a_signal_handler_leads_to_the_interrupted_instruction() {
    let program = Program::build("chain.c");
    let dump = program.run("signal");
    let functions = dump.recorder().unwind_and_name(&dump);
    dump.assert_complete_from(&["dump", "handler", &functions[2], "faults", "main"]);
}

#[test]
fn a_deep_stack_keeps_its_innermost_frames() {
    let program = Program::build("chain.c");
    let dump = program.run("deep");
    let mut recorder = dump.recorder();
    let stack = recorder.unwind(&dump);
    assert!(!stack.complete);
    assert_eq!(recorder.functions(&stack)[1..], ["recursive"; MAX_FRAMES - 1]);
}

#[test]
fn a_cut_stack_gives_the_start_of_the_whole() {
    let program = Program::build("chain.c");
    let dump = program.run("chain");
    let mut recorder = dump.recorder();
    let whole = recorder.unwind(&dump);
    let mut lengths = Vec::new();
    for size in 0..dump.stack.len() {
        let cut = recorder.space.unwind(dump.registers, &dump.stack[..size], &mut recorder.modules);
        assert!(whole.frames.starts_with(&cut.frames));
        assert_eq!(cut.complete, cut.frames == whole.frames);
        lengths.push(cut.frames.len());
    }
    lengths.dedup();
    assert_eq!(lengths, (1..=whole.frames.len()).collect::<Vec<_>>());
}

#[test]
fn garbage_gives_a_bounded_stack() {
    let program = Program::build("chain.c");
    let dump = program.run("chain");
    let mut recorder = dump.recorder();
    let mut random = random_numbers();
    // Wholly random words would seldom get past the first step.
    let mut word = || match random() % 8 {
        0 => random() as u64,
        1 => u64::MAX - random() as u64 % 32,
        2 | 3 => dump.registers.sp + random() as u64 % 512 * 8,
        _ => {
            let range = &dump.mappings[random() % dump.mappings.len()].addresses;
            range.start + random() as u64 % (range.end - range.start)
        }
    };
    for round in 0..5000 {
        let sp = if round % 4 == 0 { word() } else { dump.registers.sp };
        let registers = Registers { pc: word(), sp, fp: word(), lr: word() };
        let bytes: Vec<_> = (0..512).flat_map(|_| word().to_le_bytes()).collect();
        let stack = recorder.space.unwind(registers, &bytes, &mut recorder.modules);
        assert!((1..=MAX_FRAMES).contains(&stack.frames.len()));
    }
    let zeros = recorder.space.unwind(dump.registers, &[0; 4096], &mut recorder.modules);
    assert_eq!((zeros.frames.len(), zeros.complete), (1, false));
}

#[cfg(target_arch = "x86_64")]
#[test]
fn code_in_no_module_is_crossed_by_frame_pointers() {
    let program = Program::with_library("-fno-omit-frame-pointer");
    let mut dump = program.run("chain");
    let library = dump.library().clone();
    dump.mappings.retain(|mapping| *mapping != library);
    dump.assert_complete_from(&["dump", "?", "?", "main"]);
    let frame = dump.recorder().unwind(&dump).frames[1];
    assert!(frame.module.is_none() && library.addresses.contains(&frame.address));
}

#[test]
fn a_frame_pointer_that_leads_to_data_or_to_itself_ends_the_stack() {
    let program = Program::build("chain.c");
    let dump = program.run("chain");
    let mut recorder = dump.recorder();
    let registers = Registers { pc: 0x100, sp: 0x8000, fp: 0x8000, lr: 0 };
    let mut count = |words: [u64; 2]| {
        let bytes = words.map(u64::to_le_bytes);
        recorder.space.unwind(registers, bytes.as_flattened(), &mut recorder.modules).frames.len()
    };
    assert_eq!(count([0, dump.mappings[0].addresses.end - 8]), 1);
    assert_eq!(count([0x8000, 0x200]), 2);
}

#[test]
fn a_mapping_replaces_those_it_overlaps_and_processes_share_modules() {
    let mapping = |name: &str, start, end| Mapping {
        path: format!("/nonexistent/{name}").into(),
        build_id: vec![1],
        bias: start,
        addresses: start..end,
    };
    let mut modules = Modules::default();
    let [mut space, mut other] = [AddressSpace::default(), AddressSpace::default()];
    for (name, start, end) in [("a", 10, 20), ("b", 20, 30), ("c", 30, 40), ("a", 10, 20)] {
        space.map(mapping(name, start, end), &mut modules);
    }
    space.map(mapping("d", 25, 35), &mut modules);
    other.map(mapping("d", 50, 60), &mut modules);

    assert!(modules.get(ModuleId(3)).path.ends_with("d"));
    let mut locate = |space: &mut AddressSpace, pc| {
        let stack = space.unwind(Registers { pc, ..Registers::default() }, &[], &mut modules);
        let Frame { module, address } = stack.frames[0];
        (module.map(|id| id.0), address)
    };
    assert_eq!(
        [19, 20, 25, 35].map(|pc| locate(&mut space, pc)),
        [(Some(0), 9), (None, 20), (Some(3), 0), (None, 35)]
    );
    assert_eq!(locate(&mut other, 51), (Some(3), 1));
}

#[cfg(target_arch = "x86_64")]
#[test]
fn an_unknown_frame_pointer_is_found_again() {
    for flags in ["-O0", "-O2", "-O2 -fstack-clash-protection -fcf-protection"] {
        let program = Program::with_library("");
        program.tool(&format!(
            "gcc {flags} -fno-omit-frame-pointer -o program main.c dump.c chain.c -pthread"
        ));
        for route in ["chain", "thread", "deep"] {
            let mut dump = program.run(route);
            let mut recorder = dump.recorder();
            let known = recorder.unwind(&dump);
            dump.registers.fp = 0;
            assert_eq!(recorder.unwind(&dump), known, "{flags} {route}");
        }
    }
}

#[test]
fn unmapping_the_middle_of_a_mapping_keeps_its_ends() {
    let (mut space, mut modules) = (AddressSpace::default(), Modules::default());
    let mapping = Mapping { path: "lib".into(), build_id: vec![1], bias: 100, addresses: 100..200 };
    space.map(mapping, &mut modules);
    space.unmap(140..160);
    let located = [139, 140, 159, 160].map(|address| space.locate(address));
    assert_eq!(located.map(|frame| frame.module.is_some()), [true, false, false, true]);
    assert_eq!(located[3].address, 60);
}
