import dev.tenon.Generator;
import dev.tenon.NDArray;
import dev.tenon.Tenon;
import java.io.IOException;

/** Adds two arrays and frees the sum, through Tenon's own Java API. */
public final class AddWorker {
  private AddWorker() {}

  /** Takes the job as its one argument. */
  public static void main(String[] args) throws IOException {
    Job job = Job.parse(args[0]);
    try (Generator random = new Generator(1);
        NDArray a = random.normal(0, 1, job.shapes[0]);
        NDArray b = random.normal(0, 1, job.shapes[1])) {
      Turns.Step step =
          () -> {
            a.add(b).close();
            return 0;
          };
      Turns.serve(Tenon.version(), 0, step, job.repeats);
    }
  }
}
