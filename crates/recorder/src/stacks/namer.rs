//! The threads that find symbols. Reading a large library's takes seconds, and the rings must not
//! wait for that.
//!
//! Nor must the summary. So what the first thread is slow to find in debug information, a second
//! looks up in plain symbol tables. Its answer stands until the better one replaces it.

use spanwise_symbols::{Debuginfod, Module, Symbol, Symbolizer};
use spanwise_trace::LocationId;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

pub type Named = (LocationId, Vec<Symbol>);

/// After this long without an answer, the second thread is asked.
const SLOW: Duration = Duration::from_millis(150);

type Question = (LocationId, Arc<Module>, u64);

struct Answer {
    named: Named,
    is_final: bool,
    /// Sentences about downloads that failed.
    remarks: Vec<String>,
}

pub struct Namer {
    pub debuginfod: Option<Debuginfod>,
    pub remarks: Vec<String>,
    /// Each starts with its first question.
    thorough: Option<Sender<Question>>,
    quick: Option<Sender<Question>>,
    channel: (Sender<Answer>, Receiver<Answer>),
    open: BTreeMap<LocationId, Open>,
    /// Locations come in order. Those before this one have been put to the second thread.
    next_for_quick: LocationId,
    answers: Vec<Named>,
}

struct Open {
    question: Question,
    asked: Instant,
    has_quick_answer: bool,
}

impl Default for Namer {
    fn default() -> Self {
        let (debuginfod, remarks, thorough, quick, open, next_for_quick, answers) =
            Default::default();
        Self {
            debuginfod,
            remarks,
            thorough,
            quick,
            channel: channel(),
            open,
            next_for_quick,
            answers,
        }
    }
}

impl Namer {
    pub fn ask(&mut self, location: LocationId, module: &Module, address: u64) {
        let thread = self.thorough.get_or_insert_with(|| {
            let debuginfod = self.debuginfod.take();
            let make = || debuginfod.into_iter().fold(Symbolizer::default(), Symbolizer::asking);
            start(make, true, self.channel.0.clone())
        });
        let question = (location, Arc::new(module.clone()), address);
        _ = thread.send(question.clone());
        self.open
            .insert(location, Open { question, asked: Instant::now(), has_quick_answer: false });
    }

    /// For a location whose name is known already.
    pub fn answer(&mut self, location: LocationId, symbol: Symbol) {
        self.answers.push((location, vec![symbol]));
    }

    pub fn take_answers(&mut self, patience: Duration) -> Vec<Named> {
        let deadline = Instant::now() + patience;
        while !self.open.is_empty() {
            let left = deadline.saturating_duration_since(Instant::now());
            match self.channel.1.recv_timeout(left.min(SLOW / 4)) {
                Ok(answer) => self.take(answer),
                Err(_) => {
                    self.pass_on_slow_ones();
                    if left.is_zero() {
                        break;
                    }
                }
            }
        }
        std::mem::take(&mut self.answers)
    }

    /// How many locations have had no answer at all.
    pub fn unanswered(&self) -> usize {
        self.open.values().filter(|open| !open.has_quick_answer).count()
    }

    /// How many have had only that from a symbol table.
    pub fn half_answered(&self) -> usize {
        self.open.len() - self.unanswered()
    }

    fn take(&mut self, Answer { named, is_final, remarks }: Answer) {
        self.remarks.extend(remarks);
        let Some(open) = self.open.get_mut(&named.0) else { return };
        open.has_quick_answer = true;
        if is_final {
            self.open.remove(&named.0);
        }
        self.answers.extend((!named.1.is_empty()).then_some(named));
    }

    fn pass_on_slow_ones(&mut self) {
        let waiting = self.open.range(self.next_for_quick..);
        for (location, open) in waiting.take_while(|(_, open)| open.asked.elapsed() >= SLOW) {
            let start =
                || start(Symbolizer::without_debug_information, false, self.channel.0.clone());
            _ = self.quick.get_or_insert_with(start).send(open.question.clone());
            self.next_for_quick = LocationId(location.0 + 1);
        }
    }
}

/// If no thread can be started, the questions stay unanswered, and the report says so.
fn start(
    make: impl FnOnce() -> Symbolizer + Send + 'static,
    is_final: bool,
    answers: Sender<Answer>,
) -> Sender<Question> {
    let (ask, questions) = channel::<Question>();
    _ = std::thread::Builder::new().name("symbols".into()).spawn(move || {
        let mut symbolizer = make();
        questions.iter().try_for_each(|(location, module, address)| {
            let named = (location, symbolizer.look_up(&module, address));
            answers.send(Answer { named, is_final, remarks: symbolizer.take_remarks() }).ok()
        })
    });
    ask
}
