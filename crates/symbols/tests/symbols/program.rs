//! Builds and runs the programs, and reads what `dump.c` prints.

use std::path::{Path, PathBuf};
use std::process::Command;

use spanwise_symbols::{AddressSpace, Mapping, Modules, Registers, Stack, Symbol, Symbolizer};
use tempfile::TempDir;

/// The start of the stack on the route `chain`, with and without DWARF.
pub const WITH_INLINES: [&str; 5] = ["dump", "inlined", "hidden", "exported", "main"];
pub const WITHOUT_INLINES: [&str; 4] = ["dump", "hidden", "exported", "main"];

pub struct Program(TempDir);

impl Program {
    /// One executable, `program`. `more` is further flags and sources.
    pub fn build(more: &str) -> Self {
        let program = Self::with_sources();
        program.gcc(&format!("-o program main.c dump.c {more}"));
        program
    }

    /// The same, with `chain.c` and `more` in `libchain.so`.
    pub fn with_library(more: &str) -> Self {
        let program = Self::with_sources();
        program.build_library(more);
        program.gcc("-g -o program main.c dump.c -L. -lchain -Wl,-rpath,$ORIGIN");
        program
    }

    pub fn build_library(&self, more: &str) {
        self.gcc(&format!("-shared -fPIC -o libchain.so {more} chain.c"));
    }

    fn with_sources() -> Self {
        let program = Self(TempDir::new().unwrap());
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/symbols/programs");
        for source in sources.read_dir().unwrap().map(Result::unwrap) {
            std::fs::copy(source.path(), program.0.path().join(source.file_name())).unwrap();
        }
        program
    }

    fn gcc(&self, arguments: &str) {
        self.tool(&format!("gcc -O2 -fomit-frame-pointer -pthread -Wl,--build-id {arguments}"));
    }

    pub fn tool(&self, line: &str) {
        let words: Vec<_> = line.split_whitespace().collect();
        let status = Command::new(words[0]).args(&words[1..]).current_dir(&self.0).status();
        assert!(status.unwrap().success(), "{line}");
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn run(&self, route: &str) -> Dump {
        let output = Command::new(self.path("program")).arg(route).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let number = |text: &str| u64::from_str_radix(text, 16).unwrap();
        let bytes = |text: &str| -> Vec<u8> {
            (0..text.len()).step_by(2).map(|at| number(&text[at..at + 2]) as u8).collect()
        };
        let mut dump = Dump::default();
        for line in str::from_utf8(&output.stdout).unwrap().lines() {
            match line.splitn(6, ' ').collect::<Vec<_>>()[..] {
                ["stack", pc, sp, fp, lr, stack] => {
                    let [pc, sp, fp, lr] = [pc, sp, fp, lr].map(number);
                    (dump.registers, dump.stack) = (Registers { pc, sp, fp, lr }, bytes(stack));
                }
                ["map", build_id, bias, start, end, path] => dump.mappings.push(Mapping {
                    path: path.into(),
                    build_id: bytes(build_id),
                    bias: number(bias),
                    addresses: number(start)..number(end),
                }),
                _ => panic!("{line}"),
            }
        }
        dump
    }
}

#[derive(Default)]
pub struct Dump {
    pub registers: Registers,
    pub stack: Vec<u8>,
    pub mappings: Vec<Mapping>,
}

impl Dump {
    pub fn library(&self) -> &Mapping {
        self.mappings.iter().find(|mapping| mapping.path.ends_with("libchain.so")).unwrap()
    }

    pub fn recorder(&self) -> Recorder {
        let mut recorder = Recorder::default();
        for mapping in &self.mappings {
            recorder.space.map(mapping.clone(), &mut recorder.modules);
        }
        recorder
    }

    #[track_caller]
    pub fn assert_complete_from(&self, expected: &[&str]) {
        let mut recorder = self.recorder();
        let stack = recorder.unwind(self);
        let functions = recorder.functions(&stack);
        assert!(stack.complete, "{functions:?}");
        assert_eq!(functions[..expected.len()], *expected);
    }
}

#[derive(Default)]
pub struct Recorder {
    pub space: AddressSpace,
    pub modules: Modules,
    pub symbolizer: Symbolizer,
}

impl Recorder {
    pub fn unwind(&mut self, dump: &Dump) -> Stack {
        self.space.unwind(dump.registers, &dump.stack, &mut self.modules)
    }

    /// A frame of which nothing is known is the function `?`.
    pub fn symbols(&mut self, stack: &Stack) -> Vec<Symbol> {
        let mut symbols = Vec::new();
        for frame in &stack.frames {
            let module = frame.module.map(|id| self.modules.get(id));
            match module.map(|module| self.symbolizer.look_up(module, frame.address)) {
                Some(found) if !found.is_empty() => symbols.extend(found),
                _ => symbols.push(Symbol { function: "?".into(), file: None, line: None }),
            }
        }
        symbols
    }

    pub fn functions(&mut self, stack: &Stack) -> Vec<String> {
        self.symbols(stack).into_iter().map(|symbol| symbol.function).collect()
    }

    pub fn unwind_and_name(&mut self, dump: &Dump) -> Vec<String> {
        let stack = self.unwind(dump);
        self.functions(&stack)
    }
}

/// The same numbers in every run, so that a failure repeats.
pub fn random_numbers() -> impl FnMut() -> usize {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    move || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state as usize
    }
}
