package lab;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** Certificates, users and a password, made anew for each run. */
final class Security {
    /** Has the rights that docs/snapshot.md asks for, and none to change or read anything. */
    static final String READER = "reader";
    /** May only list topics. */
    static final String GUEST = "guest";

    final String password = UUID.randomUUID().toString();
    private final Workspace workspace;

    Security(Workspace workspace) throws Exception {
        this.workspace = workspace;
        certify("authority");
        certify("stranger");
        for (String name : List.of("broker", READER)) {
            certify(name, "-CA", certificate("authority"), "-CAkey", key("authority"),
                    "-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:" + Cluster.HOST);
            workspace.write(name + ".pem", Files.readString(key(name)) + Files.readString(certificate(name)));
        }
    }

    private void certify(String name, Object... more) throws Exception {
        List<String> command = new ArrayList<>(List.of(Workspace.words("openssl", "req", "-x509", "-nodes", "-days", 2,
                "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=" + name,
                "-keyout", key(name), "-out", certificate(name))));
        command.addAll(List.of(Workspace.words(more)));
        Workspace.Ran ran = workspace.run(command);
        Failure.unless(ran.status() == 0, "openssl failed; the lab needs version 3:\n" + ran.err());
    }

    private Path certificate(String name) {
        return workspace.root.resolve(name + ".crt");
    }

    private Path key(String name) {
        return workspace.root.resolve(name + ".key");
    }

    Map<String, String> brokerSettings() {
        String scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;";
        return Map.ofEntries(
                Map.entry("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"),
                Map.entry("super.users", "User:ANONYMOUS"),
                Map.entry("ssl.keystore.type", "PEM"),
                Map.entry("ssl.keystore.location", workspace.root.resolve("broker.pem").toString()),
                Map.entry("ssl.truststore.type", "PEM"),
                Map.entry("ssl.truststore.location", certificate("authority").toString()),
                Map.entry("ssl.client.auth", "required"),
                Map.entry("ssl.principal.mapping.rules", "RULE:^CN=(.*)$/$1/"),
                Map.entry("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512"),
                Map.entry("listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config", scram),
                Map.entry("listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config", scram),
                Map.entry("listener.name.sasl_ssl.plain.sasl.jaas.config",
                        "org.apache.kafka.common.security.plain.PlainLoginModule required user_%s=\"%s\";"
                                .formatted(READER, password)));
    }

    void addUsers(Admin admin) throws Exception {
        for (ScramMechanism mechanism : List.of(ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512)) {
            for (String user : List.of(READER, GUEST)) {
                var added = new UserScramCredentialUpsertion(user, new ScramCredentialInfo(mechanism, 4096), password);
                admin.alterUserScramCredentials(List.of(added)).all().get();
            }
        }
        admin.createAcls(List.of(
                allow(READER, AclOperation.DESCRIBE, ResourceType.CLUSTER),
                allow(READER, AclOperation.DESCRIBE_CONFIGS, ResourceType.CLUSTER),
                allow(READER, AclOperation.DESCRIBE, ResourceType.TOPIC),
                allow(READER, AclOperation.DESCRIBE_CONFIGS, ResourceType.TOPIC),
                allow(READER, AclOperation.DESCRIBE, ResourceType.GROUP),
                allow(GUEST, AclOperation.DESCRIBE, ResourceType.TOPIC))).all().get();
    }

    private static AclBinding allow(String user, AclOperation operation, ResourceType type) {
        return new AclBinding(
                new ResourcePattern(type, type == ResourceType.CLUSTER ? "kafka-cluster" : "*", PatternType.LITERAL),
                new AccessControlEntry("User:" + user, "*", operation, AclPermissionType.ALLOW));
    }

    /** Client properties for TLS with no login, which trust one certificate. */
    String trusting(String name) {
        return "security.protocol=SSL\nssl.truststore.type=PEM\nssl.truststore.location=" + certificate(name) + "\n";
    }

    String login(String mechanism, String user) {
        String module = mechanism.equals("PLAIN") ? "plain.PlainLoginModule" : "scram.ScramLoginModule";
        return trusting("authority") + """
                security.protocol=SASL_SSL
                sasl.mechanism=%s
                sasl.jaas.config=org.apache.kafka.common.security.%s required \\
                    username="%s" \\
                    password="%s";
                """.formatted(mechanism, module, user, password);
    }

    String clientCertificateFile() {
        return trusting("authority")
                + "ssl.keystore.type=PEM\nssl.keystore.location=" + workspace.root + "/reader.pem\n";
    }

    String clientCertificateInline() throws IOException {
        return """
                security.protocol=SSL
                ssl.truststore.certificates=%s
                ssl.keystore.certificate.chain=%s
                ssl.keystore.key=%s
                """.formatted(
                        continued(certificate("authority")), continued(certificate(READER)), continued(key(READER)));
    }

    private static String continued(Path pem) throws IOException {
        return Files.readString(pem).strip().replace("\n", " \\\n  ");
    }

    /** Whether `text` holds the password, or a line of the client's key. */
    boolean isLeakedIn(String text) throws IOException {
        return text.contains(password) || text.contains(Files.readAllLines(key(READER)).get(2));
    }
}
