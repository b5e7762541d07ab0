//! CSV that a spreadsheet can open without running any of it.

/// A CSV file under construction. Quantities are bare: bytes, bytes a second and seconds.
pub(crate) struct Csv(csv::Writer<Vec<u8>>);

#[derive(Clone, Copy)]
pub(crate) enum Field<'a> {
    Text(&'a str),
    Number(f64),
    Empty,
}

const IN_MEMORY: &str = "rows as long as the header can be written to memory";

impl Csv {
    pub fn new<'a>(header: impl IntoIterator<Item = &'a str>) -> Self {
        let mut csv = Self(csv::Writer::from_writer(Vec::new()));
        csv.row(header.into_iter().map(Field::Text));
        csv
    }

    /// Adds a row, which has as many fields as the header.
    pub fn row<'a>(&mut self, fields: impl IntoIterator<Item = Field<'a>>) {
        self.0.write_record(fields.into_iter().map(Field::written)).expect(IN_MEMORY);
    }

    pub fn finish(self) -> String {
        String::from_utf8(self.0.into_inner().expect(IN_MEMORY)).expect("only text was written")
    }
}

impl Field<'_> {
    fn written(self) -> String {
        match self {
            // A spreadsheet takes these for the start of a formula, and an apostrophe for "this is text".
            Self::Text(text)
                if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) =>
            {
                format!("'{text}")
            }
            Self::Text(text) => text.to_owned(),
            Self::Number(number) if number.abs() >= 1e9 && number.is_finite() => format!("{number:.0}"),
            // Adding zero turns -0 into 0.
            Self::Number(number) if number.is_finite() => ((number * 1e6).round() / 1e6 + 0.0).to_string(),
            Self::Number(_) | Self::Empty => String::new(),
        }
    }
}

impl From<Option<f64>> for Field<'_> {
    fn from(number: Option<f64>) -> Self {
        number.map_or(Self::Empty, Self::Number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_stay_text_and_numbers_stay_numbers() {
        let mut csv = Csv::new(["name", "value"]);
        csv.row([Field::Text("=cmd|' /C calc'!A0"), Field::Number(-1.5)]);
        csv.row([Field::Text(" @a,\"b\""), Field::Number(0.1 + 0.2)]);
        csv.row([Field::Text("a-b"), Field::Number(f64::INFINITY)]);
        assert_eq!(csv.finish(), "name,value\n'=cmd|' /C calc'!A0,-1.5\n\"' @a,\"\"b\"\"\",0.3\na-b,\n");
    }
}
