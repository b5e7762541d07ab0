//! Files that earlier releases opened still open and mean the same, with a warning for a likely slip.

use serde_json::json;

use crate::{Desk, judged, sound_cluster, sound_move};

#[test]
fn an_m_in_a_file_is_still_minutes() {
    for (per, seconds) in [(json!("1m"), 60), (json!("30"), 30), (json!(30), 30), (json!("1y6m"), 31_536_360)] {
        let mut cluster = sound_cluster();
        cluster["load"] = json!({"growth": {"percent": 1e-6, "per": per}});
        let desk = Desk::of(&cluster, json!([]));
        assert_eq!(desk.json("describe cluster.json")["load"]["growth"]["per"].as_f64(), Some(seconds.into()));
        for command in ["run scenario.json", "plan cluster.json", "capacity cluster.json"] {
            let ran = desk.run(command);
            assert_eq!((ran.status, ran.text.contains("`mo` is months")), (Some(0), seconds <= 60), "{}", ran.text);
        }
    }
}

#[test]
fn a_cordon_that_names_nothing_is_told_and_not_refused() {
    let mut cluster = sound_cluster();
    cluster["brokers"][5]["log_dirs"] = json!([{"path": "/a"}, {"path": "/b"}]);
    cluster["brokers"][5]["config"] = json!({"cordoned.log.dirs": "/c"});
    assert_eq!(judged(&Desk::of(&cluster, sound_move()).result()), "risky: warning setting_ignored");
    cluster["brokers"][5]["config"] = json!({"cordoned.log.dir": "/a"});
    Desk::of(&cluster, sound_move()).run("run scenario.json").says(0, &["not modelled: cordoned.log.dir."]);
}
