import com.fasterxml.jackson.databind.JsonNode;
import java.nio.ByteBuffer;
import java.util.*;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.protocol.*;
import org.apache.kafka.common.record.*;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRecord;
import org.apache.kafka.coordinator.group.GroupCoordinatorRecordSerde;
import org.apache.kafka.coordinator.group.generated.*;
import org.apache.kafka.server.common.ApiMessageAndVersion;

/** Kafka 4's own reader and writer of __consumer_offsets, as the judge for records.test.ts. */
public final class ApacheGroupRecords {
  private static final GroupCoordinatorRecordSerde SERDE = new GroupCoordinatorRecordSerde();

  public static void main(String[] args) throws Exception {
    Calls.serve((method, params) -> switch (method) {
      case "write" -> write(params);
      case "read" -> read(params.get("log").binaryValue());
      case "partitionFor" -> Utils.abs(params.get("key").asText().hashCode()) % params.get("count").asInt();
      default -> throw new IllegalArgumentException("No method " + method);
    });
  }

  private static byte[] write(JsonNode batch) {
    long offset = batch.get("offset").asLong();
    long producerId = batch.path("producerId").asLong(-1);
    if (batch.has("marker")) {
      EndTransactionMarker marker = new EndTransactionMarker(ControlRecordType.valueOf(batch.get("marker").asText()), 0);
      return Utils.toArray(MemoryRecords.withEndTransactionMarker(offset, 0L, 0, producerId, (short) 0, marker).buffer());
    }
    List<SimpleRecord> records = new ArrayList<>();
    for (JsonNode json : batch.get("records")) {
      CoordinatorRecord record = recordOf(json);
      records.add(new SimpleRecord(0L, SERDE.serializeKey(record), SERDE.serializeValue(record)));
    }
    boolean transactional = producerId >= 0;
    int first = transactional ? 0 : -1;
    return Utils.toArray(MemoryRecords.withRecords(
        (byte) batch.path("magic").asInt(2), offset, Compression.of(batch.path("codec").asText("none")).build(),
        TimestampType.CREATE_TIME, producerId, (short) first, first, -1, transactional,
        records.toArray(SimpleRecord[]::new)).buffer());
  }

  private static CoordinatorRecord recordOf(JsonNode json) {
    short type = json.get("type").shortValue();
    ApiMessage key = CoordinatorRecordJsonConverters.readRecordKeyFromJson(json.get("key"), type);
    if (!json.has("value")) return CoordinatorRecord.tombstone(key);
    short version = json.get("version").shortValue();
    ApiMessage value = CoordinatorRecordJsonConverters.readRecordValueFromJson(json.get("value"), type, version);
    return CoordinatorRecord.record(key, new ApiMessageAndVersion(value, version));
  }

  private static Object read(byte[] log) {
    List<Object> all = new ArrayList<>();
    for (RecordBatch batch : MemoryRecords.readableRecords(ByteBuffer.wrap(log)).batches()) {
      batch.ensureValid();
      for (var raw : batch) {
        CoordinatorRecord record = SERDE.deserialize(raw.key(), raw.value());
        Map<String, Object> json = Calls.object(
            "type", record.key().apiKey(), "key", CoordinatorRecordJsonConverters.writeRecordKeyAsJson(record.key()));
        if (record.value() != null) {
          short version = record.value().version();
          json.put("version", version);
          json.put("value", CoordinatorRecordJsonConverters.writeRecordValueAsJson(record.value().message(), version));
        }
        all.add(json);
      }
    }
    return all;
  }
}
