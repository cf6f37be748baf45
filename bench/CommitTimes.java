import java.util.*;
import java.util.stream.Collectors;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Runs transactions of one record to each partition, and prints how long each commit and each whole one took, in ms. */
public final class CommitTimes {
  public static void main(String[] args) throws Exception {
    String topic = args[1];
    int partitions = Integer.parseInt(args[2]);
    int count = Integer.parseInt(args[3]);
    long pauseMs = Long.parseLong(args[4]);
    Map<String, Object> config = Map.of("bootstrap.servers", args[0], "transactional.id", topic);
    List<Double> commits = new ArrayList<>();
    List<Double> wholes = new ArrayList<>();
    try (Producer<byte[], byte[]> producer =
        new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
      producer.initTransactions();
      while (commits.size() < count) {
        long beganNanos = System.nanoTime();
        producer.beginTransaction();
        for (int partition = 0; partition < partitions; partition++) {
          producer.send(new ProducerRecord<>(topic, partition, null, new byte[100]));
        }
        producer.flush();
        long flushedNanos = System.nanoTime();
        producer.commitTransaction();
        long endedNanos = System.nanoTime();
        commits.add((endedNanos - flushedNanos) / 1e6);
        wholes.add((endedNanos - beganNanos) / 1e6);
        Thread.sleep(pauseMs);
      }
    }
    for (List<Double> times : List.of(commits, wholes)) {
      System.out.println(times.stream().map(String::valueOf).collect(Collectors.joining(" ")));
    }
  }
}
