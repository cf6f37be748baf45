import java.time.Duration;
import java.util.*;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/**
 * Arguments: BOOTSTRAP ROUND TOPIC:PARTITION... Writes one record to each partition with acks=all, and fails unless each
 * then holds exactly the records of rounds 0 to ROUND.
 */
public final class SpotChecks {
  public static void main(String[] args) throws Exception {
    int round = Integer.parseInt(args[1]);
    List<TopicPartition> partitions = new ArrayList<>();
    for (String name : Arrays.copyOfRange(args, 2, args.length)) {
      partitions.add(new TopicPartition(name.split(":")[0], Integer.parseInt(name.split(":")[1])));
    }
    write(args[0], partitions, round);
    read(args[0], partitions, round);
  }

  private static void write(String bootstrap, List<TopicPartition> partitions, int round) throws Exception {
    Map<String, Object> config = Map.of("bootstrap.servers", bootstrap, "acks", "all");
    try (Producer<String, String> producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
      List<Future<RecordMetadata>> sent = new ArrayList<>();
      for (TopicPartition one : partitions) {
        sent.add(producer.send(new ProducerRecord<>(one.topic(), one.partition(), null, one + "/" + round)));
      }
      for (Future<RecordMetadata> acknowledgement : sent) acknowledgement.get();
    }
  }

  private static void read(String bootstrap, List<TopicPartition> partitions, int round) {
    Map<String, Object> config = Map.of("bootstrap.servers", bootstrap, "auto.offset.reset", "earliest");
    try (Consumer<String, String> consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      consumer.assign(partitions);
      for (int missing = partitions.size() * (round + 1); missing > 0; ) {
        for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofSeconds(1))) {
          String expected = record.topic() + "-" + record.partition() + "/" + record.offset();
          if (!record.value().equals(expected)) throw new IllegalStateException(record.value() + " is not " + expected);
          missing--;
        }
      }
    }
  }
}
