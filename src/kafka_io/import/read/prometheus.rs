//! Reads write rates from the result of a Prometheus instant query.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Reader, parse_json};
use crate::input::InputError;
use crate::kafka_io::import::facts::{Place, Stated};
use crate::units::Rate;

const QUERY: &str = "save the answer of /api/v1/query to a query in bytes per second, such as \
    sum by (topic) (rate(kafka_server_brokertopicmetrics_bytesin_total[1h]))";

#[derive(Deserialize)]
struct Response<T> {
    error: Option<String>,
    data: Option<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Shape {
    result_type: String,
}

#[derive(Deserialize)]
struct Vector<'a> {
    #[serde(borrow)]
    result: Vec<Series<'a>>,
}

#[derive(Deserialize)]
struct Series<'a> {
    #[serde(borrow)]
    metric: Labels<'a>,
    value: (IgnoredAny, serde_json::Value),
}

#[derive(Deserialize)]
struct Labels<'a> {
    topic: Option<&'a str>,
    #[serde(rename = "__name__")]
    name: Option<String>,
}

impl<'a> Reader<'a, '_> {
    pub(super) fn prometheus(&mut self, place: Place<'a>) -> Result<(), InputError> {
        let mut sums = BTreeMap::<&str, Stated<Rate>>::new();
        let mut metric = None;
        for Series { metric: Labels { topic, name }, value: (_, value) } in series(place)? {
            // A series without a topic is a broker's total, which would count every byte twice.
            let Some(topic) = topic.filter(|topic| !topic.is_empty()) else { continue };
            let place = self.place(topic);
            if let Some(name) = name {
                check_metric(&name, metric.get_or_insert_with(|| name.clone()), place)?;
            }
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let rate: Rate =
                text.parse().map_err(|_| place.error(format!("`{text}` is not a write rate for `{topic}`"), QUERY))?;
            sums.entry(topic).or_insert(Stated { value: Rate(0.0), place }).value.0 += rate.0;
        }
        if sums.is_empty() {
            return Err(place.error("the Prometheus result has no series with a `topic` label", QUERY));
        }
        sums.into_iter().try_for_each(|(topic, rate)| self.add_rate(topic, None, rate))
    }
}

fn series(place: Place<'_>) -> Result<Vec<Series<'_>>, InputError> {
    match parse_json::<Response<Shape>>(place)? {
        Response { error: Some(error), .. } => Err(place.error(format!("the Prometheus query failed: {error}"), QUERY)),
        Response { data: Some(shape), .. } if shape.result_type == "vector" => {
            Ok(parse_json::<Response<Vector>>(place)?.data.map(|vector| vector.result).unwrap_or_default())
        }
        _ => {
            Err(place.error("this is not the whole result of an instant query, with one value for each series", QUERY))
        }
    }
}

/// `rate()` drops a metric's name, so one that remains tells what was asked for instead.
fn check_metric(name: &str, first: &str, place: Place) -> Result<(), InputError> {
    let lower = name.to_lowercase();
    let cause = if lower.ends_with("_total") || lower.ends_with("_count") {
        format!("{name} counts from the broker's start, and is not a rate")
    } else if ["messagesin", "messages_in", "bytesout", "bytes_out"].iter().any(|other| lower.contains(other)) {
        format!("{name} does not measure the bytes written")
    } else if name != first {
        format!("the result mixes {first} with {name}")
    } else {
        return Ok(());
    };
    Err(place.error(cause, QUERY))
}
