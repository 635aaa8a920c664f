//! Files that are missing, damaged, or changed while the program runs.

use std::fs;

use spanwise_symbols::Module;

use crate::program::{Dump, Program, Recorder, WITH_INLINES, random_numbers};

#[track_caller]
fn assert_library_is_unnamed(mut recorder: Recorder, dump: &Dump) {
    let stack = recorder.unwind(dump);
    assert_eq!(recorder.modules.get(stack.frames[1].module.unwrap()).path, dump.library().path);
    let functions = recorder.functions(&stack);
    assert_eq!(functions[..2], ["dump", "?"]);
    assert!(!functions.iter().any(|name| name.contains("exported")), "{functions:?}");
}

#[test]
fn what_is_not_the_library_gives_no_names() {
    let program = Program::with_library("-g");
    let dump = program.run("chain");
    for commands in [
        &["truncate -s 5000 libchain.so"][..],
        &["truncate -s 0 libchain.so"],
        &["cp chain.c libchain.so"],
        &["rm libchain.so"],
        &["mkfifo libchain.so"],
        &["rm libchain.so", "mkdir libchain.so"],
    ] {
        commands.iter().for_each(|command| program.tool(command));
        assert_library_is_unnamed(dump.recorder(), &dump);
    }
}

#[test]
fn a_rebuilt_library_gives_no_names() {
    for build_id in ["sha1", "none"] {
        let program = Program::with_library(&format!("-g -Wl,--build-id={build_id}"));
        let dump = program.run("chain");
        let mut recorder = dump.recorder();
        program.build_library(&format!("-g -Wl,--build-id={build_id} -Dhidden=renamed"));
        recorder.space.map(dump.library().clone(), &mut recorder.modules);
        assert_library_is_unnamed(recorder, &dump);
    }
}

/// Has opened the library, both to unwind and to name, but has not yet met its functions.
fn recorder_with_library_open(dump: &Dump) -> Recorder {
    let mut recorder = dump.recorder();
    let library = dump.library();
    let mut registers = dump.registers;
    registers.pc = library.addresses.start;
    let stack = recorder.space.unwind(registers, &[], &mut recorder.modules);
    assert_eq!(recorder.functions(&stack), ["?"]);
    recorder
}

#[test]
fn an_open_library_outlives_its_deletion() {
    let program = Program::with_library("-g");
    let dump = program.run("chain");
    let mut recorder = recorder_with_library_open(&dump);
    program.tool("rm libchain.so");
    assert_eq!(recorder.unwind_and_name(&dump)[..5], WITH_INLINES);
}

#[test]
fn an_open_library_that_is_overwritten_in_place_is_read_no_further() {
    for command in ["truncate -s 0 libchain.so", "cp renamed.so libchain.so"] {
        // The same layout and size, so that reading on would succeed, with the wrong name.
        let program = Program::with_library("-Dhidden=HIDDEN");
        program.tool("mv libchain.so renamed.so");
        program.build_library("");
        let dump = program.run("chain");
        let recorder = recorder_with_library_open(&dump);
        program.tool(command);
        assert_library_is_unnamed(recorder, &dump);
    }
}

#[test]
fn damage_anywhere_in_a_library_stays_in_its_frames() {
    let mut random = random_numbers();
    for flags in ["-g", "-g -gz -fno-asynchronous-unwind-tables"] {
        let program = Program::with_library(flags);
        let dump = program.run("chain");
        let library = dump.library();
        let module = Module::new(library.path.clone(), library.build_id.clone());
        let whole = dump.recorder().unwind(&dump);
        let original = fs::read(&library.path).unwrap();
        // Most of so small a file is padding.
        let used: Vec<_> = (0..original.len() - 8).filter(|&at| original[at] != 0).collect();
        for _ in 0..2000 {
            let mut damaged = original.clone();
            for _ in 0..4 {
                let (at, size) = (used[random() % used.len()], 1 << (random() % 4));
                let value = [0, usize::MAX, random()][random() % 3];
                damaged[at..at + size].copy_from_slice(&value.to_le_bytes()[..size]);
            }
            fs::write(&library.path, damaged).unwrap();
            let mut recorder = dump.recorder();
            assert_eq!(recorder.unwind(&dump).frames[..2], whole.frames[..2]);
            let symbols = recorder.symbolizer.look_up(&module, whole.frames[1].address);
            assert!(symbols.iter().all(|symbol| !symbol.function.is_empty()));
        }
    }
}
