import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import dev.tenon.djl.Distributed;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;

/** One of the two ranks that two_ranks.sh starts. Each trains on batches of its own. */
public final class RankWorker {
  private RankWorker() {}

  /** Takes the job. */
  public static void main(String[] args) throws IOException {
    int rank = Distributed.join().rank();
    if (Distributed.join().size() != 2) {
      throw new IllegalStateException("this is " + Distributed.join() + ", not one of two");
    }
    Engine engine = Engine.getInstance();
    Job job = Job.parse(args[0]);
    engine.setRandomSeed(1 + rank);
    String pipe = System.getenv("BENCH_STEPS_PIPE");
    try (Model model = engine.newModel("bench", Device.cpu())) {
      model.setBlock(Networks.create(job.network));
      Turns.Step step = new Training(model, job);
      if (rank == 0) {
        try (OutputStream calls = new FileOutputStream(pipe)) {
          long weights = DjlWorker.countWeights(model.getBlock());
          Turns.serve(engine.getVersion(), weights, () -> lead(calls, step), job.repeats);
        }
      } else {
        try (InputStream calls = new FileInputStream(pipe)) {
          while (calls.read() >= 0) {
            step.take();
          }
        }
      }
    }
  }

  private static float lead(OutputStream calls, Turns.Step step) {
    try {
      calls.write(0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return step.take();
  }
}
