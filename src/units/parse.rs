//! Reads quantities as people write them, and refuses every spelling that has two readings.

use std::str::FromStr;

use super::{Bytes, Period, Quantity, Rate, Time, TimeOfDay};

const MAX_BYTES: f64 = 1e18;
const MAX_RATE: f64 = 1e13;
const HOUR: f64 = 3600.0;
const MONTH: f64 = 30.0 * 24.0 * HOUR;
const MAX_SECONDS: f64 = 100.0 * 365.25 * 86_400.0;

/// Why a size, rate or time could not be read. Shown as two lines: the cause, then the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{cause}\n{remedy}")]
pub struct QuantityError {
    pub(crate) cause: String,
    pub(crate) remedy: String,
}

fn refuse<T>(cause: String, remedy: impl Into<String>) -> Result<T, QuantityError> {
    let remedy = remedy.into();
    Err(QuantityError { cause, remedy })
}

fn within(number: f64, limit: f64, shown: &str) -> Result<f64, QuantityError> {
    if number < 0.0 {
        refuse(format!("{number} is negative"), "give zero or more")
    } else if number > limit {
        refuse(format!("{number:e} is beyond the limit of {shown}"), "check the number and its unit")
    } else {
        Ok(number)
    }
}

/// Splits `1.5 GiB` into 1.5 and `GiB`.
fn leading_number<Q: Quantity>(text: &str) -> Result<(f64, &str), QuantityError> {
    let digits = |from: usize| {
        let rest = &text[from..];
        from + rest.find(|c: char| !c.is_ascii_digit() && !"+-.".contains(c)).unwrap_or(rest.len())
    };
    let mut end = digits(0);
    if text[end..].starts_with(['e', 'E']) && digits(end + 1) > end + 1 {
        end = digits(end + 1);
    }
    let rest = text[end..].trim_start();
    if rest.starts_with([',', '\'', '_']) || rest.starts_with(|c: char| c.is_ascii_digit()) {
        return refuse(
            format!("`{text}` has a separator that could group thousands or mark decimals"),
            "write the number without grouping, and with a point for decimals",
        );
    }
    match text[..end].parse() {
        Ok(number) => Ok((number, rest)),
        Err(_) => refuse(format!("`{text}` does not start with a number"), format!("write {}", Q::EXPECTED)),
    }
}

/// The bytes in one `unit`. `per` is the `/s` to put in suggestions, if `text` is a rate.
fn unit_size<Q: Quantity>(text: &str, unit: &str, per: &str) -> Result<f64, QuantityError> {
    let lower = unit.to_ascii_lowercase();
    let power = lower.chars().next().and_then(|c| "kmgtp".find(c)).map_or(0, |i| i + 1);
    let binary = power > 0 && lower[1..].starts_with('i');
    let (prefix, name) = unit.split_at(usize::from(power > 0) + usize::from(binary));
    let scale = (0..power).map(|_| if binary { 1024.0 } else { 1000.0 }).product::<f64>();
    match name.to_ascii_lowercase().as_str() {
        "byte" | "bytes" => Ok(scale),
        "bit" | "bits" => Ok(scale / 8.0),
        "b" if name == "B" => Ok(scale),
        "b" | "" => {
            let prefix = prefix.to_ascii_uppercase().replace('I', "i");
            refuse(
                format!("`{text}` could mean bytes ({prefix}B{per}) or bits ({prefix}bit{per})"),
                format!("write {prefix}B{per} for bytes or {prefix}bit{per} for bits"),
            )
        }
        _ => refuse(format!("`{text}` has an unknown unit"), format!("write {}", Q::EXPECTED)),
    }
}

/// The seconds in one `unit`. `may_be_months` says that an `m` has two readings here.
fn unit_seconds<Q: Quantity>(text: &str, unit: &str, may_be_months: bool) -> Result<f64, QuantityError> {
    Ok(match unit.to_ascii_lowercase().as_str() {
        "m" if may_be_months || unit == "M" => {
            return refuse(format!("`{text}` could mean minutes or months"), "write min for minutes or mo for months");
        }
        "ms" => 0.001,
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hrs" | "hour" | "hours" => HOUR,
        "d" | "day" | "days" => 24.0 * HOUR,
        "w" | "wk" | "week" | "weeks" => 7.0 * 24.0 * HOUR,
        "mo" | "mos" | "month" | "months" => MONTH,
        "y" | "yr" | "yrs" | "year" | "years" => 365.0 * 24.0 * HOUR,
        _ => {
            return refuse(format!("`{text}` has a missing or unknown unit of time"), format!("write {}", Q::EXPECTED));
        }
    })
}

impl Quantity for Bytes {
    const EXPECTED: &'static str = "a size, as a number of bytes or like \"1.5 GiB\"";

    fn from_number(number: f64) -> Result<Self, QuantityError> {
        within(number, MAX_BYTES, "1,000 PB").map(Self::nearest)
    }
}

impl FromStr for Bytes {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        match leading_number::<Self>(text.trim())? {
            (number, "") => Self::from_number(number),
            (number, unit) => Self::from_number(number * unit_size::<Self>(text, unit, "")?),
        }
    }
}

impl Quantity for Rate {
    const EXPECTED: &'static str = "a rate, as bytes per second or like \"50 MB/s\" or \"10 Gbit/s\"";

    fn from_number(number: f64) -> Result<Self, QuantityError> {
        within(number, MAX_RATE, "10 TB/s").map(Self)
    }
}

impl FromStr for Rate {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let (number, unit) = leading_number::<Self>(text.trim())?;
        let unit = unit.replace(char::is_whitespace, "");
        let (size, seconds) = match unit.as_str() {
            "" => (1.0, 1.0),
            "bps" | "kbps" | "Kbps" | "Mbps" | "Gbps" | "Tbps" => {
                (unit_size::<Self>(text, &unit.replace("ps", "it"), "/s")?, 1.0)
            }
            _ => match unit.split_once('/').or_else(|| Some((unit.strip_suffix("ps")?, "s"))) {
                Some((amount, per)) => {
                    (unit_size::<Self>(text, amount, &format!("/{per}"))?, unit_seconds::<Self>(text, per, true)?)
                }
                None => {
                    unit_size::<Self>(text, &unit, "/s")?;
                    return refuse(format!("`{text}` is a size, not a rate"), format!("write \"{}/s\"", text.trim()));
                }
            },
        };
        Self::from_number(number * size / seconds)
    }
}

impl Quantity for Time {
    const EXPECTED: &'static str = "a time, as a number of seconds or like \"90s\", \"1h30m\" or \"7d\"";

    fn from_number(number: f64) -> Result<Self, QuantityError> {
        within(number, MAX_SECONDS, "100 years").map(Self::from_seconds)
    }
}

impl FromStr for Time {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        sum_of_parts(text, false)
    }
}

/// In a [`Period`], an `m` is in doubt if it comes first or after years. Anywhere else it is minutes.
fn sum_of_parts(text: &str, is_period: bool) -> Result<Time, QuantityError> {
    let (mut number, mut rest) = leading_number::<Time>(text.trim())?;
    if rest.is_empty() {
        return Time::from_number(number);
    }
    let (mut total, mut may_be_months) = (Time::ZERO, is_period);
    loop {
        let (unit, tail) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
        let seconds = unit_seconds::<Time>(text, unit, may_be_months)?;
        total = total + Time::from_number(number * seconds)?;
        if tail.is_empty() {
            return Time::from_number(total.seconds());
        }
        may_be_months = is_period && seconds > MONTH;
        (number, rest) = leading_number::<Time>(tail.trim_start())?;
    }
}

impl FromStr for Period {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        match text.trim().parse::<f64>() {
            Ok(number) if number > 0.0 && number < HOUR => refuse(
                format!("`{text}` could mean seconds, days or months"),
                format!("write {number}s, {number}d or {number}mo"),
            ),
            _ => sum_of_parts(text, true).map(Self),
        }
    }
}

impl Quantity for TimeOfDay {
    const EXPECTED: &'static str = "a time of day on the 24-hour clock, like \"22:30\"";

    fn from_number(number: f64) -> Result<Self, QuantityError> {
        refuse(format!("{number} could mean an hour or seconds"), format!("write {}", Self::EXPECTED))
    }
}

impl FromStr for TimeOfDay {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let parts = text.trim().split_once(':').map(|(h, m)| (h.parse::<u64>(), m.parse::<u64>()));
        match parts {
            Some((Ok(hour @ 0..24), Ok(minute @ 0..60))) => Ok(Self(Time::SECOND.times(hour * 3600 + minute * 60))),
            _ => refuse(format!("`{text}` is not a time of day"), format!("write {}", Self::EXPECTED)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_distinguish_decimal_from_binary_units() {
        for (text, bytes) in [
            ("1.5 GiB", 1_610_612_736),
            ("10GB", 10_000_000_000),
            ("2 kB", 2000),
            ("2KB", 2000),
            ("1e3", 1000),
            (" 7\u{a0}MiB ", 7 << 20),
        ] {
            assert_eq!(text.parse::<Bytes>().unwrap(), Bytes(bytes), "{text}");
        }
    }

    #[test]
    fn rates_distinguish_bits_from_bytes() {
        for (text, rate) in [
            ("50 MB/s", 5e7),
            ("10 Gbit/s", 1.25e9),
            ("10Gbps", 1.25e9),
            ("8 MBps", 8e6),
            ("1 MiB / s", 1_048_576.0),
            ("0.5", 0.5),
            ("864 kB/d", 10.0),
            ("60 MB/min", 1e6),
        ] {
            assert_eq!(text.parse::<Rate>().unwrap(), Rate(rate), "{text}");
        }
    }

    #[test]
    fn times_add_their_parts() {
        for (text, seconds) in [
            ("90s", 90.0),
            ("1h30m", 5400.0),
            ("1 h 30 min", 5400.0),
            ("7d", 604_800.0),
            ("1.5h", 5400.0),
            ("250ms", 0.25),
            ("12", 12.0),
            ("12m", 720.0),
            ("1y6m", 31_536_360.0),
            ("12mo", 31_104_000.0),
        ] {
            assert_eq!(text.parse::<Time>().unwrap().seconds(), seconds, "{text}");
        }
    }

    #[test]
    fn a_spelling_with_two_readings_is_refused_with_both() {
        for text in ["10Gb", "10gb", "10G"] {
            assert!(text.parse::<Bytes>().unwrap_err().cause.contains("bytes (GB) or bits (Gbit)"), "{text}");
        }
        for text in ["50mb/s", "50 Mb/s", "50mbps", "50M"] {
            assert!(text.parse::<Rate>().unwrap_err().cause.contains("bytes (MB/s) or bits (Mbit/s)"), "{text}");
        }
        assert!("5M".parse::<Time>().unwrap_err().cause.contains("minutes or months"));
        assert!("1y6m".parse::<Period>().unwrap_err().cause.contains("minutes or months"));
        assert!("5GB/m".parse::<Rate>().unwrap_err().cause.contains("minutes or months"));
        assert!("12m".parse::<Period>().unwrap_err().cause.contains("minutes or months"));
        assert!("12".parse::<Period>().unwrap_err().cause.contains("seconds, days or months"));
        assert_eq!("1h30m".parse::<Period>().unwrap().0.seconds(), 5400.0);
        assert!("1,500 MB".parse::<Bytes>().unwrap_err().cause.contains("thousands"));
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "-1", "NaN", "inf", "1e400", "5 é", "1 000", "1h30", "3 MB/x", "1.2.3"] {
            assert!(text.parse::<Bytes>().is_err(), "{text}");
            assert!(text.parse::<Rate>().is_err(), "{text}");
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }
}
