package lab;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How many bytes each running replica outside the ISR lacks, over time. It tells a stall from a slow copy. */
final class Backlog {
    /** Several of a throttle's windows, so that each span has the low point after a burst. */
    private static final double SPAN_SECONDS = 45;
    private static final int STORED_EVERY = 10;

    private record Sample(double seconds, Map<String, Long> lacking) {}

    private final List<Sample> samples = new ArrayList<>();

    /** Takes a sample, at most once a second. */
    void sample(double seconds, Cluster cluster, MetadataLog log) {
        if (seconds < samples.size()) {
            return;
        }
        Disks disks = new Disks(cluster);
        Map<String, Long> lacking = new HashMap<>();
        log.partitions.forEach((name, state) -> {
            for (int id : MetadataLog.outOfSync(state)) {
                if (state.hasLeader() && cluster.brokers.get(id).isRunning()) {
                    lacking.put(name + "@" + id, Math.max(0, disks.size(state.leader, name) - disks.size(id, name)));
                }
            }
        });
        samples.add(new Sample(seconds, lacking));
    }

    boolean isEmpty() {
        return last().lacking().isEmpty();
    }

    /** Whether no replica came closer in the last span than it had in the one before. */
    boolean isStalled() {
        double end = last().seconds();
        return end >= 2 * SPAN_SECONDS && last().lacking().keySet().stream()
                .allMatch(replica -> least(replica, end) >= least(replica, end - SPAN_SECONDS));
    }

    private long least(String replica, double spanEnd) {
        return samples.stream().filter(it -> it.seconds() > spanEnd - SPAN_SECONDS && it.seconds() <= spanEnd)
                .mapToLong(it -> it.lacking().getOrDefault(replica, Long.MAX_VALUE)).min().orElse(Long.MAX_VALUE);
    }

    private Sample last() {
        return samples.get(samples.size() - 1);
    }

    /** The total in bytes, every ten seconds from time 0. */
    List<Long> totals() {
        List<Long> totals = new ArrayList<>();
        for (int at = 0; at < samples.size(); at += STORED_EVERY) {
            totals.add(samples.get(at).lacking().values().stream().mapToLong(Long::longValue).sum());
        }
        return totals;
    }
}
