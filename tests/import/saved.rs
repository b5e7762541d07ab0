//! Output as terminals, editors and chat programs leave it.

use super::*;

const INPUTS: [&str; 5] = ["describe.txt", "log-dirs.txt", "api-versions.txt", "configs.txt", "prometheus.json"];

fn import_changed<T: AsRef<[u8]>>(change: impl Fn(&str) -> T) -> Run {
    import_with(&INPUTS.map(|name| change(&degraded(name))), &[])
}

fn wrapped(text: &str, width: usize) -> String {
    let parts = text.lines().flat_map(|line| line.as_bytes().chunks(width));
    parts.map(|part| format!("{}\n", str::from_utf8(part).unwrap())).collect()
}

#[test]
fn encodings_spaces_and_line_ends_change_nothing() {
    let expected = import_changed(str::to_owned).stdout;
    let changes: [fn(&str) -> Vec<u8>; 7] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.replace('\t', "    ").replace(" \n", "\n").into(),
        |text| text.replace(['\t', ' '], "\u{a0}").into(),
        |text| format!("\x1b[32mops@k1\x1b[0m:~$ ./save\n{}", text.replace("Leader", "\x1b[1mLeader\x1b[m")).into(),
    ];
    for (at, change) in changes.into_iter().enumerate() {
        let run = import_changed(change);
        assert_eq!(run.stdout, expected, "change {at}: {}", run.stderr);
    }
}

#[test]
fn wrapping_at_any_width_changes_nothing() {
    let expected = import_changed(str::to_owned).stdout;
    for width in 60..140 {
        let run = import_changed(|text| wrapped(text, width));
        assert_eq!(run.stdout, expected, "width {width}: {}", run.stderr);
    }
}

#[test]
fn a_damaged_row_is_refused_and_never_skipped() {
    let listing = degraded("describe.txt");
    for (from, to, cause) in [
        ("\tIsr: 1\tElr: \tLastKnownElr: ", "", "no `Isr` column"),
        ("Isr: 1\tElr: \tLastKnownElr: ", "Isr: 1", "cut off before the Elr column"),
        ("Replicas: 2,1\t", "Replicas: 2,\t", "not a list of broker ids"),
        ("Isr: 1\t", "Isr: 1,7\t", "broker 7 is not one of this partition's replicas"),
        ("\tTopic: audit\tPartition: 1", "dit\tPartition: 1", "its start is missing"),
    ] {
        import(&[&listing.replace(from, to)]).refused(cause).says("0.txt:7");
    }
    import(&[&listing, &degraded("log-dirs.txt")[..400]]).refused("cut off").says("1.txt:3");
    import(&[&text("forms/kcat-text.txt").replace(", isrs: 2,3,1", "")]).refused("cut off").says("0.txt:11");
    import(&[&listing, ""]).refused("1.txt: the file is empty");
}
