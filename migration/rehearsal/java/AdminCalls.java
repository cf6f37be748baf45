import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.StringSerializer;

/** Apache's admin client, driven by admin.ts. Needs the jars of Kafka 3.3 or later. */
public final class AdminCalls {
  private static final int TIMEOUT_MS = 30_000;

  /** Where the cluster is, and any login. */
  private volatile JsonNode shared;
  private Admin client;

  public static void main(String[] args) throws Exception {
    Calls.serve(new AdminCalls()::handle);
  }

  private Map<String, Object> config(Object... more) {
    Map<String, Object> config = Calls.object(more);
    shared.fields().forEachRemaining(field -> config.put(field.getKey(), field.getValue().asText()));
    return config;
  }

  /** Made on first use, so that the program can start before the brokers do. */
  private synchronized Admin admin() {
    if (client == null) {
      client = newAdmin();
    }
    return client;
  }

  private Admin newAdmin() {
    return Admin.create(config("default.api.timeout.ms", TIMEOUT_MS));
  }

  private Object handle(String method, JsonNode params) throws Exception {
    String topic = params.path("topic").asText();
    return switch (method) {
      case "configure" -> {
        shared = params;
        yield null;
      }
      case "createTopic" -> admin().createTopics(List.of(newTopic(topic, params))).all().get();
      case "deleteTopic" -> admin().deleteTopics(List.of(topic)).all().get();
      case "addPartitions" ->
          admin().createPartitions(Map.of(topic, NewPartitions.increaseTo(params.get("total").asInt()))).all().get();
      case "listTopics" -> new TreeSet<>(admin().listTopics(new ListTopicsOptions().listInternal(true)).names().get());
      case "describeTopic" -> describeTopic(topic);
      case "describeCluster" -> describeCluster();
      case "describeConfigs" -> describeConfigs(resource(params));
      case "alterConfigs" -> alterConfigs(resource(params), params.get("changes"));
      case "electLeaders" -> electLeaders(params);
      case "reassign" -> reassign(new TopicPartition(topic, params.get("partition").asInt()), params.get("replicas"));
      case "describeQuorum" -> describeQuorum();
      case "describeFeature" -> describeFeature(params.get("name").asText());
      case "listGroups" ->
          admin().listConsumerGroups().all().get().stream().map(group -> group.groupId()).sorted().toList();
      case "describeLogDirs" -> describeLogDirs(params.get("broker").asInt());
      case "send" -> send(topic, params);
      default -> throw new IllegalArgumentException("No method " + method);
    };
  }

  private static NewTopic newTopic(String name, JsonNode params) {
    Map<String, String> configs = new HashMap<>();
    params.path("configs").fields().forEachRemaining(entry -> configs.put(entry.getKey(), entry.getValue().asText()));
    if (!params.has("assignment")) {
      Optional<Integer> partitions = Optional.ofNullable(params.get("partitions")).map(JsonNode::asInt);
      Optional<Short> factor = Optional.ofNullable(params.get("replicationFactor")).map(JsonNode::shortValue);
      return new NewTopic(name, partitions, factor).configs(configs);
    }
    Map<Integer, List<Integer>> assignment = new HashMap<>();
    for (JsonNode replicas : params.get("assignment")) {
      assignment.put(assignment.size(), List.of(Calls.JSON.convertValue(replicas, Integer[].class)));
    }
    return new NewTopic(name, assignment).configs(configs);
  }

  private Object describeTopic(String name) throws Exception {
    TopicDescription topic = admin().describeTopics(List.of(name)).allTopicNames().get().get(name);
    List<Object> partitions = new ArrayList<>();
    for (TopicPartitionInfo info : topic.partitions()) {
      partitions.add(Calls.object(
          "partition", info.partition(),
          "leader", idOf(info.leader()),
          "replicas", info.replicas().stream().map(Node::id).toList(),
          "isr", info.isr().stream().map(Node::id).toList()));
    }
    return Calls.object("name", name, "id", String.valueOf(topic.topicId()), "partitions", partitions);
  }

  private Object describeCluster() throws Exception {
    DescribeClusterResult cluster = admin().describeCluster();
    List<Map<String, Object>> brokers = cluster.nodes().get().stream()
        .sorted(Comparator.comparing(Node::id))
        .map(node -> Calls.object("id", node.id(), "host", node.host(), "port", node.port(), "rack", node.rack()))
        .toList();
    return Calls.object(
        "clusterId", cluster.clusterId().get(), "controller", idOf(cluster.controller().get()), "brokers", brokers);
  }

  private static int idOf(Node node) {
    return node == null ? -1 : node.id();
  }

  private static ConfigResource resource(JsonNode params) {
    if (params.has("topic")) return new ConfigResource(ConfigResource.Type.TOPIC, params.get("topic").asText());
    String broker = params.get("broker").asText();
    return new ConfigResource(ConfigResource.Type.BROKER, broker.equals("default") ? "" : broker);
  }

  private Object describeConfigs(ConfigResource resource) throws Exception {
    Map<String, Object> configs = new TreeMap<>();
    for (ConfigEntry entry : admin().describeConfigs(List.of(resource)).all().get().get(resource).entries()) {
      configs.put(entry.name(), Calls.object("value", entry.value(), "source", entry.source().name()));
    }
    return configs;
  }

  private Object alterConfigs(ConfigResource resource, JsonNode changes) throws Exception {
    List<AlterConfigOp> operations = new ArrayList<>();
    changes.fields().forEachRemaining(change -> {
      JsonNode value = change.getValue();
      String type = value.isNull() ? "delete" : value.isObject() ? value.fieldNames().next() : "set";
      ConfigEntry entry = new ConfigEntry(change.getKey(), (value.isObject() ? value.get(type) : value).textValue());
      operations.add(new AlterConfigOp(entry, AlterConfigOp.OpType.valueOf(type.toUpperCase(Locale.ROOT))));
    });
    return admin().incrementalAlterConfigs(Map.of(resource, operations)).all().get();
  }

  /** A new client each time, for the same reason as in electLeaders. */
  private Object reassign(TopicPartition partition, JsonNode replicas) throws Exception {
    Optional<NewPartitionReassignment> target = Optional.ofNullable(Calls.JSON.convertValue(replicas, Integer[].class))
        .map(ids -> new NewPartitionReassignment(List.of(ids)));
    try (Admin fresh = newAdmin()) {
      return fresh.alterPartitionReassignments(Map.of(partition, target)).all().get();
    }
  }

  /** A new client each time: a former controller refuses each partition, which makes no client look for the next. */
  private Object electLeaders(JsonNode params) throws Exception {
    Set<TopicPartition> partitions = params.has("partitions") ? new HashSet<>() : null;
    for (JsonNode one : params.path("partitions")) {
      partitions.add(new TopicPartition(one.get("topic").asText(), one.get("partition").asInt()));
    }
    ElectionType type = ElectionType.valueOf(params.get("type").asText());
    Map<String, String> outcomes = new TreeMap<>();
    try (Admin fresh = newAdmin()) {
      fresh.electLeaders(type, partitions).partitions().get().forEach((partition, error) ->
          outcomes.put(partition.toString(), error.map(thrown -> thrown.getClass().getSimpleName()).orElse(null)));
    }
    return outcomes;
  }

  private Object describeQuorum() throws Exception {
    QuorumInfo quorum = admin().describeMetadataQuorum().quorumInfo().get();
    return Calls.object(
        "leaderId", quorum.leaderId(),
        "leaderEpoch", quorum.leaderEpoch(),
        "highWatermark", quorum.highWatermark(),
        "voters", replicas(quorum.voters()),
        "observers", replicas(quorum.observers()));
  }

  private Object describeFeature(String name) throws Exception {
    var features = admin().describeFeatures().featureMetadata().get();
    return Calls.object(
        "level", features.finalizedFeatures().get(name).maxVersionLevel(),
        "latest", features.supportedFeatures().get(name).maxVersion());
  }

  private static Object replicas(List<QuorumInfo.ReplicaState> states) {
    return states.stream()
        .sorted(Comparator.comparing(QuorumInfo.ReplicaState::replicaId))
        .map(state -> Calls.object("id", state.replicaId(), "logEndOffset", state.logEndOffset()))
        .toList();
  }

  private Object describeLogDirs(int broker) throws Exception {
    Map<String, Object> dirs = new TreeMap<>();
    admin().describeLogDirs(List.of(broker)).allDescriptions().get().get(broker).forEach((path, dir) ->
        dirs.put(path, dir.replicaInfos().keySet().stream().map(TopicPartition::toString).sorted().toList()));
    return dirs;
  }

  /** A new producer each time, so that it has no cached metadata and must ask for a producer id. */
  private Object send(String topic, JsonNode params) throws ExecutionException, InterruptedException {
    Map<String, Object> config = config(
        "max.block.ms", TIMEOUT_MS,
        "request.timeout.ms", TIMEOUT_MS / 2,
        "delivery.timeout.ms", TIMEOUT_MS);
    Producer<String, String> producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
    try {
      Integer partition = params.has("partition") ? params.get("partition").asInt() : null;
      String value = params.get("value").asText();
      RecordMetadata written = producer.send(new ProducerRecord<>(topic, partition, null, value)).get();
      return Calls.object("partition", written.partition(), "offset", written.offset());
    } finally {
      producer.close(Duration.ZERO);
    }
  }
}
