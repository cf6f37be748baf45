import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.IntegerDeserializer;
import org.apache.kafka.common.serialization.IntegerSerializer;

/**
 * Numbered records through Apache's producer and a group consumer, driven by traffic.ts. Record n goes to partition
 * n modulo the partition count. This program only observes; verdict.ts judges.
 */
public final class TrafficCalls {
  /** The producer stops here, which bounds the memory that observations take. */
  private static final int MAX_RECORDS = 1_000_000;
  private static final Duration POLL = Duration.ofMillis(100);
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private record Outcome(int number, long sentWallMs, long stallMs, Exception error) {}

  private final List<CompletableFuture<Outcome>> sends = new ArrayList<>();
  private final List<Integer> consumed = Collections.synchronizedList(new ArrayList<>());
  private final Set<Integer> consumedOnce = ConcurrentHashMap.newKeySet();
  private final Queue<String> consumerErrors = new ArrayBlockingQueue<>(100);
  private volatile boolean producing = true;
  private Thread producerThread;
  private Copier copier;
  private JsonNode clientProperties;
  private String topic;
  private String copyTopic;
  private int partitions;

  public static void main(String[] args) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, thrown) -> {
      thrown.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    Calls.serve(new TrafficCalls()::handle);
  }

  private Object handle(String method, JsonNode params) throws Exception {
    return switch (method) {
      case "start" -> start(params);
      case "mark" -> sentCount();
      case "since" -> since(params.get("mark").asInt());
      case "finish" -> finish();
      default -> throw new IllegalArgumentException("No method " + method);
    };
  }

  /** Returns once records flow from end to end. */
  private Object start(JsonNode params) throws Exception {
    clientProperties = params.get("client");
    topic = params.get("topic").asText();
    copyTopic = params.path("copyTopic").textValue();
    partitions = params.get("partitions").asInt();
    long intervalNanos = TimeUnit.SECONDS.toNanos(1) / params.get("recordsPerSecond").asInt();
    producerThread = new Thread(() -> produce(intervalNanos), "producer");
    producerThread.start();
    new Thread(this::consume, "consumer").start();
    if (copyTopic != null) startCopier();
    if (!await(() -> consumedOnce.size() >= partitions)) throw new TimeoutException("The consumer got no records");
    if (copier != null && !await(copier::hasCommitted)) throw new TimeoutException("No transaction committed");
    return null;
  }

  private void startCopier() {
    Consumer<Integer, Integer> consumer = newConsumer("group.id", topic + "-copiers", "enable.auto.commit", false);
    consumer.subscribe(List.of(topic));
    copier = new Copier(consumer, () -> newProducer("transactional.id", topic + "-copier"), copyTopic);
    copier.start();
  }

  private void produce(long intervalNanos) {
    try (Producer<Integer, Integer> producer = newProducer()) {
      // The first record to each partition waits for connections and a producer id, so it never counts as a stall.
      for (int number = 0; producing && number < MAX_RECORDS; number++) {
        CompletableFuture<Outcome> outcome = send(producer, number);
        if (number < partitions) outcome.join();
        LockSupport.parkNanos(intervalNanos);
      }
    }
  }

  private CompletableFuture<Outcome> send(Producer<Integer, Integer> producer, int number) {
    CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    synchronized (sends) {
      sends.add(outcome);
    }
    long startNanos = System.nanoTime();
    long sentWallMs = System.currentTimeMillis();
    Callback settle = (written, error) -> outcome.complete(
        new Outcome(number, sentWallMs, TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos), error));
    try {
      producer.send(new ProducerRecord<>(topic, number % partitions, null, number), settle);
    } catch (RuntimeException error) {
      settle.onCompletion(null, error);
    }
    return outcome;
  }

  private void consume() {
    Consumer<Integer, Integer> consumer = newConsumer("group.id", topic + "-readers");
    consumer.subscribe(List.of(topic));
    while (true) {
      try {
        for (ConsumerRecord<Integer, Integer> record : consumer.poll(POLL)) {
          consumed.add(record.value());
          consumedOnce.add(record.value());
        }
      } catch (KafkaException error) {
        if (consumerErrors.offer(error.toString())) error.printStackTrace();
        LockSupport.parkNanos(POLL.toNanos());
      }
    }
  }

  private Producer<Integer, Integer> newProducer(Object... keysAndValues) {
    Map<String, Object> config = configWith(keysAndValues);
    config.putAll(Map.of("acks", "all", "enable.idempotence", true));
    return new KafkaProducer<>(config, new IntegerSerializer(), new IntegerSerializer());
  }

  private Consumer<Integer, Integer> newConsumer(Object... keysAndValues) {
    Map<String, Object> config = configWith(keysAndValues);
    config.put("auto.offset.reset", "earliest");
    return new KafkaConsumer<>(config, new IntegerDeserializer(), new IntegerDeserializer());
  }

  private Map<String, Object> configWith(Object... keysAndValues) {
    Map<String, Object> config = Calls.object(keysAndValues);
    clientProperties.fields().forEachRemaining(field -> config.put(field.getKey(), field.getValue().asText()));
    return config;
  }

  private int sentCount() {
    synchronized (sends) {
      return sends.size();
    }
  }

  /** Waits for the outcome of every record sent so far, which the producer's delivery timeout bounds. */
  private List<Outcome> outcomesFrom(int mark) {
    List<CompletableFuture<Outcome>> window;
    synchronized (sends) {
      window = List.copyOf(sends.subList(mark, sends.size()));
    }
    return window.stream().map(CompletableFuture::join).toList();
  }

  private long longestStallMs(List<Outcome> outcomes) {
    return outcomes.stream().filter(one -> one.number() >= partitions).mapToLong(Outcome::stallMs).max().orElse(0);
  }

  private Object since(int mark) throws InterruptedException {
    // A window always holds a record for each partition, however short it was.
    await(() -> sentCount() >= mark + partitions || !producerThread.isAlive());
    List<Outcome> outcomes = outcomesFrom(mark);
    long failed = outcomes.stream().filter(one -> one.error() != null).count();
    return Calls.object(
        "acknowledged", outcomes.size() - failed, "failed", failed, "longestStallMs", longestStallMs(outcomes));
  }

  private Object finish() throws Exception {
    producing = false;
    producerThread.join();
    if (copier != null) copier.hurry();
    List<Outcome> outcomes = outcomesFrom(0);
    List<List<Integer>> stored = readBack(topic);
    await(() -> stored.stream().allMatch(consumedOnce::containsAll));
    List<Outcome> failed = outcomes.stream().filter(one -> one.error() != null).toList();
    List<String> errors = new ArrayList<>(consumerErrors);
    failed.forEach(one -> errors.add(one.error().toString()));
    return Calls.object(
        "acknowledged", outcomes.stream().filter(one -> one.error() == null).map(Outcome::number).toList(),
        "failed", failed.stream().map(Outcome::number).toList(),
        "sends", outcomes.stream().skip(partitions).map(one -> List.of(one.sentWallMs(), one.stallMs())).toList(),
        "stored", stored,
        "consumed", new ArrayList<>(consumed),
        "copy", copier == null ? null : finishCopy(stored.stream().mapToLong(List::size).sum()),
        "longestStallMs", longestStallMs(outcomes),
        "errors", errors.stream().distinct().limit(10).toList());
  }

  private Object finishCopy(long records) throws Exception {
    await(() -> copier.hasCopied(records));
    Map<String, Object> copy = copier.finish();
    copy.put("stored", readBack(copyTopic));
    return copy;
  }

  /** What is committed in every partition, up to its high watermark, so a transaction that hangs is a failure. */
  private List<List<Integer>> readBack(String topic) throws TimeoutException {
    List<TopicPartition> all = new ArrayList<>();
    List<List<Integer>> stored = new ArrayList<>();
    for (int partition = 0; partition < partitions; partition++) {
      all.add(new TopicPartition(topic, partition));
      stored.add(new ArrayList<>());
    }
    try (Consumer<Integer, Integer> uncommitted = newConsumer();
        Consumer<Integer, Integer> consumer = newConsumer("isolation.level", "read_committed")) {
      consumer.assign(all);
      Map<TopicPartition, Long> ends = uncommitted.endOffsets(all);
      long deadlineNanos = System.nanoTime() + PATIENCE.toNanos();
      while (all.stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
        if (System.nanoTime() - deadlineNanos > 0) throw new TimeoutException("Could not read " + topic + " to its end");
        consumer.poll(POLL).forEach(record -> stored.get(record.partition()).add(record.value()));
      }
    }
    return stored;
  }

  private static boolean await(BooleanSupplier condition) throws InterruptedException {
    long deadlineNanos = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - deadlineNanos > 0) return false;
      Thread.sleep(10);
    }
    return true;
  }
}
