import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.quota.*;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.serialization.*;

/** A client that must never get its way, driven by denied-client.ts. Needs the jars of Kafka 3.3 or later. */
public final class DeniedCalls {
  private interface Attempt {
    void make() throws Exception;
  }

  private static final int TIMEOUT_MS = 3_000;
  private static final int PAUSE_MS = 50;
  private static final String FORBIDDEN_TOPIC = "made-by-an-outsider";

  private final Map<String, Attempt> attempts = new LinkedHashMap<>();
  private final Set<String> allowed = new ConcurrentSkipListSet<>();
  private final Set<String> refusedKinds = new ConcurrentSkipListSet<>();
  private final AtomicInteger refused = new AtomicInteger();
  private final AtomicInteger unanswered = new AtomicInteger();
  private final Thread thread = new Thread(this::keepTrying);
  private volatile boolean stopping;
  private JsonNode logins;

  public static void main(String[] args) throws Exception {
    Calls.serve(new DeniedCalls()::handle);
  }

  private Object handle(String method, JsonNode params) throws Exception {
    return switch (method) {
      case "prepare" -> prepare(params);
      case "start" -> start(params.get("topic").asText());
      case "finish" -> finish();
      default -> throw new IllegalArgumentException("No method " + method);
    };
  }

  /** The outsider may describe the topics, so that its reads and writes get as far as the leaders. */
  private Object prepare(JsonNode params) throws Exception {
    logins = params;
    String prefix = params.get("prefix").asText();
    List<AclBinding> acls = new ArrayList<>();
    for (ResourceType type : List.of(ResourceType.TOPIC, ResourceType.GROUP, ResourceType.TRANSACTIONAL_ID)) {
      acls.add(allow("app", AclOperation.ALL, type, prefix));
    }
    acls.add(allow("outsider", AclOperation.DESCRIBE, ResourceType.TOPIC, prefix));
    try (Admin admin = Admin.create(config("admin", "default.api.timeout.ms", 60_000))) {
      return admin.createAcls(acls).all().get();
    }
  }

  private Object start(String topic) {
    Admin admin = Admin.create(config("outsider", "default.api.timeout.ms", TIMEOUT_MS));
    Producer<String, String> producer = new KafkaProducer<>(
        config("outsider", "enable.idempotence", false, "retries", 0, "max.block.ms", TIMEOUT_MS),
        new StringSerializer(), new StringSerializer());
    KafkaConsumer<String, String> consumer =
        new KafkaConsumer<>(config("outsider"), new StringDeserializer(), new StringDeserializer());
    TopicPartition partition = new TopicPartition(topic, 0);
    consumer.assign(List.of(partition));
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    AlterConfigOp retention = new AlterConfigOp(new ConfigEntry("retention.ms", "999999999"), AlterConfigOp.OpType.SET);
    ClientQuotaAlteration quota = new ClientQuotaAlteration(
        new ClientQuotaEntity(Map.of(ClientQuotaEntity.USER, "outsider")),
        List.of(new ClientQuotaAlteration.Op("producer_byte_rate", 1e9)));
    ScramCredentialInfo scram = new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 4096);

    attempts.put("write", () -> producer.send(new ProducerRecord<>(topic, "denied")).get(TIMEOUT_MS, TimeUnit.MILLISECONDS));
    attempts.put("read", () -> {
      consumer.seek(partition, 0);
      if (consumer.poll(Duration.ofMillis(TIMEOUT_MS)).isEmpty()) throw new TimeoutException();
    });
    attempts.put("create a topic", () ->
        admin.createTopics(List.of(new NewTopic(FORBIDDEN_TOPIC, 1, (short) 1))).all().get());
    attempts.put("delete a topic", () -> admin.deleteTopics(List.of(topic)).all().get());
    attempts.put("describe configs", () -> admin.describeConfigs(List.of(resource)).all().get());
    attempts.put("alter configs", () -> admin.incrementalAlterConfigs(Map.of(resource, List.of(retention))).all().get());
    attempts.put("describe ACLs", () -> admin.describeAcls(AclBindingFilter.ANY).values().get());
    attempts.put("create an ACL", () ->
        admin.createAcls(List.of(allow("outsider", AclOperation.ALL, ResourceType.TOPIC, topic))).all().get());
    attempts.put("alter a quota", () -> admin.alterClientQuotas(List.of(quota)).all().get());
    attempts.put("create a user", () ->
        admin.alterUserScramCredentials(List.of(new UserScramCredentialUpsertion("friend", scram, "friend"))).all().get());
    attempts.put("guess a password", () -> {
      Admin guesser = Admin.create(config("guesser", "default.api.timeout.ms", TIMEOUT_MS));
      try {
        guesser.describeCluster().clusterId().get();
      } finally {
        guesser.close(Duration.ZERO);
      }
    });
    thread.start();
    return null;
  }

  private void keepTrying() {
    while (!stopping) attempts.forEach(this::judge);
  }

  private void judge(String kind, Attempt attempt) {
    try {
      Thread.sleep(PAUSE_MS);
      attempt.make();
      allowed.add(kind);
    } catch (Exception thrown) {
      Throwable cause = thrown instanceof ExecutionException ? thrown.getCause() : thrown;
      boolean isRefusal = cause instanceof AuthorizationException
          || (cause instanceof AuthenticationException && kind.equals("guess a password"));
      (isRefusal ? refused : unanswered).incrementAndGet();
      if (isRefusal) refusedKinds.add(kind);
      else System.err.println(kind + " was not answered: " + cause);
    }
  }

  /** An attempt that was not answered may still have had its effect, so the cluster is asked too. */
  private Object finish() throws Exception {
    stopping = true;
    thread.join();
    try (Admin admin = Admin.create(config("admin", "default.api.timeout.ms", 60_000))) {
      if (admin.listTopics().names().get().contains(FORBIDDEN_TOPIC)) allowed.add("create a topic");
      if (admin.describeUserScramCredentials().users().get().contains("friend")) allowed.add("create a user");
      if (!admin.describeClientQuotas(ClientQuotaFilter.all()).entities().get().isEmpty()) allowed.add("alter a quota");
      for (AclBinding acl : admin.describeAcls(AclBindingFilter.ANY).values().get()) {
        AccessControlEntry entry = acl.entry();
        if (entry.principal().equals("User:outsider") && entry.operation() == AclOperation.ALL) allowed.add("create an ACL");
      }
    }
    List<String> untested = attempts.keySet().stream().filter(kind -> !refusedKinds.contains(kind)).toList();
    return Calls.object("refused", refused.get(), "unanswered", unanswered.get(), "allowed", allowed, "untested", untested);
  }

  private Map<String, Object> config(String login, Object... more) {
    Map<String, Object> config = Calls.object(more);
    config.put("request.timeout.ms", TIMEOUT_MS);
    logins.get(login).fields().forEachRemaining(field -> config.put(field.getKey(), field.getValue().asText()));
    return config;
  }

  private static AclBinding allow(String user, AclOperation operation, ResourceType type, String prefix) {
    return new AclBinding(
        new ResourcePattern(type, prefix, PatternType.PREFIXED),
        new AccessControlEntry("User:" + user, "*", operation, AclPermissionType.ALLOW));
  }
}
