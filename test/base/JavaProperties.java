import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.util.Properties;

/** Java's own reading and writing of .properties bytes, as the judge for properties.test.ts. */
public final class JavaProperties {
  public static void main(String[] args) throws Exception {
    Calls.serve((method, params) -> {
      Properties properties = new Properties();
      if (method.equals("load")) {
        properties.load(new ByteArrayInputStream(params.get("bytes").binaryValue()));
        // Kafka trims a value as it parses it.
        properties.replaceAll((key, value) -> ((String) value).trim());
        return properties;
      }
      params.fields().forEachRemaining(entry -> properties.put(entry.getKey(), entry.getValue().asText()));
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      properties.store(bytes, null);
      return bytes.toByteArray();
    });
  }
}
