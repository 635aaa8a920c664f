//! Turns the paths that the user gave into tasks: what can be imported by itself.

use crate::Progress;
use crate::input::table::Header;
use crate::input::{Content, Stream};
use crate::limits::FOLDER_DEPTH;
use crate::problem::{Problem, Result};
use crate::rocprof::csv::{Sheet, run_name};
use spanwise_trace::{FILE_EXTENSION, files_in};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

pub struct Input {
    pub path: PathBuf,
    /// By the user, rather than found in a folder.
    pub is_named: bool,
    /// A pipe cannot be opened again. Other files are, so that thousands need no memory.
    held: Option<Stream>,
}

impl Input {
    pub fn stream(&mut self, progress: &Progress) -> Result<Stream> {
        self.held.take().map_or_else(|| Stream::open(&self.path, progress), Ok)
    }

    pub fn failed(&self, problem: Problem) -> Failure {
        Failure { path: self.path.clone(), is_named: self.is_named, problem }
    }
}

pub struct Failure {
    pub path: PathBuf,
    pub is_named: bool,
    pub problem: Problem,
}

pub type Sheets = Vec<(Sheet, Header, Input)>;

pub enum Task {
    Json(Input),
    Sqlite(Input),
    /// The CSV files of one run, in the order in which they are read.
    Sheets(Sheets),
}

#[derive(Default)]
pub struct Found {
    /// Spanwise's own traces.
    pub native: Vec<PathBuf>,
    pub tasks: Vec<Task>,
    pub failures: Vec<Failure>,
    pub remarks: Vec<String>,
    /// By folder and name.
    runs: BTreeMap<(PathBuf, String), Sheets>,
    seen: HashSet<PathBuf>,
}

pub fn all(paths: &[PathBuf], progress: &Progress) -> Found {
    let mut found = Found::default();
    for path in paths {
        if !path.is_dir() {
            found.file(path, true, progress);
        } else if files_in(path).is_ok_and(|files| !files.is_empty()) {
            found.native.push(path.clone());
        } else {
            found.folder(path, 0, progress);
        }
    }
    found.group_sheets();
    found
}

impl Found {
    /// Spanwise's traces in there are of other runs, and are passed over.
    fn folder(&mut self, path: &Path, depth: usize, progress: &Progress) {
        let entries =
            path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut members: Vec<PathBuf> = entries.unwrap_or_else(|error| {
            self.failures.push(Failure {
                path: path.into(),
                is_named: depth == 0,
                problem: error.into(),
            });
            Vec::new()
        });
        members.retain(|member| {
            !member.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
        });
        members.sort();
        for member in members {
            if member.is_file() {
                self.file(&member, false, progress);
            } else if member.is_dir() && depth < FOLDER_DEPTH && self.is_new(&member) {
                self.folder(&member, depth + 1, progress);
            }
        }
    }

    fn file(&mut self, path: &Path, is_named: bool, progress: &Progress) {
        if self.is_new(path)
            && let Err(problem) = self.recognise(path, is_named, progress)
        {
            self.failures.push(Failure { path: path.into(), is_named, problem });
        }
    }

    fn recognise(&mut self, path: &Path, is_named: bool, progress: &Progress) -> Result<()> {
        let stream = Stream::open(path, progress)?;
        let content = match stream.content() {
            // Its head may be damaged, which Spanwise's own reader survives.
            Err(_) if path.extension().is_some_and(|extension| extension == FILE_EXTENSION) => {
                Content::Native
            }
            content => content?,
        };
        let input =
            Input { path: path.into(), is_named, held: (!path.is_file()).then_some(stream) };
        match content {
            Content::Native => self.native.extend(is_named.then_some(input.path)),
            Content::Json => self.tasks.push(Task::Json(input)),
            Content::Sqlite => self.tasks.push(Task::Sqlite(input)),
            Content::Table(header) => {
                let (sheet, mut key) = (Sheet::of(&header)?, (folder_of(path), run_name(path)));
                let run = self.runs.get(&key).map_or(&[][..], Vec::as_slice);
                let unpacked =
                    |path: &Path| path.to_string_lossy().trim_end_matches(".gz").to_owned();
                if run.iter().any(|(.., known)| unpacked(&known.path) == unpacked(path)) {
                    self.remarks.push(format!(
                        "{} is left out: it is there both packed and unpacked.",
                        path.display()
                    ));
                    return Ok(());
                }
                // A run has one kernel trace, so a second is another run's.
                if sheet == Sheet::Kernels && run.iter().any(|(known, ..)| *known == sheet) {
                    key.1 = path.display().to_string();
                }
                self.runs.entry(key).or_default().push((sheet, header, input));
            }
        }
        Ok(())
    }

    fn is_new(&mut self, path: &Path) -> bool {
        self.seen.insert(path.canonicalize().unwrap_or(path.into()))
    }

    fn group_sheets(&mut self) {
        let has = |run: &Sheets, wanted| run.iter().any(|(sheet, ..)| *sheet == wanted);
        let is_traced = self.runs.values().any(|run| has(run, Sheet::Kernels));
        for mut run in std::mem::take(&mut self.runs).into_values() {
            run.sort_by_key(|(sheet, ..)| *sheet);
            let counters = run.iter().find(|(sheet, ..)| *sheet == Sheet::Counters);
            match counters
                .filter(|(.., input)| is_traced && !input.is_named && !has(&run, Sheet::Kernels))
            {
                // It would count the program's kernels a second time.
                Some((.., input)) => self.remarks.push(format!(
                    "{} is left out: it has the counters of another run. Name it to read it.",
                    input.path.display()
                )),
                None => self.tasks.push(Task::Sheets(run)),
            }
        }
    }
}

pub fn folder_of(path: &Path) -> PathBuf {
    let whole = std::path::absolute(path).unwrap_or(path.into());
    whole.parent().unwrap_or(&whole).into()
}
