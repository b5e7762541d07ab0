//! Reads write rates from the result of a Prometheus instant query.
//!
//! Series are added up only where they are different brokers' shares of one topic. Any other
//! difference between them may be another quantity, or the same bytes seen twice.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Reader, metric, number, parse_json};
use crate::input::InputError;
use crate::kafka_io::capture::pattern;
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
    partition: Option<String>,
    #[serde(flatten)]
    others: BTreeMap<String, String>,
}

/// One series of a topic or partition.
struct Share<'a> {
    rate: Stated<'a, Rate>,
    labels: BTreeMap<String, String>,
}

impl<'a> Reader<'a, '_> {
    pub(super) fn prometheus(&mut self, place: Place<'a>) -> Result<(), InputError> {
        let mut shares = BTreeMap::<(&str, Option<u32>), Vec<Share>>::new();
        for Series { metric: Labels { topic, partition, others: labels }, value: (_, value) } in series(place)? {
            // A series without a topic is a broker's total, which would count every byte twice.
            let Some(topic) = topic.filter(|topic| !topic.is_empty()) else { continue };
            let place = self.place(topic);
            let refuse = |cause| place.error(cause, QUERY);
            check_quantity(&labels).map_err(refuse)?;
            let partition = partition.filter(|text| !text.is_empty()).map(|text| number("a partition number", &text));
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let value = text.parse().map_err(|_| refuse(format!("`{text}` is not a write rate for `{topic}`")))?;
            let share = Share { rate: Stated { value, place }, labels };
            shares.entry((topic, partition.transpose().map_err(refuse)?)).or_default().push(share);
        }
        if shares.is_empty() {
            return Err(place.error("the Prometheus result has no series with a `topic` label", QUERY));
        }
        for ((topic, partition), shares) in shares {
            let place = shares[0].rate.place;
            check_parts(&shares, partition).map_err(|(cause, remedy)| place.error(cause, remedy))?;
            let value = Rate(shares.iter().map(|share| share.rate.value.0).sum());
            self.add_rate(topic, partition, Stated { value, place })?;
        }
        Ok(())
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

/// The error is a cause.
fn check_quantity(labels: &BTreeMap<String, String>) -> Result<(), String> {
    let names = labels.iter().filter(|(label, value)| metric::names_quantity(label) || value.ends_with("PerSec"));
    for (label, name) in names.clone() {
        if let Some(other) = metric::other_quantity(name) {
            return Err(format!(
                "the label `{label}` is {name}, which gives {other} and not the bytes written a second"
            ));
        }
    }
    let doubt = |name| Some(format!("{name} {}", metric::doubt_about_raw(names.map(|(_, name)| name.as_str()))?));
    labels.get("__name__").and_then(doubt).map_or(Ok(()), Err)
}

/// Refuses series that do not add up to one rate. The error is a cause and a remedy.
fn check_parts(shares: &[Share], partition: Option<u32>) -> Result<(), (String, String)> {
    let names_broker = pattern!(r"(?i)(^|_)(instance|pod|broker|node|host|server)(_?(id|name))?($|_)");
    let names_origin = pattern!(r"(?i)^(exported_)?(job|service)$|prometheus|replica|cluster|namespace|^env");
    let topic = shares[0].rate.place.text;
    let mut brokers = BTreeMap::new();
    for Share { labels, .. } in shares {
        let broker = Vec::from_iter(labels.iter().filter(|(label, _)| names_broker.is_match(label)));
        let twin = brokers.insert(broker, labels);
        let other = twin.unwrap_or(&shares[0].labels);
        let mut differing = labels.keys().chain(other.keys()).filter(|&label| labels.get(label) != other.get(label));
        match differing.find(|label| twin.is_some() || metric::names_quantity(label) || names_origin.is_match(label)) {
            Some(label) => {
                let [one, another] = [other, labels].map(|labels| labels.get(label).map_or("", String::as_str));
                return Err((
                    format!(
                        "series of `{topic}` differ in the label `{label}` (\"{one}\" and \"{another}\"), so their sum \
                         may mix quantities or count bytes twice"
                    ),
                    format!("select one value of `{label}` in the query, or if they do add up, use sum by (topic)"),
                ));
            }
            None if twin.is_some() => return Err((format!("a series of `{topic}` is listed twice"), QUERY.into())),
            None => {}
        }
    }
    match partition.filter(|_| shares.iter().filter(|share| share.rate.value.0 > 0.0).count() > 1) {
        Some(partition) => Err((
            format!("several brokers give a rate for {topic}-{partition}, and each replica may report the same bytes"),
            "use max by (topic, partition) if they do, or else sum by (topic, partition)".into(),
        )),
        None => Ok(()),
    }
}
