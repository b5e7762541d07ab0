package lab;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;

/** What the brokers did, in the form that tests/data/recordings/README.md describes. */
record Recording(Layout layout, List<Step> played, List<MetadataLog.Change> changes, Player player) {
    private static final double LONG_PHASE_SECONDS = 90;

    /** The steps, each at the time at which it really began. */
    List<ObjectNode> steps() {
        return played.stream()
                .map(it -> Json.object("at", Json.rounded(player.seconds(it.began), 2), it.action, it.arguments))
                .toList();
    }

    ObjectNode observed(String outcome) {
        List<ObjectNode> events = changes.stream().map(it -> it.toJson(player.seconds(it.millis()))).toList();
        return Json.object("outcome", outcome, "watched_s", Json.rounded(player.now(), 2), "phases", phases(),
                "backlog_every_10_s", player.backlog.totals(), "events", events);
    }

    private List<ObjectNode> phases() {
        List<ObjectNode> phases = new ArrayList<>();
        boolean isThrottled = layout.hasThrottle();
        for (int at = 0; at < played.size(); at++) {
            Step step = played.get(at);
            long next = at + 1 < played.size() ? played.get(at + 1).began : Long.MAX_VALUE;
            isThrottled |= step.arguments.has("throttle") || step.action.equals("throttle");
            isThrottled &= !List.of("verify", "cancel").contains(step.action);
            var within = changes.stream().filter(it -> it.millis() >= step.began && it.millis() < next).toList();
            double took = within.stream().mapToDouble(it -> (it.millis() - step.began) / 1000.0).max().orElse(0);
            ObjectNode phase = phase(took, isThrottled && within.stream().anyMatch(MetadataLog.Change::joined));
            if (step.movesBetweenDirs() && step.ended != null) {
                // Such a move changes no leader, replica list or ISR, so it has no events.
                double moved = (step.ended - step.began) / 1000.0;
                phase.set("log_dirs", phase(moved, step.arguments.has("log_dir_throttle")));
            }
            phases.add(phase);
        }
        return phases;
    }

    private ObjectNode phase(double took, boolean isThrottledCopy) {
        boolean isLong = isThrottledCopy && took >= LONG_PHASE_SECONDS;
        double tolerance = isLong ? took * 0.10 : isThrottledCopy ? 15 : Math.max(3, took * 0.15);
        ObjectNode phase = Json.object(
                "took_s", Json.rounded(took, 1), "tolerance_s", Json.rounded(tolerance + layout.electionDelay(), 1));
        return isLong ? phase.put("throttled", true) : phase;
    }
}
