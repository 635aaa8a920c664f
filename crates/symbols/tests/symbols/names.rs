//! From frames to functions and lines.

use std::fs;

use spanwise_symbols::Symbolizer;

use crate::program::{Program, WITH_INLINES, WITHOUT_INLINES};

pub const ONLY_EXPORTED: [&str; 4] = ["dump", "?", "exported", "main"];

#[track_caller]
fn assert_lines(program: &Program) {
    let dump = program.run("chain");
    dump.assert_complete_from(&WITH_INLINES);
    let mut recorder = dump.recorder();
    let stack = recorder.unwind(&dump);
    for symbol in &recorder.symbols(&stack)[1..4] {
        let source = fs::read_to_string(symbol.file.as_ref().unwrap()).unwrap();
        let line = source.lines().nth(symbol.line.unwrap() as usize - 1).unwrap();
        assert!(line.ends_with(&format!("// in {}", symbol.function)), "{symbol:?}");
    }
}

pub fn split_debug_file(program: &Program) {
    program.tool("objcopy --only-keep-debug --compress-debug-sections libchain.so chain.debug");
    program.tool("strip libchain.so");
}

#[test]
fn dwarf_gives_inlined_functions_and_lines() {
    for flags in ["-gdwarf-4", "-gdwarf-5", "-g -gz=zlib", "-g -Wl,--build-id=none"] {
        assert_lines(&Program::with_library(flags));
    }
    assert_lines(&Program::build("-g -no-pie chain.c"));
}

#[test]
fn sections_compressed_with_zstd_are_read() {
    let program = Program::with_library("-g");
    program.tool("objcopy --compress-debug-sections=zstd libchain.so");
    assert_lines(&program);
}

#[test]
fn a_stripped_library_names_only_what_it_exports() {
    // The hidden function follows an exported one, whose name it must not take.
    let program = Program::with_library("-s discarded.c");
    program.run("chain").assert_complete_from(&ONLY_EXPORTED);
}

#[test]
fn a_local_cpp_function_has_its_linkage_name() {
    let program = Program::build("-g local.cpp");
    program.run("chain").assert_complete_from(&["dump", "_ZN12_GLOBAL__N_15localEi", "exported"]);
}

#[test]
fn a_discarded_function_lends_neither_its_name_nor_its_lines() {
    let flags = "-g -ffunction-sections -Wl,--gc-sections";
    for sources in ["discarded.c chain.c", "chain.c discarded.c"] {
        let program = Program::build(&format!("{flags} {sources}"));
        let dump = program.run("chain");
        let mut recorder = dump.recorder();
        let stack = recorder.unwind(&dump);
        let mut symbols = recorder.symbols(&stack);
        assert!(symbols.iter().flat_map(|s| &s.file).all(|file| !file.contains("discarded")));
        symbols.retain(|symbol| symbol.function != "inlined");
        assert!(symbols.iter().map(|s| &s.function).take(4).eq(WITHOUT_INLINES), "{symbols:?}");
    }
}

#[test]
fn a_debug_link_is_followed_only_to_the_same_build() {
    for build_id in ["sha1", "none"] {
        let flags = format!("-g -Wl,--build-id={build_id}");
        let program = Program::with_library(&format!("{flags} -O1"));
        program.tool("objcopy --only-keep-debug libchain.so other.debug");
        program.build_library(&flags);
        split_debug_file(&program);
        program.tool("objcopy --add-gnu-debuglink=chain.debug libchain.so");
        assert_lines(&program);

        fs::create_dir(program.path(".debug")).unwrap();
        program.tool("mv chain.debug .debug");
        program.tool("mv other.debug chain.debug");
        assert_lines(&program);

        fs::remove_dir_all(program.path(".debug")).unwrap();
        program.run("chain").assert_complete_from(&ONLY_EXPORTED);
    }
}

#[test]
fn a_debug_file_is_found_by_build_id() {
    let program = Program::with_library("-g -Wl,--build-id=0x0a0b0c0d");
    split_debug_file(&program);
    fs::create_dir_all(program.path("root/.build-id/0a")).unwrap();
    program.tool("mv chain.debug root/.build-id/0a/0b0c0d.debug");
    let dump = program.run("chain");
    let mut recorder = dump.recorder();
    assert_eq!(recorder.unwind_and_name(&dump)[..4], ONLY_EXPORTED);
    recorder.symbolizer = Symbolizer::with_debug_root(program.path("root"));
    assert_eq!(recorder.unwind_and_name(&dump)[..5], WITH_INLINES);
}
