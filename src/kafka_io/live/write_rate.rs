//! A partition's write rate, from successive readings of one of its logs.
//!
//! While nothing is deleted, what was written is the growth of the log. Across a deletion it is
//! the growth of the end offset, times the bytes that an offset takes.

use crate::units::{Bytes, Rate};

#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub seconds: f64,
    pub size: Bytes,
    pub offsets: Option<Offsets>,
}

/// The log's first offset is read before and after its size, since a deletion may come between.
#[derive(Clone, Copy)]
pub(super) struct Offsets {
    pub first_before: i64,
    pub first_after: i64,
    pub end: i64,
}

/// The time between two readings.
struct Period {
    seconds: f64,
    /// `None` if something was deleted.
    growth: Option<f64>,
    records: Option<f64>,
}

/// `None` if no two readings can be compared.
pub(super) fn write_rate(readings: &[Reading]) -> Option<Rate> {
    let periods: Vec<_> = readings.windows(2).map(|pair| Period::between(pair[0], pair[1])).collect();
    // New records are the better guide: old ones may be of another size, compacted, or purged but still on disk.
    let new_records = periods.iter().filter_map(|period| period.growth.zip(period.records));
    let record_size = ratio(new_records).or_else(|| ratio(readings.iter().filter_map(Reading::contents)));
    let written = periods.iter().filter_map(|period| Some((period.bytes(record_size)?, period.seconds)));
    ratio(written).map(|rate| Rate(rate.round()))
}

/// The sum of the first parts over the sum of the second.
fn ratio(pairs: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let (above, below) = pairs.fold((0.0, 0.0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
    (below > 0.0).then(|| above / below)
}

impl Reading {
    /// The bytes and the records in the log, if both are known for the same moment.
    fn contents(&self) -> Option<(f64, f64)> {
        let offsets = self.offsets.filter(|offsets| offsets.first_before == offsets.first_after)?;
        (offsets.end > offsets.first_after).then(|| (self.size.as_f64(), (offsets.end - offsets.first_after) as f64))
    }
}

impl Period {
    fn between(earlier: Reading, later: Reading) -> Self {
        let offsets = earlier.offsets.zip(later.offsets);
        let has_same_start = offsets.is_none_or(|(earlier, later)| earlier.first_before == later.first_after);
        Self {
            seconds: later.seconds - earlier.seconds,
            growth: later.size.0.checked_sub(earlier.size.0).filter(|_| has_same_start).map(|bytes| bytes as f64),
            records: offsets.map(|(earlier, later)| (later.end - earlier.end) as f64).filter(|&count| count >= 0.0),
        }
    }

    fn bytes(&self, record_size: Option<f64>) -> Option<f64> {
        match (self.growth, self.records) {
            (Some(bytes), _) => Some(bytes),
            (None, Some(0.0)) => Some(0.0),
            (None, records) => Some(records? * record_size?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Readings ten seconds apart, each a size and the first and end offsets.
    fn readings(logs: &[(u64, i64, i64)]) -> Vec<Reading> {
        let reading = |(at, &(size, first, end)): (usize, _)| Reading {
            seconds: 10.0 * at as f64,
            size: Bytes(size),
            offsets: Some(Offsets { first_before: first, first_after: first, end }),
        };
        logs.iter().enumerate().map(reading).collect()
    }

    #[test]
    fn a_log_that_only_grows_gives_its_growth_whatever_its_old_records_are_like() {
        assert_eq!(write_rate(&readings(&[(1000, 0, 1000), (3000, 0, 1002), (7000, 0, 1006)])), Some(Rate(300.0)));
    }

    #[test]
    fn deletions_in_every_period_are_seen_through_even_if_the_log_grows() {
        let logs = [(5000, 0, 50), (6000, 20, 80), (2000, 90, 110)];
        assert_eq!(write_rate(&readings(&logs)), Some(Rate(300.0)));
    }

    #[test]
    fn purged_records_that_are_still_on_disk_do_not_inflate_the_rate() {
        let logs = [(90_000, 895, 900), (91_000, 895, 910), (92_000, 919, 920)];
        assert_eq!(write_rate(&readings(&logs)), Some(Rate(100.0)));
    }

    #[test]
    fn compaction_shrinks_a_log_without_moving_its_start() {
        let logs = [(9000, 0, 100_000), (2000, 0, 100_010), (3000, 0, 100_020)];
        assert_eq!(write_rate(&readings(&logs)), Some(Rate(100.0)));
    }

    #[test]
    fn a_deletion_during_a_reading_spoils_neither_period() {
        let mut readings = readings(&[(5000, 0, 50), (6000, 0, 60), (3000, 40, 70)]);
        readings[1].offsets = Some(Offsets { first_before: 0, first_after: 40, end: 60 });
        assert_eq!(write_rate(&readings), Some(Rate(100.0)));
    }

    #[test]
    fn an_idle_log_that_expires_has_no_writes() {
        assert_eq!(write_rate(&readings(&[(5000, 0, 50), (0, 50, 50), (0, 50, 50)])), Some(Rate(0.0)));
    }

    #[test]
    fn without_offsets_a_period_in_which_the_log_shrank_is_left_out() {
        let mut readings = readings(&[(5000, 0, 0), (1000, 0, 0), (3000, 0, 0)]);
        readings.iter_mut().for_each(|reading| reading.offsets = None);
        assert_eq!(write_rate(&readings), Some(Rate(200.0)));
        assert_eq!(write_rate(&readings[..2]), None);
    }
}
