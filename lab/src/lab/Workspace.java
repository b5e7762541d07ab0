package lab;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.utils.Utils;

/** A scratch folder and the processes that use it. Both go when the lab exits, also on Ctrl-C. */
final class Workspace {
    /** How long anything may take that is quick on an idle machine. */
    static final int PATIENCE_SECONDS = 180;

    /** What a finished command left. */
    record Ran(int status, String out, String err) {}

    final Path root;
    private final List<Process> processes = new ArrayList<>();

    Workspace() throws IOException {
        root = Files.createTempDirectory(Path.of(System.getProperty("lab.work")), "run-").toRealPath();
        Runtime.getRuntime().addShutdownHook(new Thread(this::clear));
    }

    Path write(String name, String text) throws IOException {
        return Files.writeString(root.resolve(name), text);
    }

    synchronized Process start(ProcessBuilder builder) throws IOException {
        Process process = builder.start();
        processes.add(process);
        return process;
    }

    Ran run(List<String> command) throws IOException, InterruptedException {
        File out = Files.createTempFile(root, "out", "").toFile();
        File err = Files.createTempFile(root, "err", "").toFile();
        Process process = start(new ProcessBuilder(command).redirectOutput(out).redirectError(err));
        Failure.unless(process.waitFor(PATIENCE_SECONDS, TimeUnit.SECONDS), command.get(0) + " did not end");
        return new Ran(process.exitValue(), Files.readString(out.toPath()), Files.readString(err.toPath()));
    }

    Ran tryBrokersim(Object... arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(System.getProperty("lab.brokersim")));
        command.addAll(List.of(words(arguments)));
        return run(command);
    }

    /** Runs brokersim, which must succeed. */
    Ran brokersim(Object... arguments) throws IOException, InterruptedException {
        Ran ran = tryBrokersim(arguments);
        Failure.unless(ran.status() == 0, "brokersim " + arguments[0] + " failed:\n" + ran.err());
        return ran;
    }

    static String[] words(Object... arguments) {
        return List.of(arguments).stream().map(Object::toString).toArray(String[]::new);
    }

    /** Asks until the answer is yes. An error that a Kafka client may retry counts as no. */
    static void await(String what, Callable<Boolean> condition) throws Exception {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
        while (!holds(condition)) {
            Failure.unless(System.nanoTime() - deadline < 0, "gave up waiting for " + what);
            Thread.sleep(200);
        }
    }

    static boolean holds(Callable<Boolean> condition) throws Exception {
        try {
            return condition.call();
        } catch (ExecutionException error) {
            if (error.getCause() instanceof RetriableException) {
                return false;
            }
            throw error;
        }
    }

    private synchronized void clear() {
        processes.forEach(Process::destroyForcibly);
        processes.forEach(process -> process.onExit().join());
        try {
            Utils.delete(root.toFile());
        } catch (IOException error) {
            System.err.println("cannot delete " + root + ": " + error);
        }
    }
}
