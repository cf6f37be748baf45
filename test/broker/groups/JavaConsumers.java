import com.fasterxml.jackson.databind.JsonNode;
import java.io.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.serialization.*;
import org.apache.kafka.tools.consumer.group.ConsumerGroupCommand;

/** Any number of Apache's consumers, and its kafka-consumer-groups, in one JVM. See java-consumers.ts. */
public final class JavaConsumers {
  private static final Map<String, Member> MEMBERS = new ConcurrentHashMap<>();
  private static String bootstrap;

  public static void main(String[] args) throws Exception {
    bootstrap = args[0];
    Calls.serve((method, params) -> switch (method) {
      case "start" -> start(params);
      case "state" -> MEMBERS.get(params.get("name").asText()).state();
      case "stop" -> MEMBERS.get(params.get("name").asText()).close();
      case "produce" -> produce(params);
      case "tool" -> tool(Calls.JSON.convertValue(params.get("args"), String[].class));
      default -> throw new IllegalArgumentException("No method " + method);
    });
  }

  private static Map<String, Object> configOf(JsonNode params) {
    Map<String, Object> config = Calls.object("bootstrap.servers", bootstrap);
    params.path("config").fields().forEachRemaining(entry -> config.put(entry.getKey(), entry.getValue().asText()));
    return config;
  }

  private static Object start(JsonNode params) {
    Member member = new Member(configOf(params), params.get("topic").asText());
    MEMBERS.put(params.get("name").asText(), member);
    member.start();
    return null;
  }

  /** Value N goes to partition N, counting round. */
  private static Object produce(JsonNode params) throws Exception {
    Map<String, Object> config = configOf(params);
    try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
      if (config.containsKey("transactional.id")) producer.initTransactions();
      String topic = params.get("topic").asText();
      int partitions = producer.partitionsFor(topic).size();
      List<Future<?>> sent = new ArrayList<>();
      for (JsonNode value : params.get("values")) {
        sent.add(producer.send(new ProducerRecord<>(topic, sent.size() % partitions, null, value.asText())));
      }
      for (Future<?> future : sent) future.get();
    }
    return null;
  }

  private static synchronized String tool(String[] args) {
    PrintStream usual = System.out;
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    System.setOut(new PrintStream(output, true));
    try {
      List<String> all = new ArrayList<>(List.of("--bootstrap-server", bootstrap, "--timeout", "30000"));
      all.addAll(List.of(args));
      ConsumerGroupCommand.main(all.toArray(String[]::new));
    } finally {
      System.setOut(usual);
    }
    return output.toString();
  }

  /** Commits after every poll that brought records. */
  private static final class Member extends Thread implements ConsumerRebalanceListener {
    private final KafkaConsumer<String, String> consumer;
    private final Set<Integer> assigned = new ConcurrentSkipListSet<>();
    private final List<Integer> revoked = new CopyOnWriteArrayList<>();
    private final List<String> values = new CopyOnWriteArrayList<>();
    private volatile int generation = -1;
    private volatile String failure;
    private volatile boolean closing;

    Member(Map<String, Object> config, String topic) {
      consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
      consumer.subscribe(List.of(topic), this);
    }

    @Override
    public void run() {
      try (consumer) {
        List<String> uncommitted = new ArrayList<>();
        while (!closing) {
          consumer.poll(Duration.ofMillis(100)).forEach(record -> uncommitted.add(record.value()));
          if (uncommitted.isEmpty() || !tryCommit()) continue;
          values.addAll(uncommitted);
          uncommitted.clear();
        }
      } catch (RuntimeException thrown) {
        failure = thrown.getClass().getSimpleName();
      }
    }

    private boolean tryCommit() {
      try {
        consumer.commitSync();
        return true;
      } catch (RebalanceInProgressException again) {
        return false;
      }
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
      generation = consumer.groupMetadata().generationId();
      for (TopicPartition each : partitions) assigned.add(each.partition());
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
      for (TopicPartition each : partitions) {
        revoked.add(each.partition());
        assigned.remove(each.partition());
      }
    }

    Object state() {
      return Calls.object(
          "assigned", assigned, "revoked", revoked, "values", values, "generation", generation, "failure", failure);
    }

    Object close() throws InterruptedException {
      closing = true;
      join();
      return null;
    }
  }
}
