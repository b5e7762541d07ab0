package lab;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** `lab check`: holds `brokersim snapshot` to what Kafka's own tools say of the cluster in check.json. */
final class SnapshotCheck {
    private static final TopicPartition ORDERS = new TopicPartition("orders", 0);
    private static final TopicPartition EXPIRING = new TopicPartition("expiring", 0);
    private static final double RATE_TOLERANCE = 0.15;
    private static final String SCRAM = "SCRAM-SHA-512";

    private final Workspace workspace = new Workspace();
    private final Security security = new Security(workspace);
    private final Cluster cluster;

    private interface Check {
        void run() throws Exception;
    }

    private SnapshotCheck() throws Exception {
        Layout layout = Layout.of(Json.read(Path.of(System.getProperty("lab.home"), "check.json")), workspace);
        cluster = new Cluster(layout, workspace, List.of("PLAINTEXT", "SSL", "SASL_SSL"), security.brokerSettings());
        security.addUsers(cluster.admin);
    }

    static void run() throws Exception {
        SnapshotCheck check = new SnapshotCheck();
        check.underLoad();
        check.degrade();
        check.agreement();
        check.refusals();
    }

    /** Brokers learn of a change one by one, and a busy machine upsets a rate, so a check may be tried again. */
    private static void eventually(String claim, Check check) throws Exception {
        Workspace.await("this to hold: " + claim, () -> {
            try {
                check.run();
                return true;
            } catch (Failure failure) {
                System.err.println("not yet: " + failure.getMessage());
                return false;
            }
        });
        System.err.println("ok: " + claim);
    }

    private void underLoad() throws Exception {
        try (Load load = new Load(cluster)) {
            load.fill();
            load.begin();
            for (String group : List.of("billing", "audit")) {
                var offsets = Map.of(ORDERS, new OffsetAndMetadata(1));
                Workspace.await("a commit",
                        () -> cluster.admin.alterConsumerGroupOffsets(group, offsets).all().get() == null);
            }
            eventually("write rates are right while retention deletes, and groups are counted", this::checkLoad);
        }
    }

    private void checkLoad() throws Exception {
        long firstBefore = firstOffset(EXPIRING);
        Layout taken = new Layout(cluster(snapshot(cluster.address(), "", "8s")));
        Failure.unless(firstOffset(EXPIRING) > firstBefore, "retention deleted nothing meanwhile");
        cluster.layout.partitions().forEach((name, given) -> {
            double real = given.get("write_rate").asDouble();
            double found = taken.partitions().getOrDefault(name, Json.object()).path("write_rate").asDouble(-1);
            Failure.unless(Math.abs(found - real) <= real * RATE_TOLERANCE,
                    name + ": " + found + " B/s, really " + real);
        });
        for (JsonNode topic : taken.topics()) {
            int groups = topic.get("name").asText().equals(ORDERS.topic()) ? 2 : 0;
            Failure.unless(topic.path("consumer_groups").asInt(-1) == groups, "not " + groups + " groups: " + topic);
        }
        long capacity = workspace.root.toFile().getTotalSpace();
        Failure.unless(taken.json().at("/brokers/0/log_dirs/1/disk").asLong() == capacity,
                "the volume holds " + capacity);
    }

    private long firstOffset(TopicPartition name) throws Exception {
        return cluster.admin.listOffsets(Map.of(name, OffsetSpec.earliest())).partitionResult(name).get().offset();
    }

    /** A move onto a stopped broker stays in progress, with no size changing. */
    private void degrade() throws Exception {
        Node stopped = cluster.brokers.get(3);
        stopped.stop();
        Workspace.await("broker 3 to stop", () -> !stopped.isRunning() && !cluster.liveBrokers().contains(3));
        var move = Map.of(ORDERS, Optional.of(new NewPartitionReassignment(List.of(1, 3))));
        cluster.admin.alterPartitionReassignments(move).all().get();
    }

    private void agreement() throws Exception {
        String secured = cluster.address("SASL_SSL");
        eventually("snapshot agrees with import", () -> agree(imported(cluster.address(), ""), cluster.address(), ""));
        String scram = security.login(SCRAM, Security.READER);
        eventually("they agree over TLS with " + SCRAM, () -> agree(imported(secured, scram), secured, scram));
        ObjectNode imported = imported(cluster.address(), "");
        for (String mechanism : List.of("SCRAM-SHA-256", "PLAIN")) {
            eventually("and with " + mechanism,
                    () -> agree(imported, secured, security.login(mechanism, Security.READER)));
        }
        for (String properties : List.of(security.clientCertificateFile(), security.clientCertificateInline())) {
            eventually("and with a client certificate", () -> agree(imported, cluster.address("SSL"), properties));
        }
        String anyName = scram + "ssl.endpoint.identification.algorithm=\n";
        eventually("and by a name left unchecked", () -> agree(imported, byName(secured), anyName));
    }

    /** The certificate names only the address. */
    private static String byName(String addresses) {
        return addresses.replace(Cluster.HOST, "localhost");
    }

    private void refusals() throws Exception {
        String secured = cluster.address("SASL_SSL");
        String scram = security.login(SCRAM, Security.READER);
        says(secured, security.login(SCRAM, Security.GUEST), 0, "access to the cluster is denied");
        says(secured, scram.replace(security.password, security.password + "x"), 3, "the login was refused");
        says(secured, scram + security.trusting("stranger").replace("=SSL", "=SASL_SSL"), 3, "UnknownIssuer");
        says(byName(secured), scram, 3, "not valid for name");
        says(secured, "", 3, "the listener expects TLS");
        says(secured, security.trusting("authority"), 3, "security.protocol");
        says(cluster.address("SSL"), security.trusting("authority"), 3, "TLS failed");
    }

    private void says(String addresses, String properties, int status, String words) throws Exception {
        eventually("exit status " + status + " with `" + words + "`", () -> {
            Workspace.Ran ran = snapshot(addresses, properties, "100ms");
            Failure.unless(ran.status() == status && ran.err().contains(words), ran.status() + ": " + ran.err());
        });
    }

    private void agree(ObjectNode imported, String addresses, String properties) throws Exception {
        ObjectNode taken = cluster(snapshot(addresses, properties, "100ms"));
        // No tool prints these.
        for (String key : List.of("disk", "write_rate", "consumer_groups")) {
            taken.findParents(key).forEach(parent -> ((ObjectNode) parent).remove(key));
        }
        for (ObjectNode file : List.of(taken, imported)) {
            file.findParents("unknown").forEach(parent -> ((ObjectNode) parent).remove("unknown"));
        }
        Failure.unless(taken.equals(imported), "snapshot gives\n" + taken + "\nbut import gives\n" + imported);
        for (String sign : List.of("\"adding\":[3]", "\"elr\":[3]", "\"leader\":null", "\"state\":\"down\"",
                "\"rack\":\"c\"", "throttled.rate\":7000000", "\"1\":\"/data/b\"")) {
            Failure.unless(taken.toString().contains(sign), "both lack " + sign + ":\n" + taken);
        }
    }

    private Workspace.Ran snapshot(String addresses, String properties, String interval) throws Exception {
        Workspace.Ran ran = workspace.tryBrokersim("snapshot", "--bootstrap-server", addresses, "--interval", interval,
                "--command-config", workspace.write("client.properties", properties));
        if (security.isLeakedIn(ran.out() + ran.err())) {
            throw new IllegalStateException("snapshot printed a secret");
        }
        return ran;
    }

    private ObjectNode cluster(Workspace.Ran ran) throws Exception {
        Failure.unless(ran.status() == 0 && !ran.err().contains("PARTIAL"), ran.err());
        return Json.parse(cluster.withoutHomes(ran.out()));
    }

    private ObjectNode imported(String addresses, String properties) throws Exception {
        List<Object> connection = List.of(
                "--bootstrap-server", addresses, "--command-config", workspace.write("tools.properties", properties));
        String printed = run(Tool.TOPICS, connection, "--describe")
                + run(Tool.LOG_DIRS, connection, "--describe")
                + run(Tool.CLUSTER, connection, "list-endpoints", "--include-fenced-brokers")
                + run(Tool.CONFIGS, connection, "--describe", "--entity-type", "brokers", "--all")
                + run(Tool.CONFIGS, connection, "--describe", "--entity-type", "brokers", "--entity-default");
        Path saved = workspace.write("tools.txt", printed);
        return cluster(workspace.brokersim("import", saved, "--kafka", Layout.RELEASE, "--controller", "kraft"));
    }

    private static String run(Tool tool, List<Object> connection, Object... arguments) {
        List<Object> all = new ArrayList<>(List.of(arguments));
        all.addAll(connection);
        return tool.run(all.toArray());
    }
}
