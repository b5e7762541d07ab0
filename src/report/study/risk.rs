//! A risk search: each broker and rack at its worst moment.

use super::{Grid, framed};
use crate::analysis::study::risk::{Damage, Loss, Risk};
use crate::report::terminal::{section, wrap};
use crate::scenario::Outcome;
use crate::units::grouped;

pub(crate) fn terminal(risk: &Risk) -> String {
    let worst = &risk.losses[0];
    let replay = [
        wrap(
            &format!("The loss of {} at {}, failover included: {}", worst.target, worst.at, risk.worst_run.verdict),
            "  ",
            "    ",
        ),
        wrap(&format!("To replay it, use --replay FILE, or add the step {}", worst.step()), "  ", "    "),
    ];
    let table = losses(risk).first_rows("that do no more harm; --json has them all.");
    let sections = [section("Each loss at its worst moment", table), section("The worst run", replay.concat())];
    framed(&risk.heading, sections, &format!("seed {}", risk.heading.seed))
}

fn losses(risk: &Risk) -> Grid {
    let row = |name: String, at: String, damage: &Damage| {
        let ending = match damage.outcome {
            Outcome::Settled if damage.refused_steps > 0 => "has a step refused",
            Outcome::Settled => "finishes",
            Outcome::Stalled => "never finishes",
            Outcome::TimeLimit => "reaches the time limit",
        };
        let counts = [damage.offline_partitions, damage.under_min_isr_partitions, damage.stuck_moves].map(grouped);
        [name, at].into_iter().chain(counts).chain([damage.lost_bytes.to_string(), ending.into()]).collect()
    };
    let loss = |loss: &Loss| row(loss.target.to_string(), loss.at.to_string(), &loss.damage);
    let rows = [row("nothing".into(), "-".into(), &risk.without_loss)].into_iter().chain(risk.losses.iter().map(loss));
    Grid::new(["lost", "at", "offline", "under min ISR", "stuck moves", "data lost", "the scenario"], rows, [0, 6])
}
