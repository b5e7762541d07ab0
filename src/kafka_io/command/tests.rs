use super::syntax::{Variables, join, sole_command};
use super::*;
use crate::random::{Purpose, Random};

fn parse(line: &str) -> Result<Command, Mistake> {
    let plan = r#"{"partitions": [{"topic": "t", "partition": 0, "replicas": [1]}], "topics": [{"topic": "t"}]}"#;
    Command::parse(line, &mut |name| Ok(Source::new(name, plan)))
}

fn problem(line: &str) -> String {
    match parse(line) {
        Err(Mistake::InLine(problem)) => format!("{}; {}", problem.cause, problem.remedy),
        other => panic!("{line} gave {other:?}"),
    }
}

#[test]
fn every_way_of_writing_a_command_reads_the_same() {
    for line in [
        "kafka-topics --describe --topic t",
        "$ bin/kafka-topics.sh --zookeeper zk:2181 --describe --topic=t # a comment",
        "$KAFKA_HOME/bin/kafka-topics.sh --bootstrap-server \"$BROKER\" \\\n  --describe \\ \r\n  --topic 't'",
        "kafka-topics.sh \\ --describe \\ --topic\u{a0}“t”",
        r"bin\windows\kafka-topics.bat -describe --topic ‘t’",
        "docker exec -it kafka-1 /opt/kafka/bin/kafka-topics.sh --desc --topic t",
        "kubectl exec kafka-0 -- kafka-topics --command-config client.properties --describe --topic t",
    ] {
        assert_eq!(parse(line).unwrap().label(), "kafka-topics --describe --topic t", "{line}");
    }
}

#[test]
fn lost_spaces_and_changed_dashes_get_the_mended_line() {
    let mended = "did you mean: kafka-topics.sh --zookeeper zookeeper:2181 --describe --topic test4";
    for line in [
        "kafka-topics.sh--zookeeper zookeeper:2181 --describe --topic test4",
        "kafka-topics.sh --zookeeper zookeeper:2181--describe --topic test4",
        "kafka-topics.sh--zookeeperzookeeper:2181--describe--topictest4",
        "kafka-topics.sh –zookeeper zookeeper:2181 —describe –topic test4",
    ] {
        assert!(problem(line).ends_with(mended), "{}", problem(line));
    }
    let line = "kafka-reassign-partitions --execute --reassignment-json-file p --bootstrap-server b:9092--additional";
    assert!(problem(line).ends_with("b:9092 --additional"));
}

#[test]
fn a_mistake_is_named_with_its_remedy() {
    for (line, words) in [
        ("kafka-topic.sh --list", "did you mean `kafka-topics.sh`"),
        ("kafka-topics --descibe", "did you mean `--describe`"),
        ("kafka-topics --describe --under", "--under-replicated-partitions, --under-min-isr-partitions"),
        ("kafka-topics --list --describe", "exactly one action"),
        ("kafka-topics --describe test4", "`test4` belongs to no flag"),
        ("kafka-topics --describe --topic", "--topic needs a value"),
        ("kafka-topics --describe --topic a --topic b", "given twice"),
        ("kafka-topics --describe --topic $T", "the variable T is not set"),
        ("kafka-topics --describe --topic 'a(", "never closed"),
        ("kafka-topics --describe --topic 'a('", "invalid regex"),
        ("kafka-topics --list | wc -l", "one command"),
        ("kafka-topics --alter --topic t --replication-factor 3", "with a reassignment"),
        ("kafka-topics --create --topic t --replica-assignment 1,2:3", "different replication factor"),
        ("kafka-reassign-partitions --verify", "--reassignment-json-file is missing"),
        ("kafka-reassign-partitions --verify --reassignment-json-file p --throttle 5", "it goes with --execute"),
        ("kafka-reassign-partitions --execute --reassignment-json-file p --throttle 50MB", "bytes per second"),
        ("kafka-leader-election --election-type preferred --topic t", "--partition is missing"),
        ("kafka-leader-election --election-type best --all-topic-partitions", "preferred or unclean"),
        ("kafka-configs --alter --topic t --add-config a=0:1,0:2", "square brackets"),
        ("kafka-configs --describe --entity-type users", "not simulated"),
    ] {
        assert!(problem(line).contains(words), "{line}: {}", problem(line));
    }
}

#[test]
fn variables_split_only_outside_quotes_and_stay_text() {
    let mut variables = Variables::default();
    variables.set("A", "x \"y' #z");
    let words = |typed| variables.words(typed).unwrap();
    assert_eq!(words("$A"), ["x", "\"y'", "#z"]);
    assert_eq!(words("\"${A}\"!"), ["x \"y' #z!"]);
    assert_eq!(words("B=$A"), ["B=x \"y' #z"]);
    assert_eq!(words("'$A'\\$A"), ["$A$A"]);
    assert_eq!(words("${B:-d}$B"), ["d$B"]);
    assert!(variables.words("\"$(reboot)\"").is_err());
}

/// A saved session holds its commands as `join` writes them.
#[test]
fn scrambled_lines_never_panic_and_their_words_read_back() {
    let flags = tools::TOOLS.iter().flat_map(|tool| tool.flags).map(|flag| format!(" --{} ", flag.name));
    let signs = ["'", "\"", "\\", "$", "${", "#", " ", "\n", "=", ",", ":", "[", "é", "–", "--", "-1", "7", "t", "2>"];
    let pieces: Vec<String> = flags.chain(signs.repeat(5).into_iter().map(str::to_owned)).collect();
    let (mut random, mut accepted) = (Random::new(1, Purpose::Failures, 0), 0);
    for _ in 0..20_000 {
        let mut line = tools::TOOLS[random.below(tools::TOOLS.len())].name.to_owned();
        (0..random.below(6)).for_each(|_| line += &pieces[random.below(pieces.len())]);
        accepted += usize::from(parse(&line).is_ok());
        if let Ok(words) = sole_command(&line) {
            assert_eq!(sole_command(&join(&words)).unwrap(), words, "{line}");
        }
    }
    assert!((100..10_000).contains(&accepted), "{accepted}");
}
