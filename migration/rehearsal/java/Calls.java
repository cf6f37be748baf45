import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Answers lines of {id, method, params} on stdin with lines of {id, result} or {id, exception, message}. */
final class Calls {
  interface Handler {
    Object handle(String method, JsonNode params) throws Exception;
  }

  static final ObjectMapper JSON = new ObjectMapper();
  private static final int MAX_CONCURRENT_CALLS = 16;

  /** Runs until stdin closes, so the program cannot outlive its caller. */
  static void serve(Handler handler) throws IOException {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    ExecutorService threads = Executors.newFixedThreadPool(MAX_CONCURRENT_CALLS);
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = lines.readLine()) != null; ) {
      JsonNode call = JSON.readTree(line);
      threads.execute(() -> replies.println(answer(handler, call)));
    }
    Runtime.getRuntime().halt(0);
  }

  private static JsonNode answer(Handler handler, JsonNode call) {
    try {
      Object result = handler.handle(call.get("method").asText(), call.get("params"));
      return JSON.valueToTree(object("id", call.get("id"), "result", result));
    } catch (Throwable thrown) {
      Throwable cause = thrown;
      while (cause instanceof ExecutionException || cause instanceof InvocationTargetException) cause = cause.getCause();
      return JSON.valueToTree(
          object("id", call.get("id"), "exception", cause.getClass().getSimpleName(), "message", cause.getMessage()));
    }
  }

  /** Like Map.of, but ordered, and values may be null. */
  static Map<String, Object> object(Object... keysAndValues) {
    Map<String, Object> map = new LinkedHashMap<>();
    for (int i = 0; i < keysAndValues.length; i += 2) map.put((String) keysAndValues[i], keysAndValues[i + 1]);
    return map;
  }
}
