package lab;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads JSON, and writes it with a partition or an event to a line. */
final class Json {
    private static final ObjectMapper MAPPER = new ObjectMapper();

    private Json() {}

    static ObjectNode parse(String text) throws IOException {
        return (ObjectNode) MAPPER.readTree(text);
    }

    static ObjectNode read(Path file) throws IOException {
        return parse(Files.readString(file));
    }

    /** An object from keys and values in turn. */
    static ObjectNode object(Object... entries) {
        ObjectNode object = MAPPER.createObjectNode();
        for (int at = 0; at < entries.length; at += 2) {
            object.set((String) entries[at], MAPPER.valueToTree(entries[at + 1]));
        }
        return object;
    }

    static List<ObjectNode> objects(JsonNode list) {
        return list.valueStream().map(ObjectNode.class::cast).toList();
    }

    static List<Integer> ids(JsonNode list) {
        return list.valueStream().map(JsonNode::asInt).toList();
    }

    static Map<String, String> texts(JsonNode object) {
        Map<String, String> texts = new TreeMap<>();
        object.forEachEntry((key, value) -> texts.put(key, value.asText()));
        return texts;
    }

    static double rounded(double seconds, int decimals) {
        double scale = Math.pow(10, decimals);
        return Math.round(seconds * scale) / scale;
    }

    static void write(Path file, JsonNode value) throws IOException {
        Files.writeString(file, layOut(value, "") + "\n");
    }

    private static String layOut(JsonNode value, String indent) {
        if (!value.isContainerNode()) {
            return value.toString();
        }
        String inner = indent + " ";
        boolean isList = value instanceof ArrayNode;
        Stream<String> items = isList
                ? value.valueStream().map(item -> layOut(item, inner))
                : value.propertyStream().map(it -> '"' + it.getKey() + "\": " + layOut(it.getValue(), inner));
        String body = holdsListOfObjects(value)
                ? items.collect(Collectors.joining(",\n" + inner, "\n" + inner, "\n" + indent))
                : items.collect(Collectors.joining(", "));
        return isList ? "[" + body + "]" : "{" + body + "}";
    }

    private static boolean holdsListOfObjects(JsonNode value) {
        return value.path(0).isObject() || value.valueStream().anyMatch(Json::holdsListOfObjects);
    }
}
