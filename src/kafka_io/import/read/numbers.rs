//! Numbers as spreadsheets write them, with decimal commas and grouped thousands.
//!
//! `1,500` has two readings. It takes the one that the rest of its column proves, or none.

use crate::kafka_io::capture::pattern;

/// Splits a cell into its number, without the spaces or apostrophes that group it, and the rest.
fn split(cell: &str) -> (String, &str) {
    let grouped = pattern!(r"^\d{1,3}([ '’_]\d{3})+([.,]\d+)?(?-u:\b)").find(cell);
    let end = grouped.or_else(|| pattern!(r"^[\d.,]*").find(cell)).map_or(0, |number| number.end());
    (cell[..end].replace([' ', '\'', '’', '_'], ""), &cell[end..])
}

/// The number with a decimal point and no grouping, if it can be read with `decimal` as its mark.
fn reading(number: &str, decimal: char) -> Option<String> {
    let (valid, grouping) = match decimal {
        '.' => (pattern!(r"^(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?$"), ','),
        _ => (pattern!(r"^(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?$"), '.'),
    };
    valid.is_match(number).then(|| number.replace(grouping, "").replace(',', "."))
}

/// The decimal marks that suit every cell of a column.
pub(super) struct Notation {
    point: bool,
    comma: bool,
    /// Whether `1.500` is one and a half when nothing says otherwise.
    point_is_usual: bool,
}

impl Notation {
    pub fn of<'c>(cells: impl Iterator<Item = &'c str>, point_is_usual: bool) -> Self {
        let mut notation = Self { point: true, comma: true, point_is_usual };
        for cell in cells {
            let (number, _) = split(cell);
            notation.point &= reading(&number, '.').is_some();
            notation.comma &= reading(&number, ',').is_some();
        }
        notation
    }

    /// `cell` with its number in plain form. The error is a cause.
    pub fn plain(&self, cell: &str) -> Result<String, String> {
        let (number, rest) = split(cell);
        let plain = match (reading(&number, '.'), reading(&number, ',')) {
            (Some(point), Some(comma)) if point != comma => match (self.point, self.comma) {
                (true, false) => point,
                (false, true) => comma,
                (true, true) if self.point_is_usual && number.contains('.') => point,
                _ => return Err(format!("`{cell}` could mean {point} or {comma}")),
            },
            (Some(plain), _) | (_, Some(plain)) => plain,
            (None, None) => return Err(format!("`{cell}` is not a number")),
        };
        Ok(plain + rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(column: &[&str], point_is_usual: bool) -> Result<String, String> {
        Notation::of(column.iter().copied(), point_is_usual).plain(column[0])
    }

    #[test]
    fn a_number_with_one_reading_needs_no_context() {
        for (cell, plain) in [
            ("1,5 MB/s", "1.5 MB/s"),
            ("0,500", "0.500"),
            ("1,500,000", "1500000"),
            ("1.500.000,25", "1500000.25"),
            ("1 500 000 B/s", "1500000 B/s"),
            ("1'500.5", "1500.5"),
            ("1,5E+06", "1.5E+06"),
        ] {
            assert_eq!(read(&[cell], false).unwrap(), plain);
        }
    }

    #[test]
    fn a_number_with_two_readings_follows_its_column() {
        assert_eq!(read(&["1,500", "2,000,000"], true).unwrap(), "1500");
        assert_eq!(read(&["1,500", "2,5"], true).unwrap(), "1.500");
        assert_eq!(read(&["1.500", "2,5"], true).unwrap(), "1500");
        assert_eq!(read(&["1.500", "7"], true).unwrap(), "1.500");
        assert_eq!(read(&["1.500", "7"], false).unwrap_err(), "`1.500` could mean 1.500 or 1500");
        assert_eq!(read(&["1,500", "7"], true).unwrap_err(), "`1,500` could mean 1500 or 1.500");
    }
}
