import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Map;

/** A Java worker's side of the conversation that worker.py describes. */
final class Turns {
  interface Step {
    /** Gives the loss, or 0 where there is none. */
    float take();
  }

  private Turns() {}

  static void serve(String version, long weights, Step step, int repeats) throws IOException {
    Gson json = new Gson();
    BufferedReader requests =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    System.out.println(json.toJson(Map.of("version", version, "weights", weights)));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      System.out.println(json.toJson(time(step, repeats, Double.parseDouble(line))));
    }
  }

  private static Map<String, Object> time(Step step, int repeats, double seconds) {
    long start = System.nanoTime();
    long count = 0;
    boolean finite = true;
    double elapsed;
    do {
      for (int i = 0; i < repeats; i++) {
        finite &= Float.isFinite(step.take());
      }
      count += repeats;
      elapsed = (System.nanoTime() - start) / 1e9;
    } while (elapsed < seconds);
    return Map.of("steps", count, "seconds", elapsed, "finite", finite);
  }
}
