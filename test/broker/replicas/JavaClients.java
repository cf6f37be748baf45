import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Apache's producer and consumer on partition 0 of a topic. Record n has the value "n" and some padding. */
public final class JavaClients {
  private static final String PADDING = " ".repeat(200);

  private final String bootstrap;
  private volatile boolean stopped;

  public static void main(String[] args) throws Exception {
    Calls.serve(new JavaClients(args[0])::handle);
  }

  private JavaClients(String bootstrap) {
    this.bootstrap = bootstrap;
  }

  private Object handle(String method, JsonNode params) throws Exception {
    return switch (method) {
      case "produce" -> produce(params);
      case "stop" -> stopped = true;
      case "consume" -> consume(params.get("topic").asText());
      default -> throw new IllegalArgumentException("No method " + method);
    };
  }

  /** Sends `count` records, or else a steady stream until "stop". Returns how many, once all are acknowledged. */
  private int produce(JsonNode params) throws Exception {
    Map<String, Object> config = Calls.object("bootstrap.servers", bootstrap, "acks", "all", "enable.idempotence", true,
        "compression.type", params.get("codec").asText());
    List<Future<RecordMetadata>> sends = new ArrayList<>();
    try (Producer<String, String> producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
      while (params.has("count") ? sends.size() < params.get("count").asInt() : !stopped) {
        sends.add(producer.send(new ProducerRecord<>(params.get("topic").asText(), 0, null, sends.size() + PADDING)));
        if (!params.has("count")) Thread.sleep(5);
      }
      for (Future<RecordMetadata> send : sends) send.get();
    }
    return sends.size();
  }

  private List<String> consume(String topic) {
    TopicPartition partition = new TopicPartition(topic, 0);
    Map<String, Object> config = Calls.object("bootstrap.servers", bootstrap, "auto.offset.reset", "earliest",
        "isolation.level", "read_committed", "fetch.max.wait.ms", 50);
    List<String> values = new ArrayList<>();
    try (Consumer<String, String> consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      consumer.assign(List.of(partition));
      long end = consumer.endOffsets(List.of(partition)).get(partition);
      while (consumer.position(partition) < end) {
        for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(100))) values.add(record.value().trim());
      }
    }
    return values;
  }
}
