//! Write rates, from tables and from Prometheus.

use super::*;

fn with_rates(rates: &str) -> Run {
    import(&[&degraded("describe.txt"), &degraded("log-dirs.txt"), rates])
}

#[test]
fn a_topics_rate_is_split_by_size_or_else_evenly() {
    let run = with_rates(&degraded("rates.csv"));
    assert_eq!([0, 1, 2].map(|number| run.partition("pay-in", number)["write_rate"].clone()), [1000, 3000, 4000]);
    let run = import(&[&degraded("describe.txt"), &degraded("rates.csv")]);
    assert_eq!(run.says("NO SIZES").partition("audit", 1)["write_rate"], 750_000);
}

#[test]
fn partitions_may_have_their_own_rates() {
    let run = with_rates("topic,partition,write_rate\npay-in,1,3 MB/s\npay-in,7,1\naudit,,10\naudot,,5\n");
    assert_eq!(run.partition("pay-in", 1)["write_rate"], 3_000_000);
    assert_eq!(run.partition("audit", 0)["write_rate"], 7);
    run.says("NO WRITE RATE for pay-in-0 and pay-in-2").says("`audot` and pay-in-7").says("mean `audit`?");
}

#[test]
fn every_spelling_of_a_table_gives_the_same_rates() {
    let expected = with_rates(&degraded("rates.csv")).stdout;
    for table in [
        &degraded("prometheus.json"),
        "Write rates by topic\n\nWrite Rate;TOPIC\n8 kB/s;pay-in\n;\n1,5 MB/s;audit\n",
        "\"topic\",\"write_rate\",\"note\"\n\"pay-in\",\"8,000\",\"a\nb\"\n\"audit\",\"1,500,000\",\n",
        "topic,write_rate\npay-in\0,8000\naudit,1500000\n",
        "topic;write_rate\npay-in;8.000\naudit;1.500.000\n",
        "topic\twrite_rate (MB/s)\npay-in\t0.008\n# busy\naudit\t1.5\n\nExported on 3 May 2024\n",
        "topic    write_rate\npay-in   8 kB/s\naudit    1500000\n",
        "| topic | write_rate |\n|---|---|\n| pay-in | 8e3 |\n| audit | 1 500 000 |\n",
    ] {
        let run = with_rates(table);
        assert_eq!(run.stdout, expected, "{table}\n{}", run.stderr);
    }
}

#[test]
fn a_doubtful_rate_is_refused_at_its_line() {
    for (row, cause) in [
        ("audit,\"1,500\"", "could mean 1500 or 1.500"),
        ("audit,1,5", "this row has 3 cells"),
        ("audit", "this row has 1 cell"),
        ("audit,5 mb/s", "bytes (MB/s) or bits"),
        ("audit,-5", "negative"),
        ("audit,n/a", "not start with a number"),
        ("pay-in,9", "two write rates"),
        (",9", "no topic"),
        ("audit,\"9\nother,1", "not closed"),
    ] {
        with_rates(&format!("topic,write_rate\npay-in,8\n{row}\n")).refused(cause).says("2.txt:3");
    }
    with_rates("topic,bytes\npay-in,8\n").refused("`write_rate`");
}

#[test]
fn a_prometheus_result_that_is_not_a_rate_is_refused() {
    for (from, to, cause) in [
        ("vector", "matrix", "instant query"),
        ("\"topic\"", "\"name\"", "no series with a `topic`"),
        ("\"3000\"", "\"NaN\"", "not a write rate"),
        ("\"instance\":\"k2\"", "\"__name__\":\"bytesin_total\"", "is not a rate"),
    ] {
        with_rates(&degraded("prometheus.json").replace(from, to)).refused(cause);
    }
}
