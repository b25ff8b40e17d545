import com.google.gson.Gson;
import java.util.Set;

/** What the driver asks for. cases.py explains the fields. */
final class Job {
  String task;
  long[][] shapes;
  String network;
  String optimizer;
  int axis;
  Set<Integer> transposed;
  int repeats;
  float rate;
  float momentum;
  int batches;

  static Job parse(String json) {
    return new Gson().fromJson(json, Job.class);
  }
}
