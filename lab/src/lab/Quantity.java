package lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The times and rates in a scenario's steps. brokersim itself reads those of the cluster. */
final class Quantity {
    private static final Pattern TERM = Pattern.compile("\\s*([\\d.]+)\\s*([A-Za-z/]*)");
    private static final Map<String, Double> TIMES = Map.of("", 1.0, "ms", 1e-3, "s", 1.0, "m", 60.0, "h", 3600.0);
    private static final Map<String, Double> RATES =
            Map.of("", 1.0, "B/s", 1.0, "kB/s", 1e3, "MB/s", 1e6, "KiB/s", 1024.0, "MiB/s", 1048576.0);

    private Quantity() {}

    /** Zero if it is left out. */
    static double seconds(JsonNode value) {
        return value.isMissingNode() ? 0 : parse(value, TIMES);
    }

    static long bytesPerSecond(JsonNode value) {
        return Math.round(parse(value, RATES));
    }

    private static double parse(JsonNode value, Map<String, Double> units) {
        if (value.isNumber()) {
            return value.asDouble();
        }
        String refusal = "the lab cannot read " + value + "; write a bare number, or use one of " + units.keySet();
        String text = value.asText().strip();
        Matcher term = TERM.matcher(text);
        double sum = 0;
        do {
            Failure.unless(term.lookingAt() && units.containsKey(term.group(2)), refusal);
            sum += Double.parseDouble(term.group(1)) * units.get(term.group(2));
        } while (term.region(term.end(), text.length()).regionStart() < text.length());
        return sum;
    }
}
