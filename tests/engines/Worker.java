import ai.djl.engine.Engine;
import ai.djl.ndarray.NDManager;
import java.io.IOException;
import java.io.Writer;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Timer;
import java.util.TimerTask;

/**
 * Runs the cases in a process of its own, as some of them bring an engine down. It notes each case
 * before it starts, so the next process knows which one crashed and goes on from there.
 */
public final class Worker {
  static final int FINISHED = 42;
  private static final int SEED = 1;
  private static final long CASE_MILLISECONDS = 10_000;

  private Worker() {}

  static List<Case> cases(Path sources) throws IOException {
    List<Case> cases = new ArrayList<>(MethodCases.read(sources.resolve("calls.txt")));
    cases.addAll(BlockCases.all());
    cases.addAll(TrainingCases.all());
    return cases;
  }

  /** The last line about a case is the one that counts. */
  static Map<String, String> outcomes(Path file) throws IOException {
    Map<String, String> outcomes = new HashMap<>();
    if (Files.exists(file)) {
      for (String line : Files.readAllLines(file)) {
        String[] sides = line.split("\t", 2);
        outcomes.put(sides[0], sides[1]);
      }
    }
    return outcomes;
  }

  /** Whether a case makes sense where some arrays are of an engine that cannot train. */
  static boolean suitsForeignArrays(Case each) {
    return each.name.matches("(Ex\\.|Manager\\.)?\\w+\\(.*");
  }

  /**
   * Takes the sources' folder, the file of outcomes, and the engines of receivers and arguments.
   */
  public static void main(String[] args) throws IOException {
    Path file = Path.of(args[1]);
    Engine own = Engine.getEngine(args[2]);
    Engine other = Engine.getEngine(args[3]);
    boolean isPlain = own == Engine.getInstance() && own == other;
    Map<String, String> done = outcomes(file);
    Timer watchdog = new Timer(true);
    try (Writer out =
        Files.newBufferedWriter(file, StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
      for (Case each : cases(Path.of(args[0]))) {
        if (!done.containsKey(each.name) && (isPlain || suitsForeignArrays(each))) {
          if (lacksTheType(each)) {
            out.append(each.name + "\t!not run\n");
            continue;
          }
          out.append(each.name + "\t" + Outcome.CRASHED + "\n").flush();
          TimerTask halt = halt();
          watchdog.schedule(halt, CASE_MILLISECONDS);
          out.append(each.name + "\t" + run(each, own, other) + "\n");
          halt.cancel();
        }
      }
    }
    // An engine that has been given bad arguments may crash in its own shutdown.
    Runtime.getRuntime().halt(FINISHED);
  }

  /** The PyTorch engine ends the process at the sight of any of these types. */
  private static boolean lacksTheType(Case each) {
    return Engine.getDefaultEngineName().equals("PyTorch")
        && each.name.matches(".*\\b(bf16|i16|u16|u32)\\b.*");
  }

  private static TimerTask halt() {
    return new TimerTask() {
      @Override
      public void run() {
        Runtime.getRuntime().halt(1);
      }
    };
  }

  private static String run(Case each, Engine own, Engine other) {
    try (NDManager manager = own.newBaseManager();
        NDManager argumentManager = other.newBaseManager()) {
      Engine.getInstance().setRandomSeed(SEED);
      return each.body.run(manager, own == other ? manager : argumentManager);
    } catch (InvocationTargetException e) {
      return Outcome.failure(e.getCause());
    } catch (Exception | StackOverflowError | LinkageError e) {
      return Outcome.failure(e);
    }
  }
}
