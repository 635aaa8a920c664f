//! The thread that finds symbols. Reading a large library's takes seconds, and the rings must not
//! wait for that.

use spanwise_symbols::{Debuginfod, Module, Symbol, Symbolizer};
use spanwise_trace::LocationId;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

pub type Named = (LocationId, Vec<Symbol>);

type Question = (LocationId, Module, u64);
/// With sentences about downloads that failed.
type Answer = (Named, Vec<String>);

#[derive(Default)]
pub struct Namer {
    /// The thread starts with the first question.
    thread: Option<(Sender<Question>, Receiver<Answer>)>,
    pub debuginfod: Option<Debuginfod>,
    pub remarks: Vec<String>,
    unanswered: usize,
    answers: Vec<Named>,
}

impl Namer {
    pub fn ask(&mut self, location: LocationId, module: &Module, address: u64) {
        let (questions, _) = self.thread.get_or_insert_with(|| start(self.debuginfod.take()));
        _ = questions.send((location, module.clone(), address));
        self.unanswered += 1;
    }

    /// For a location whose name is known already.
    pub fn answer(&mut self, location: LocationId, symbol: Symbol) {
        self.answers.push((location, vec![symbol]));
    }

    pub fn take_answers(&mut self, patience: Duration) -> Vec<Named> {
        let deadline = Instant::now() + patience;
        while self.unanswered > 0
            && let Some((_, answers)) = &self.thread
            && let Ok(((location, symbols), remarks)) =
                answers.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            self.unanswered -= 1;
            self.answers.extend((!symbols.is_empty()).then_some((location, symbols)));
            self.remarks.extend(remarks);
        }
        std::mem::take(&mut self.answers)
    }

    pub fn unanswered(&self) -> usize {
        self.unanswered
    }
}

/// If no thread can be started, the questions stay unanswered, and the report says so.
fn start(debuginfod: Option<Debuginfod>) -> (Sender<Question>, Receiver<Answer>) {
    let ((ask, questions), (answer, answers)) = (channel::<Question>(), channel());
    _ = std::thread::Builder::new().name("symbols".into()).spawn(move || {
        let mut symbolizer = debuginfod.into_iter().fold(Symbolizer::default(), Symbolizer::asking);
        questions.iter().try_for_each(|(location, module, address)| {
            let symbols = symbolizer.look_up(&module, address);
            answer.send(((location, symbols), symbolizer.take_remarks())).ok()
        })
    });
    (ask, answers)
}
