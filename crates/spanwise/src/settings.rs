//! The one table of settings. Flags, `SPANWISE_*` variables and the reference page come from it.

use clap::builder::{BoolishValueParser, PossibleValuesParser};
use clap::{Arg, ArgAction, ArgMatches, value_parser};
use spanwise_trace::Nanos;
use std::marker::PhantomData;
use std::path::PathBuf;

/// A setting whose value is a `T`.
pub struct Setting<T> {
    pub about: About,
    value: PhantomData<T>,
}

pub struct About {
    pub name: &'static str,
    short: Option<char>,
    kind: Kind,
    default: Option<&'static str>,
    /// Whether a variable can set it. What to read and how to print it is said each time.
    has_variable: bool,
    help: &'static str,
}

#[derive(Clone, Copy)]
enum Kind {
    Switch,
    Path(&'static str),
    Count,
    Size,
    Time,
    Format,
}

const fn setting<T>(name: &'static str, kind: Kind, help: &'static str) -> Setting<T> {
    Setting {
        about: About { name, short: None, kind, default: None, has_variable: true, help },
        value: PhantomData,
    }
}

pub const TRACE: Setting<PathBuf> = setting(
    "output",
    Kind::Path("TRACE"),
    "The trace's folder, which must be new; by default it is named after the command and the time",
)
.short('o');
pub const ALL_CALLS: Setting<bool> = setting(
    "all-calls",
    Kind::Switch,
    "Record every HIP and CUDA call, not only those that launch, copy, allocate or wait",
);
pub const BUFFER_SIZE: Setting<u64> = setting(
    "buffer-size",
    Kind::Size,
    "Memory for events on their way to the recorder, shared by all processes; 32K to 512M",
)
.default("24M");
pub const LOSSY: Setting<bool> = setting(
    "lossy",
    Kind::Switch,
    "When the buffer is full, drop and count events instead of waiting",
);
pub const SYSTEM_CLOCK: Setting<bool> = setting(
    "system-clock",
    Kind::Switch,
    "Stamp events with CLOCK_BOOTTIME, not with the processor's faster counter",
);
pub const CUPTI: Setting<PathBuf> = setting(
    "cupti",
    Kind::Path("LIBRARY"),
    "The CUPTI library to load, instead of the program's own",
);
pub const QUIET: Setting<bool> =
    setting("quiet", Kind::Switch, "Print only warnings, and no summary").short('q');

pub const FROM: Setting<Nanos> = setting(
    "from",
    Kind::Time,
    "Read from this time, counted from the start of the recording: 1.5s, 200ms, 2m",
)
.flag_only();
pub const TO: Setting<Nanos> = setting("to", Kind::Time, "Read up to this time").flag_only();
pub const JSON: Setting<bool> =
    setting("json", Kind::Switch, "Print complete lists as JSON").flag_only();
pub const TOP: Setting<u64> =
    setting("top", Kind::Count, "The most rows in each table").default("15").flag_only();
pub const FORMAT: Setting<String> =
    setting("format", Kind::Format, "The format to write").default("perfetto").flag_only();
pub const EXPORT_PATH: Setting<PathBuf> = setting(
    "output",
    Kind::Path("PATH"),
    "The file to write, or - for standard output; by default it is named after the trace",
)
.short('o')
.flag_only();

impl<T> Setting<T> {
    const fn short(mut self, letter: char) -> Self {
        self.about.short = Some(letter);
        self
    }

    const fn default(mut self, value: &'static str) -> Self {
        self.about.default = Some(value);
        self
    }

    const fn flag_only(mut self) -> Self {
        self.about.has_variable = false;
        self
    }
}

impl<T: Clone + Default + Send + Sync + 'static> Setting<T> {
    pub fn given(&self, matches: &ArgMatches) -> Option<T> {
        matches.get_one(self.about.name).cloned()
    }

    pub fn get(&self, matches: &ArgMatches) -> T {
        self.given(matches).unwrap_or_default()
    }
}

impl About {
    pub fn flag(&self) -> Arg {
        let flag = Arg::new(self.name)
            .long(self.name)
            .short(self.short)
            .help(self.help)
            .value_name(self.value_name());
        let flag = flag.default_value(self.default).hide_env_values(true);
        // An empty variable counts as unset, as it does in a shell.
        let is_empty = |name: &String| std::env::var_os(name).is_some_and(|value| value.is_empty());
        let flag = self.variable().filter(|name| !is_empty(name)).into_iter().fold(flag, Arg::env);
        match self.kind {
            Kind::Switch => flag.action(ArgAction::SetTrue).value_parser(BoolishValueParser::new()),
            Kind::Path(_) => flag.value_parser(value_parser!(PathBuf)),
            Kind::Count => flag.value_parser(value_parser!(u64)),
            Kind::Size => flag.value_parser(parse_size),
            Kind::Time => flag.value_parser(parse_time),
            Kind::Format => flag.value_parser(PossibleValuesParser::new(
                spanwise_export::FORMATS.iter().map(|format| format.name),
            )),
        }
    }

    /// Its line in the reference page.
    pub fn table_row(&self) -> String {
        let short = self.short.map(|letter| format!("-{letter}, ")).unwrap_or_default();
        let value = self.value_name().map(|value| format!(" {value}")).unwrap_or_default();
        let code = |text: Option<&str>| text.map(|text| format!("`{text}`")).unwrap_or_default();
        format!(
            "| `{short}--{}{value}` | {} | {} | {} |",
            self.name,
            code(self.variable().as_deref()),
            code(self.default),
            self.help
        )
    }

    fn variable(&self) -> Option<String> {
        self.has_variable
            .then(|| format!("SPANWISE_{}", self.name.to_uppercase().replace('-', "_")))
    }

    fn value_name(&self) -> Option<&'static str> {
        match self.kind {
            Kind::Switch => None,
            Kind::Path(name) => Some(name),
            Kind::Count => Some("N"),
            Kind::Size => Some("SIZE"),
            Kind::Time => Some("TIME"),
            Kind::Format => Some("FORMAT"),
        }
    }
}

fn parse_time(text: &str) -> Result<Nanos, String> {
    const SECOND: u64 = 1_000_000_000;
    let units = [
        ("ns", 1),
        ("us", 1_000),
        ("µs", 1_000),
        ("ms", 1_000_000),
        ("s", SECOND),
        ("", SECOND),
        ("m", 60 * SECOND),
        ("min", 60 * SECOND),
        ("h", 3600 * SECOND),
    ];
    parse_quantity(text, &units).ok_or("expected a time such as 1.5s, 200ms, 50us or 2m".into())
}

fn parse_size(text: &str) -> Result<u64, String> {
    let text = text.to_lowercase();
    let size = parse_quantity(
        text.trim_end().trim_end_matches(['i', 'b']),
        &[("", 1), ("k", 1 << 10), ("m", 1 << 20), ("g", 1 << 30)],
    );
    size.filter(|size| (32 << 10..=512 << 20).contains(size))
        .ok_or("expected a size from 32K to 512M".into())
}

/// In whole numbers, since a day has more nanoseconds than a float keeps apart after scaling.
fn parse_quantity(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let text = text.trim();
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let &(_, unit) = units.iter().find(|(name, _)| unit.trim().eq_ignore_ascii_case(name))?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    (digits.checked_mul(unit.into())? / 10u128.checked_pow(fraction.len().try_into().ok()?)?)
        .try_into()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_sizes_are_read_as_people_type_them() {
        let times = ["1.5s", "2", " 200 MS ", ".5us", "2m", "86400.000000001s"]
            .map(|text| parse_time(text).unwrap());
        assert_eq!(
            times,
            [1_500_000_000, 2_000_000_000, 200_000_000, 500, 120_000_000_000, 86_400_000_000_001]
        );
        assert_eq!(
            ["64K", "1MiB", "0.5 gb", "65536"].map(|text| parse_size(text).unwrap()),
            [1 << 16, 1 << 20, 1 << 29, 1 << 16]
        );
        assert!(
            ["", "s", "-1s", "1.2.3s", "1 week", "99999999999h"]
                .iter()
                .all(|text| parse_time(text).is_err())
        );
        assert!(["1K", "1G", "lots"].iter().all(|text| parse_size(text).is_err()));
    }
}
