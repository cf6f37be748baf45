import java.time.Duration;
import java.util.*;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/**
 * Copies one topic to another, partition for partition, in transactions that also hold the consumer's offsets. It
 * aborts some at random, and then goes on from the offsets that the cluster has, so the copy is exact only if records
 * and offsets commit and abort together.
 */
final class Copier extends Thread {
  private static final Duration POLL = Duration.ofMillis(100);
  /** So that nearly every change to the cluster meets an open transaction. */
  private static final Duration HELD_OPEN = Duration.ofMillis(200);
  private static final int ONE_ABORT_IN = 4;
  private static final int MAX_ERRORS = 10;

  private final Consumer<Integer, Integer> consumer;
  private final Supplier<Producer<Integer, Integer>> newProducer;
  private final String target;
  private final Random random = new Random(1);
  private final Set<String> errors = new LinkedHashSet<>();
  private int aborted;
  private int interrupted;
  private volatile int committed;
  private volatile long copiedRecords;
  private volatile boolean hurrying;
  private volatile boolean stopping;

  /** The consumer has subscribed to a topic that starts at offset 0 and has no gaps. */
  Copier(Consumer<Integer, Integer> consumer, Supplier<Producer<Integer, Integer>> newProducer, String target) {
    super("copier");
    this.consumer = consumer;
    this.newProducer = newProducer;
    this.target = target;
  }

  boolean hasCommitted() {
    return committed > 0;
  }

  boolean hasCopied(long records) {
    return copiedRecords >= records;
  }

  /** From now on it neither aborts nor waits. */
  void hurry() {
    hurrying = true;
  }

  /** Stops it, and gives its counts. */
  Map<String, Object> finish() throws InterruptedException {
    stopping = true;
    join();
    return Calls.object("committed", committed, "aborted", aborted, "interrupted", interrupted, "errors", errors);
  }

  /** After any error it starts over with a new producer, which settles whatever the last one left open. */
  @Override
  public void run() {
    while (!stopping) {
      Producer<Integer, Integer> producer = newProducer.get();
      try {
        producer.initTransactions();
        rewind();
        while (!stopping) copyOnce(producer);
      } catch (KafkaException error) {
        interrupted++;
        if (errors.size() < MAX_ERRORS && errors.add(error.toString())) error.printStackTrace();
        LockSupport.parkNanos(POLL.toNanos());
      } finally {
        producer.close(Duration.ZERO);
      }
    }
  }

  private void copyOnce(Producer<Integer, Integer> producer) {
    ConsumerRecords<Integer, Integer> records = consumer.poll(POLL);
    if (records.isEmpty()) return;
    producer.beginTransaction();
    Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
    for (ConsumerRecord<Integer, Integer> record : records) {
      producer.send(new ProducerRecord<>(target, record.partition(), null, record.value()));
      offsets.put(new TopicPartition(record.topic(), record.partition()), new OffsetAndMetadata(record.offset() + 1));
    }
    producer.sendOffsetsToTransaction(offsets, consumer.groupMetadata());
    // An abort would otherwise drop the records before any broker had them.
    producer.flush();
    if (!hurrying) LockSupport.parkNanos(HELD_OPEN.toNanos());
    if (!hurrying && random.nextInt(ONE_ABORT_IN) == 0) {
      producer.abortTransaction();
      aborted++;
      rewind();
    } else {
      producer.commitTransaction();
      committed++;
      noteProgress();
    }
  }

  private void rewind() {
    Map<TopicPartition, OffsetAndMetadata> stored = consumer.committed(consumer.assignment());
    for (TopicPartition partition : consumer.assignment()) {
      consumer.seek(partition, stored.get(partition) == null ? 0 : stored.get(partition).offset());
    }
    noteProgress();
  }

  private void noteProgress() {
    copiedRecords = consumer.assignment().stream().mapToLong(consumer::position).sum();
  }
}
