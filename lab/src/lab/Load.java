package lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Fills each partition to its size, then writes to it at its rate. Both count bytes on disk. */
final class Load implements AutoCloseable {
    private static final int USUAL_BATCH_BYTES = 32_000;
    /** The headers of a batch and of its one record. */
    private static final int OVERHEAD_BYTES = 72;
    private static final int WARM_UP_SECONDS = 5;
    /** The longest period in which a partition is written to once. */
    private static final long TICK_MICROS = 250_000;

    private record Stream(KafkaProducer<byte[], byte[]> producer, TopicPartition name, long size, double rate) {}

    private final Cluster cluster;
    private final List<KafkaProducer<byte[], byte[]>> producers = new ArrayList<>();
    private final List<Stream> streams = new ArrayList<>();
    private final int batchBytes;
    private final byte[] noise;
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    private final AtomicReference<Throwable> firstError = new AtomicReference<>();
    private final List<Future<?>> writes = new ArrayList<>();

    Load(Cluster cluster) {
        this.cluster = cluster;
        batchBytes = cluster.layout.producerSettings().path("batch.size").asInt(USUAL_BATCH_BYTES);
        noise = new byte[batchBytes];
        new Random(1).nextBytes(noise);
        for (JsonNode topic : cluster.layout.topics()) {
            var producer = producer(topic.get("acks").asText());
            for (JsonNode entry : topic.get("partitions")) {
                var name = new TopicPartition(topic.get("name").asText(), entry.get("partition").asInt());
                streams.add(new Stream(producer, name, entry.get("size").asLong(), entry.get("write_rate").asDouble()));
            }
        }
    }

    /** With no room for a second record, each is a batch of its own and its size is known. */
    private KafkaProducer<byte[], byte[]> producer(String acks) {
        Map<String, Object> settings = Map.of("bootstrap.servers", cluster.address(), "acks", acks, "batch.size", 0,
                "linger.ms", 0, "buffer.memory", 16 << 20, "delivery.timeout.ms", Integer.MAX_VALUE);
        var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
        producers.add(producer);
        return producer;
    }

    /** It waits for the followers only at the end, which lets them fetch in bulk. */
    void fill() throws Exception {
        var filler = producer("1");
        long largest = streams.stream().mapToLong(Stream::size).max().orElse(0);
        for (long done = 0; done < largest; done += batchBytes) {
            for (Stream stream : streams) {
                send(filler, stream.name(), Math.min(batchBytes, stream.size() - done));
            }
        }
        filler.close();
        checkNothingLost();
        Workspace.await("the followers to catch up", () -> new Disks(cluster).areReplicasAlike() && cluster.isInSync());
    }

    /**
     * Returns when the load is steady. A late write is made up for at once, so the mean rate holds. Each write comes
     * at a random moment of its period: it wakes its fetchers, so a fixed rhythm would favour some under a throttle.
     */
    void begin() throws Exception {
        Random moments = new Random(1);
        for (Stream stream : streams) {
            double bytes = stream.rate() * TICK_MICROS / 1e6;
            long batches = (long) Math.ceil(bytes / batchBytes);
            if (batches > 0) {
                long period = TICK_MICROS / batches;
                Runnable write = () -> sendOnTimer(stream, Math.round(bytes / batches));
                Runnable plan = () -> timer.schedule(write, moments.nextLong(period), TimeUnit.MICROSECONDS);
                writes.add(timer.scheduleAtFixedRate(plan, 0, period, TimeUnit.MICROSECONDS));
            }
        }
        // What piles up while the producers connect would pass for a higher rate.
        for (int second = 0; second < WARM_UP_SECONDS; second++) {
            timer.submit(() -> producers.forEach(KafkaProducer::flush)).get();
            Thread.sleep(1000);
        }
    }

    /** The timer would swallow what a single write throws. */
    private void sendOnTimer(Stream stream, long bytes) {
        try {
            send(stream.producer(), stream.name(), bytes);
        } catch (Throwable error) {
            firstError.compareAndSet(null, error);
        }
    }

    private void send(KafkaProducer<byte[], byte[]> producer, TopicPartition name, long bytes) {
        if (bytes > 0) {
            byte[] value = Arrays.copyOf(noise, (int) Math.max(0, bytes - OVERHEAD_BYTES));
            var record = new ProducerRecord<byte[], byte[]>(name.topic(), name.partition(), null, value);
            producer.send(record, (written, error) -> firstError.compareAndSet(null, error));
        }
    }

    void checkNothingLost() {
        Failure.unless(writes.stream().noneMatch(Future::isDone), "the load stopped early");
        Failure.unless(firstError.get() == null, "a write failed, so the load was not as stated: " + firstError.get());
    }

    @Override
    public void close() {
        timer.shutdownNow();
        producers.forEach(producer -> producer.close(Duration.ZERO));
    }
}
