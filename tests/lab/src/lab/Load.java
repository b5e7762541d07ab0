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
    private static final int BATCH_BYTES = 32_000;
    /** The headers of a batch and of its one record. */
    private static final int OVERHEAD_BYTES = 72;
    private static final int WARM_UP_SECONDS = 5;
    private static final long TICK_MILLIS = 250;

    private record Stream(KafkaProducer<byte[], byte[]> producer, TopicPartition name, long size, double rate) {}

    private final Cluster cluster;
    private final List<KafkaProducer<byte[], byte[]>> producers = new ArrayList<>();
    private final List<Stream> streams = new ArrayList<>();
    private final byte[] noise = new byte[BATCH_BYTES];
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    private final AtomicReference<Exception> firstError = new AtomicReference<>();
    private Future<?> ticks;

    Load(Cluster cluster) {
        this.cluster = cluster;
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
        for (long done = 0; done < largest; done += BATCH_BYTES) {
            for (Stream stream : streams) {
                send(filler, stream.name(), Math.min(BATCH_BYTES, stream.size() - done));
            }
        }
        filler.close();
        checkNothingLost();
        Workspace.await("the followers to catch up", () -> new Disks(cluster).areReplicasAlike() && cluster.isInSync());
    }

    /** Returns when the load is steady. A late tick is made up for at once, so the mean rate holds. */
    void begin() throws Exception {
        Runnable tick = () -> streams.forEach(stream ->
                send(stream.producer(), stream.name(), Math.round(stream.rate() * TICK_MILLIS / 1000)));
        ticks = timer.scheduleAtFixedRate(tick, 0, TICK_MILLIS, TimeUnit.MILLISECONDS);
        // What piles up while the producers connect would pass for a higher rate.
        for (int second = 0; second < WARM_UP_SECONDS; second++) {
            timer.submit(() -> producers.forEach(KafkaProducer::flush)).get();
            Thread.sleep(1000);
        }
    }

    private void send(KafkaProducer<byte[], byte[]> producer, TopicPartition name, long bytes) {
        long batches = (bytes + BATCH_BYTES - 1) / BATCH_BYTES;
        for (long batch = 0; batch < batches; batch++) {
            byte[] value = Arrays.copyOf(noise, (int) Math.max(0, bytes / batches - OVERHEAD_BYTES));
            var record = new ProducerRecord<byte[], byte[]>(name.topic(), name.partition(), null, value);
            producer.send(record, (written, error) -> firstError.compareAndSet(null, error));
        }
    }

    void checkNothingLost() {
        Failure.unless(ticks == null || !ticks.isDone(), "the load stopped early");
        Failure.unless(firstError.get() == null, "a write failed, so the load was not as stated: " + firstError.get());
    }

    @Override
    public void close() {
        timer.shutdownNow();
        producers.forEach(producer -> producer.close(Duration.ZERO));
    }
}
