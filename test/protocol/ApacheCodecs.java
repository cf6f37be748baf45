import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectWriter;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.nio.ByteBuffer;
import java.util.*;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.*;
import org.apache.kafka.common.protocol.types.*;
import org.apache.kafka.common.record.BaseRecords;

/** Apache's generated message classes, as the judge for apache-codecs.test.ts. */
public final class ApacheCodecs {
  private static final String[] PACKAGES = {"org.apache.kafka.common.message.", "org.apache.kafka.common.metadata."};
  /** JavaScript would round a 64-bit number. */
  private static final ObjectWriter NUMBERS_AS_TEXT = Calls.JSON.writer().with(JsonWriteFeature.WRITE_NUMBERS_AS_STRINGS);

  public static void main(String[] args) throws Exception {
    Calls.serve((method, params) -> switch (method) {
      case "errorCodes" -> errorCodes();
      case "describe" -> describe(params.get("name").asText());
      case "read" -> readAll(params.get("name").asText(), params.get("version").shortValue(), params.get("samples"));
      default -> throw new IllegalArgumentException("No method " + method);
    });
  }

  private static Object errorCodes() {
    Map<String, Short> codes = new HashMap<>();
    for (Errors error : Errors.values()) codes.put(error.name(), error.code());
    return codes;
  }

  private static Class<?> classOf(String name) {
    for (String prefix : PACKAGES) {
      for (String suffix : List.of("Data", "")) {
        try {
          Class<?> found = Class.forName(prefix + name + suffix);
          if (ApiMessage.class.isAssignableFrom(found)) return found;
        } catch (ClassNotFoundException absent) {
          // It may go by another of these names.
        }
      }
    }
    return null;
  }

  private static Object describe(String name) throws Exception {
    Class<?> type = classOf(name);
    if (type == null) return null;
    ApiMessage blank = (ApiMessage) type.getConstructor().newInstance();
    return Calls.object(
        "key", blank.apiKey(),
        "versions", Calls.object("min", blank.lowestSupportedVersion(), "max", blank.highestSupportedVersion()),
        "defaults", defaultsOf(type));
  }

  /** Each field's default, or for a struct or a list of structs, the defaults inside it. */
  private static Map<String, Object> defaultsOf(Class<?> struct) throws Exception {
    Object blank = struct.getConstructor().newInstance();
    Map<String, Object> defaults = new LinkedHashMap<>();
    for (java.lang.reflect.Field field : struct.getDeclaredFields()) {
      if (Modifier.isStatic(field.getModifiers()) || Modifier.isPrivate(field.getModifiers())) continue;
      field.setAccessible(true);
      Class<?> inner = structIn(field.getGenericType());
      defaults.put(field.getName(), Calls.object(
          "value", plain(field.get(blank)),
          "isRecords", field.getType() == BaseRecords.class,
          "inside", inner == null ? null : defaultsOf(inner)));
    }
    return defaults;
  }

  private static Class<?> structIn(java.lang.reflect.Type type) {
    if (type instanceof ParameterizedType list) return structIn(list.getActualTypeArguments()[0]);
    if (!(type instanceof Class<?> plain)) return null;
    if (Collection.class.isAssignableFrom(plain)) return structIn(plain.getGenericSuperclass());
    return Message.class.isAssignableFrom(plain) ? plain : null;
  }

  private static Object plain(Object value) {
    if (value instanceof Number || value instanceof Uuid) return value.toString();
    if (value instanceof ByteBuffer buffer) return new byte[buffer.remaining()];
    if (value instanceof Collection<?> items) return List.copyOf(items);
    return value instanceof Message ? Map.of() : value;
  }

  private static Object readAll(String name, short version, JsonNode samples) throws Exception {
    Class<?> type = classOf(name);
    var toJson = Class.forName(type.getName() + "JsonConverter").getMethod("write", type, short.class, boolean.class);
    List<Object> readings = new ArrayList<>();
    for (JsonNode sample : samples) {
      Message message = (Message) type.getConstructor().newInstance();
      message.read(new ByteBufferAccessor(ByteBuffer.wrap(sample.binaryValue())), version);
      String json = NUMBERS_AS_TEXT.writeValueAsString(toJson.invoke(null, message, version, false));
      ObjectSerializationCache cache = new ObjectSerializationCache();
      ByteBuffer rewritten = ByteBuffer.allocate(message.size(cache, version));
      message.write(new ByteBufferAccessor(rewritten), cache, version);
      readings.add(Calls.object("json", json, "rewritten", rewritten.array()));
    }
    Schema schema = ((Schema[]) type.getField("SCHEMAS").get(null))[version];
    Map<String, Boolean> nullable = new TreeMap<>();
    findNullable("", schema, nullable);
    return Calls.object("readings", readings, "nullable", nullable);
  }

  /** Whether each field may be null, under paths such as `.topics.topicid`. */
  private static void findNullable(String path, Type type, Map<String, Boolean> found) throws Exception {
    if (type.isArray()) findNullable(path, type.arrayElementType().get(), found);
    if (!(type instanceof Schema schema)) return;
    for (BoundField bound : schema.fields()) {
      for (Field field : bound.def.type instanceof TaggedFields tagged ? fieldsOf(tagged) : List.of(bound.def)) {
        String fieldPath = path + "." + field.name.replace("_", "");
        // The schema of a `records` field does not say.
        if (!field.type.toString().endsWith("RECORDS")) found.put(fieldPath, field.type.isNullable());
        findNullable(fieldPath, field.type, found);
      }
    }
  }

  /** 3.9 has no accessor for these. */
  @SuppressWarnings("unchecked")
  private static Collection<Field> fieldsOf(TaggedFields tagged) throws Exception {
    java.lang.reflect.Field fields = TaggedFields.class.getDeclaredField("fields");
    fields.setAccessible(true);
    return ((Map<Integer, Field>) fields.get(tagged)).values();
  }
}
