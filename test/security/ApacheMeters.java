import com.fasterxml.jackson.databind.JsonNode;
import java.util.*;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.metrics.MetricConfig;
import org.apache.kafka.common.metrics.stats.Rate;

/** Feeds Kafka's Rate, and gives the throttle time that a broker would work out from it after each step. */
public class ApacheMeters {
  public static void main(String[] args) throws Exception {
    Calls.serve((method, params) -> {
      MetricConfig config = new MetricConfig()
          .samples(params.get("count").asInt())
          .timeWindow(params.get("sizeMs").asLong(), TimeUnit.MILLISECONDS);
      double bound = params.get("bound").asDouble();
      Rate rate = new Rate();
      List<Long> throttles = new ArrayList<>();
      for (JsonNode step : params.get("steps")) {
        long nowMs = step.get("nowMs").asLong();
        rate.record(config, step.get("amount").asDouble(), nowMs);
        throttles.add(Math.max(0, Math.round((rate.measure(config, nowMs) - bound) / bound * rate.windowSize(config, nowMs))));
      }
      return throttles;
    });
  }
}
