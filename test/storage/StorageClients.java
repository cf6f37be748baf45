import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/** Apache's clients, for the tests that share log directories with Kafka. Every topic has one partition. */
public final class StorageClients {
  private static String bootstrap;

  public static void main(String[] args) throws Exception {
    bootstrap = args[0];
    Calls.serve((method, params) -> switch (method) {
      case "create" -> create(params);
      case "produce" -> produce(params.get("topic").asText(), params.get("config"), params.get("groups"));
      case "consume" -> consume(params.get("topics"), params.get("timestampMs").asLong());
      default -> throw new IllegalArgumentException("No method " + method);
    });
  }

  private static Map<String, String> textsOf(JsonNode object) {
    Map<String, String> texts = new HashMap<>();
    object.fields().forEachRemaining(field -> texts.put(field.getKey(), field.getValue().asText()));
    return texts;
  }

  private static Object create(JsonNode configs) throws Exception {
    List<NewTopic> topics = new ArrayList<>();
    configs.fields().forEachRemaining(
        field -> topics.add(new NewTopic(field.getKey(), 1, (short) 1).configs(textsOf(field.getValue()))));
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", bootstrap))) {
      CreateTopicsResult created = admin.createTopics(topics);
      Map<String, String> ids = new HashMap<>();
      for (NewTopic topic : topics) ids.put(topic.name(), created.topicId(topic.name()).get().toString());
      return ids;
    }
  }

  /** Each group is one batch. With an `end` it is a transaction, which commits or aborts. */
  private static Object produce(String topic, JsonNode settings, JsonNode groups) throws Exception {
    Map<String, Object> config = new HashMap<>(textsOf(settings));
    config.putAll(Map.of("bootstrap.servers", bootstrap, "linger.ms", 10_000, "batch.size", 1 << 20));
    try (Producer<String, String> producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
      if (config.containsKey("transactional.id")) producer.initTransactions();
      for (JsonNode group : groups) {
        String end = group.path("end").asText();
        if (!end.isEmpty()) producer.beginTransaction();
        List<java.util.concurrent.Future<RecordMetadata>> sent = new ArrayList<>();
        for (JsonNode record : group.get("records")) {
          ProducerRecord<String, String> next =
              new ProducerRecord<>(topic, 0, record.get("timestampMs").asLong(), record.path("key").textValue(),
                  record.path("value").textValue());
          // The old formats have neither idempotence nor headers.
          if (settings.path("enable.idempotence").asBoolean()) next.headers().add("header", null);
          sent.add(producer.send(next));
        }
        producer.flush();
        for (var future : sent) future.get();
        if (end.equals("commit")) producer.commitTransaction();
        if (end.equals("abort")) producer.abortTransaction();
      }
    }
    return null;
  }

  /** What read_committed sees of each topic, as key=value where there are keys, and the first offset at or after the time. */
  private static Object consume(JsonNode topics, long timestampMs) {
    Map<String, Object> config = Map.of("bootstrap.servers", bootstrap, "isolation.level", "read_committed");
    try (Consumer<String, String> consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      Map<TopicPartition, Long> times = new HashMap<>();
      Map<String, List<String>> values = new HashMap<>();
      for (JsonNode topic : topics) {
        times.put(new TopicPartition(topic.asText(), 0), timestampMs);
        values.put(topic.asText(), new ArrayList<>());
      }
      consumer.assign(times.keySet());
      consumer.seekToBeginning(times.keySet());
      Map<TopicPartition, Long> ends = consumer.endOffsets(times.keySet());
      while (ends.keySet().stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          values.get(record.topic()).add(record.key() == null ? record.value() : record.key() + "=" + record.value());
        }
      }
      Map<String, Long> offsets = new HashMap<>();
      consumer.offsetsForTimes(times).forEach((at, found) -> offsets.put(at.topic(), found == null ? -1 : found.offset()));
      return Calls.object("values", values, "offsets", offsets);
    }
  }
}
