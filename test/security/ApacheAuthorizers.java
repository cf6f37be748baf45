import com.fasterxml.jackson.databind.JsonNode;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.util.*;
import kafka.security.authorizer.AclAuthorizer;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.network.ClientInformation;
import org.apache.kafka.common.network.ListenerName;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.requests.RequestContext;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.security.auth.SecurityProtocol;
import org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder;
import org.apache.kafka.common.utils.SecurityUtils;
import org.apache.kafka.metadata.authorizer.StandardAcl;
import org.apache.kafka.metadata.authorizer.StandardAuthorizer;
import org.apache.kafka.security.authorizer.AclEntry;
import org.apache.kafka.server.authorizer.*;
import scala.jdk.javaapi.CollectionConverters;

/** Asks Kafka 3.9's two authorizers what they make of a set of ACLs. */
public class ApacheAuthorizers {
  public static void main(String[] args) throws Exception {
    Calls.serve((method, params) -> {
      if (method.equals("forward")) return forwardAgain(params.get("principal").binaryValue());
      List<AclBinding> acls = new ArrayList<>();
      for (JsonNode acl : params.get("acls")) acls.add(bindingOf(acl));
      if (method.equals("match")) return match(acls, params.get("filters"));
      boolean isStandard = params.get("className").asText().endsWith("StandardAuthorizer");
      Authorizer authorizer = isStandard ? standard(params, acls) : zooKeeperMode(params, acls);
      return method.equals("time") ? time(authorizer, params) : decide(authorizer, params.get("questions"));
    });
  }

  /** Reads an Envelope's principal as a controller does, and writes it as a broker does. */
  static Object forwardAgain(byte[] bytes) {
    var builder = new DefaultKafkaPrincipalBuilder(null, null);
    var principal = builder.deserialize(bytes);
    return Calls.object("read", principal + " " + principal.tokenAuthenticated(), "written", builder.serialize(principal));
  }

  static Authorizer standard(JsonNode params, List<AclBinding> acls) {
    StandardAuthorizer authorizer = new StandardAuthorizer();
    authorizer.configure(Map.of(
        "super.users", params.get("superUser").asText(),
        "allow.everyone.if.no.acl.found", params.get("allowsWithoutAcls").asText()));
    for (AclBinding acl : acls) authorizer.addAcl(Uuid.randomUuid(), StandardAcl.fromAclBinding(acl));
    authorizer.completeInitialLoad();
    return authorizer;
  }

  /** Configuring it would connect to ZooKeeper, so its fields and its cache are set directly. */
  static Authorizer zooKeeperMode(JsonNode params, List<AclBinding> acls) throws Exception {
    AclAuthorizer authorizer = new AclAuthorizer();
    var superUser = SecurityUtils.parseKafkaPrincipal(params.get("superUser").asText());
    set(authorizer, "superUsers", CollectionConverters.asScala(Set.of(superUser)).toSet());
    set(authorizer, "shouldAllowEveryoneIfNoAclIsFound", params.get("allowsWithoutAcls").asBoolean());
    Map<ResourcePattern, Set<AclEntry>> byPattern = new HashMap<>();
    for (AclBinding acl : acls) byPattern.computeIfAbsent(acl.pattern(), p -> new HashSet<>()).add(new AclEntry(acl.entry()));
    byPattern.forEach((pattern, entries) ->
        authorizer.updateCache(pattern, new AclAuthorizer.VersionedAcls(CollectionConverters.asScala(entries).toSet(), 0)));
    return authorizer;
  }

  static void set(Object target, String name, Object value) throws Exception {
    Field field = target.getClass().getDeclaredField(name);
    field.setAccessible(true);
    field.set(target, value);
  }

  /** A question without a name is about any resource of its type. */
  static List<Boolean> decide(Authorizer authorizer, JsonNode questions) throws Exception {
    List<Boolean> answers = new ArrayList<>();
    for (JsonNode question : questions) {
      AuthorizationResult result = question.has("name")
          ? authorizer.authorize(contextOf(question), actionOf(question)).get(0)
          : authorizer.authorizeByResourceType(contextOf(question), operationOf(question), typeOf(question, "resourceType"));
      answers.add(result == AuthorizationResult.ALLOWED);
    }
    return answers;
  }

  /** Asks the questions over and over. The first half of the time warms up. */
  static Object time(Authorizer authorizer, JsonNode params) throws Exception {
    List<RequestContext> contexts = new ArrayList<>();
    List<List<Action>> actions = new ArrayList<>();
    for (JsonNode question : params.get("questions")) {
      contexts.add(contextOf(question));
      actions.add(actionOf(question));
    }
    Object result = null;
    for (int half = 0; half < 2; half++) {
      long start = System.nanoTime(), count = 0, allowed = 0;
      do {
        for (int batch = 0; batch < 100; batch++, count++) {
          int at = (int) (count % contexts.size());
          if (authorizer.authorize(contexts.get(at), actions.get(at)).get(0) == AuthorizationResult.ALLOWED) allowed++;
        }
      } while (System.nanoTime() - start < params.get("durationMs").asLong() * 500_000);
      result = Calls.object("micros", (System.nanoTime() - start) / 1000.0 / count, "allowedShare", (double) allowed / count);
    }
    return result;
  }

  /** For each filter, the positions of the ACLs that it matches. */
  static List<List<Integer>> match(List<AclBinding> acls, JsonNode filters) {
    List<List<Integer>> all = new ArrayList<>();
    for (JsonNode given : filters) {
      AclBindingFilter filter = new AclBindingFilter(
          new ResourcePatternFilter(typeOf(given, "resourceTypeFilter"), given.get("resourceNameFilter").textValue(),
              PatternType.fromCode(code(given, "patternTypeFilter"))),
          new AccessControlEntryFilter(given.get("principalFilter").textValue(), given.get("hostFilter").textValue(),
              operationOf(given), AclPermissionType.fromCode(code(given, "permissionType"))));
      List<Integer> matched = new ArrayList<>();
      for (int at = 0; at < acls.size(); at++) if (filter.matches(acls.get(at))) matched.add(at);
      all.add(matched);
    }
    return all;
  }

  static AclBinding bindingOf(JsonNode acl) {
    return new AclBinding(
        new ResourcePattern(typeOf(acl, "resourceType"), acl.get("resourceName").asText(), PatternType.fromCode(code(acl, "patternType"))),
        new AccessControlEntry(acl.get("principal").asText(), acl.get("host").asText(), operationOf(acl),
            AclPermissionType.fromCode(code(acl, "permissionType"))));
  }

  static RequestContext contextOf(JsonNode question) throws Exception {
    return new RequestContext(new RequestHeader(ApiKeys.METADATA, (short) 0, "", 0), "",
        InetAddress.getByName(question.get("host").asText()), SecurityUtils.parseKafkaPrincipal(question.get("principal").asText()),
        new ListenerName("ANY"), SecurityProtocol.PLAINTEXT, ClientInformation.EMPTY, false);
  }

  static List<Action> actionOf(JsonNode question) {
    var resource = new ResourcePattern(typeOf(question, "resourceType"), question.get("name").asText(), PatternType.LITERAL);
    return List.of(new Action(operationOf(question), resource, 1, false, false));
  }

  static AclOperation operationOf(JsonNode node) {
    return AclOperation.fromCode(code(node, "operation"));
  }

  static ResourceType typeOf(JsonNode node, String field) {
    return ResourceType.fromCode(code(node, field));
  }

  static byte code(JsonNode node, String field) {
    return (byte) node.get(field).asInt();
  }
}
