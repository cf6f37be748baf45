import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.common.serialization.*;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;

/** Counts numbers by their last digit, exactly once: through a repartition topic, into a RocksDB store, and out. */
public final class StreamsCounter {
  public static void main(String[] args) throws Exception {
    String bootstrap = args[0];
    String input = args[1];
    String output = args[2];
    StreamsBuilder builder = new StreamsBuilder();
    builder.stream(input, Consumed.with(Serdes.Integer(), Serdes.Integer()))
        .groupBy((key, number) -> number % 10, Grouped.with(Serdes.Integer(), Serdes.Integer()))
        .count(Materialized.as("digits"))
        .toStream()
        .to(output, Produced.with(Serdes.Integer(), Serdes.Long()));
    KafkaStreams streams = new KafkaStreams(builder.build(), new StreamsConfig(Calls.object(
        "bootstrap.servers", bootstrap,
        "application.id", "counter",
        "processing.guarantee", "exactly_once_v2",
        "replication.factor", 3,
        "state.dir", args[3],
        // Without the cache, every step of every count is written out.
        "statestore.cache.max.bytes", 0,
        "repartition.purge.interval.ms", 1000,
        "session.timeout.ms", 10_000)));
    streams.start();

    Consumer<Integer, Long> reader = new KafkaConsumer<>(
        Calls.object("bootstrap.servers", bootstrap, "isolation.level", "read_committed", "auto.offset.reset", "earliest"),
        new IntegerDeserializer(),
        new LongDeserializer());
    reader.assign(List.of(new org.apache.kafka.common.TopicPartition(output, 0)));
    Map<Integer, List<Long>> counts = new TreeMap<>();
    Calls.serve((String method, JsonNode params) -> {
      synchronized (reader) {
        for (ConsumerRecords<Integer, Long> records; !(records = reader.poll(Duration.ofMillis(50))).isEmpty(); ) {
          records.forEach(record -> counts.computeIfAbsent(record.key(), key -> new ArrayList<>()).add(record.value()));
        }
        return Calls.object("state", streams.state().name(), "counts", counts);
      }
    });
  }
}
