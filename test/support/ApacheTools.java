import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import org.apache.kafka.common.utils.Exit;

/** Runs the main classes of Apache's tools, one at a time, in one JVM. Driven by apache-tools.ts. */
public final class ApacheTools {
  private static final class Exited extends Error {}

  private static final ByteArrayOutputStream STDOUT = new ByteArrayOutputStream();
  private static final ByteArrayOutputStream STDERR = new ByteArrayOutputStream();
  private static Integer firstExitCode;

  public static void main(String[] args) throws Exception {
    Exit.setExitProcedure((code, message) -> {
      // A tool that catches every Throwable exits a second time.
      if (firstExitCode == null) firstExitCode = code;
      throw new Exited();
    });
    Calls.serve(ApacheTools::run);
  }

  private static synchronized Object run(String className, JsonNode params) throws Exception {
    System.setOut(new PrintStream(STDOUT, true, StandardCharsets.UTF_8));
    System.setErr(new PrintStream(STDERR, true, StandardCharsets.UTF_8));
    STDOUT.reset();
    STDERR.reset();
    firstExitCode = null;
    try {
      Object args = Calls.JSON.convertValue(params.get("args"), String[].class);
      Class.forName(className).getMethod("main", String[].class).invoke(null, args);
    } catch (InvocationTargetException thrown) {
      if (!(thrown.getCause() instanceof Exited)) {
        thrown.getCause().printStackTrace();
        firstExitCode = 1;
      }
    }
    return Calls.object(
        "exitCode", firstExitCode == null ? 0 : firstExitCode,
        "stdout", STDOUT.toString(StandardCharsets.UTF_8),
        "stderr", STDERR.toString(StandardCharsets.UTF_8));
  }
}
