//! Quantities, counts and lists as a sentence shows them.

use std::fmt::{self, Display};

use super::{Bytes, Rate, Time, TimeOfDay};

/// `number` to three significant digits, without trailing zeros.
fn brief(number: f64) -> String {
    let decimals = usize::from(number < 99.95) + usize::from(number < 9.995);
    let text = format!("{number:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

fn data(mut amount: f64) -> String {
    for unit in ["B", "kB", "MB", "GB", "TB"] {
        if amount < 999.5 {
            return format!("{} {unit}", brief(amount));
        }
        amount /= 1000.0;
    }
    format!("{} PB", brief(amount))
}

impl Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&data(self.as_f64()))
    }
}

impl Rate {
    /// The least rate from this one up that is shown exactly, for advice that must be enough.
    pub(crate) fn rounded_up(self) -> Self {
        Self((self.0 / self.last_digit() - 1e-6).ceil() * self.last_digit())
    }

    /// The same from this one down, for advice that must not be too much.
    pub(crate) fn rounded_down(self) -> Self {
        Self((self.0 / self.last_digit() + 1e-6).floor() * self.last_digit())
    }

    fn last_digit(self) -> f64 {
        libm::exp10(libm::log10(self.0.max(1.0)).floor() - 2.0)
    }
}

impl Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{}/s", data(self.0)))
    }
}

impl Display for Time {
    /// Shows the two largest units, rounding to the smaller: `1h 30m`.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let seconds = self.seconds();
        let (large, ratio, small, small_seconds) = match seconds {
            ..59.95 => return f.pad(&format!("{}s", brief(seconds))),
            ..3599.5 => ("m", 60, "s", 1.0),
            ..86_370.0 => ("h", 60, "m", 60.0),
            _ => ("d", 24, "h", 3600.0),
        };
        let count = (seconds / small_seconds).round() as u64;
        match (count / ratio, count % ratio) {
            (whole, 0) => f.pad(&format!("{whole}{large}")),
            (whole, rest) => f.pad(&format!("{whole}{large} {rest}{small}")),
        }
    }
}

impl Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let minutes = self.0.periods(Time::SECOND) / 60;
        write!(f, "{:02}:{:02}", minutes / 60, minutes % 60)
    }
}

/// `1234567` as `1,234,567`.
pub(crate) fn grouped(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// `1 partition`, `2,000 partitions`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// `a, b and c`; a long list ends with `and 12 more`.
pub(crate) fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 6;
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    let last = match items.count() {
        0 => shown.pop().unwrap_or_default(),
        more => format!("{} more", grouped(more)),
    };
    if shown.is_empty() { last } else { format!("{} and {last}", shown.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        assert_eq!(Bytes(999_600).to_string(), "1 MB");
        assert_eq!(Rate(12_340_000.0).to_string(), "12.3 MB/s");
        assert_eq!(Bytes(100).to_string(), "100 B");
        for (seconds, text) in
            [(0.0, "0s"), (8.56, "8.56s"), (59.99, "1m"), (3599.7, "1h"), (5400.0, "1h 30m"), (90_000.0, "1d 1h")]
        {
            assert_eq!(Time::from_seconds(seconds).to_string(), text);
        }
    }

    #[test]
    fn rounding_up_keeps_a_rate_that_is_shown_exactly() {
        let shown = [12_040_000.0, 12_000_000.0, 999_100.0].map(|rate| Rate(rate).rounded_up().to_string());
        assert_eq!(shown, ["12.1 MB/s", "12 MB/s", "1 MB/s"]);
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(listed([1]), "1");
        assert_eq!(listed(1..=3), "1, 2 and 3");
        assert_eq!(listed(1..=2006), "1, 2, 3, 4, 5, 6 and 2,000 more");
    }
}
