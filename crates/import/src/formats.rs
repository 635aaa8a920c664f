//! Tells the formats apart that share a syntax, and hands each to its reader.

use crate::Progress;
use crate::input::Stream;
use crate::input::json::Json;
use crate::input::sqlite::Database;
use crate::kineto::Kineto;
use crate::nsys;
use crate::output::Output;
use crate::problem::{Problem, Result};
use crate::rocprof::{self, rocpd};

pub fn sqlite(stream: Stream) -> Result<Vec<Output>> {
    let path = stream.path.clone();
    let database = Database::open(stream)?;
    let sets = rocpd::sets(&database);
    let mut outputs = if !sets.is_empty() {
        sets.into_iter().map(|set| rocpd::read(&database, set, &path)).collect::<Result<_>>()?
    } else if nsys::recognises(&database) {
        vec![nsys::read(&database, &path)?]
    } else if database.is_cut() {
        return Err(Problem::Cut);
    } else if database.tables.contains("rocpd_op") {
        return Err(Problem::Unsupported(
            "it is from rocmProfileData, not rocprofv3; convert it with that project's rpd2tracing.py",
        ));
    } else {
        return Err(Problem::Foreign("it is SQLite, but has no profiler's tables"));
    };
    if database.is_cut() {
        outputs.iter_mut().for_each(|out| out.cut(&path));
    }
    Ok(outputs)
}

/// The key that tells the format may come after any amount of other things.
pub fn json(stream: Stream, progress: &Progress) -> Result<Vec<Output>> {
    let path = stream.path.clone();
    let (mut kineto, mut processes) = (Kineto::new(&path), Vec::new());
    let mut json = Json::new(stream);
    let mut read = match json.peek()? {
        b'[' => kineto.events(&mut json),
        _ => json.object(|json, key| match key {
            rocprof::json::ROOT => rocprof::json::read(json, &path, &mut processes),
            _ => kineto.member(json, key),
        }),
    }
    .and_then(|()| json.finish());
    for _ in rocprof::json::LISTS {
        if read.is_err() || !processes.iter().any(|process| process.needs_another_pass) {
            break;
        }
        if !path.is_file() {
            let cause =
                "its records come before their names, so it must be read twice; save it to a file";
            return Err(Problem::Invalid(cause.into()));
        }
        json = Json::new(Stream::open(&path, progress)?);
        read = json.object(|json, key| match key {
            rocprof::json::ROOT => rocprof::json::read(json, &path, &mut processes),
            _ => json.skip(),
        });
    }
    let is_trace = kineto.is_recognised || !processes.is_empty();
    let is_cut = match read {
        Ok(()) if is_trace => false,
        Ok(()) => return Err(Problem::Foreign("it is JSON, but has no traceEvents")),
        Err(Problem::Cut) if is_trace => true,
        Err(Problem::Invalid(cause)) if !is_trace => return Err(Problem::BadJson(cause)),
        Err(problem) => return Err(problem),
    };
    let mut outputs: Vec<_> = processes.into_iter().map(|process| process.out).collect();
    if kineto.is_recognised {
        outputs.push(kineto.finish()?);
    }
    if is_cut {
        outputs.iter_mut().for_each(|out| out.cut(&path));
    }
    Ok(outputs)
}
