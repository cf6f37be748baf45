import com.fasterxml.jackson.databind.JsonNode;
import java.io.*;
import java.util.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Apache's clients and load tools, in one JVM, so that they too are warm when a figure is taken. */
public final class Clients {
  public static void main(String[] args) throws Exception {
    Calls.serve((method, params) -> method.equals("tool") ? runTool(params) : transact(params));
  }

  /** One at a time. Returns what the tool printed. */
  private static String runTool(JsonNode params) throws Exception {
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    System.setOut(new PrintStream(printed, true));
    Class.forName("org.apache.kafka.tools." + params.get("name").asText())
        .getMethod("main", String[].class)
        .invoke(null, (Object) Calls.JSON.convertValue(params.get("args"), String[].class));
    return printed.toString();
  }

  /** Runs transactions of one record to each partition, and returns how long each commit and each whole one took. */
  private static Object transact(JsonNode params) throws Exception {
    Map<String, Object> config =
        Map.of("bootstrap.servers", params.get("bootstrap").asText(), "transactional.id", params.get("id").asText());
    List<Double> commitsMs = new ArrayList<>();
    List<Double> wholesMs = new ArrayList<>();
    try (Producer<byte[], byte[]> producer =
        new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
      producer.initTransactions();
      while (commitsMs.size() < params.get("count").asInt()) {
        long beganNanos = System.nanoTime();
        producer.beginTransaction();
        for (int partition = 0; partition < params.get("partitions").asInt(); partition++) {
          producer.send(new ProducerRecord<>(params.get("topic").asText(), partition, null, new byte[100]));
        }
        producer.flush();
        long flushedNanos = System.nanoTime();
        producer.commitTransaction();
        long endedNanos = System.nanoTime();
        commitsMs.add((endedNanos - flushedNanos) / 1e6);
        wholesMs.add((endedNanos - beganNanos) / 1e6);
        Thread.sleep(params.get("pauseMs").asLong());
      }
    }
    return Calls.object("commitsMs", commitsMs, "wholesMs", wholesMs);
  }
}
