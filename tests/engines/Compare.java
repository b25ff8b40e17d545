import java.io.File;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Runs every case on Tenon and on DJL's MXNet and PyTorch engines, and fails on any difference that
 * differences.txt does not allow. It does so again with arrays of DJL's ONNX Runtime engine.
 */
public final class Compare {
  private static final String ONNX = "OnnxRuntime";

  /** A failure of any other class names no cause that a caller could act on. */
  private static final String CLEAR_FAILURE =
      "!(IllegalArgument|IllegalState|UnsupportedOperation|Engine)Exception .*";

  private final Path sources;
  private final Path work;
  private final List<Case> cases;
  private final Differences allowed;
  private final List<String> faults = new ArrayList<>();
  private final List<String> listed = new ArrayList<>();

  private Compare(Path sources, Path work) throws IOException {
    this.sources = sources;
    this.work = work;
    cases = Worker.cases(sources);
    allowed = new Differences(sources.resolve("differences.txt"));
  }

  /** Takes the folder of these sources, and one for the outcomes. Those already in it are kept. */
  public static void main(String[] args) throws IOException, InterruptedException {
    Compare compare =
        new Compare(Path.of(args[0]).toAbsolutePath(), Path.of(args[1]).toAbsolutePath());
    System.exit(compare.run() ? 0 : 1);
  }

  private boolean run() throws IOException, InterruptedException {
    Files.createDirectories(work);
    Map<String, String> tenon = outcomes("Tenon", "Tenon", "Tenon");
    checkCoverage(tenon);
    judge(
        "plain",
        tenon,
        List.of(outcomes("MXNet", "MXNet", "MXNet"), outcomes("PyTorch", "PyTorch", "PyTorch")));
    judge("foreign", outcomes("Tenon", "Tenon", ONNX), List.of(tenon));
    judge(
        "helper",
        outcomes("Tenon", ONNX, ONNX),
        List.of(outcomes("MXNet", ONNX, ONNX), outcomes("PyTorch", ONNX, ONNX)));
    allowed.unused().forEach(rule -> faults.add("no difference matches the rule: " + rule));
    Files.write(work.resolve("listed.txt"), listed);
    Files.write(work.resolve("faults.txt"), faults);
    faults.stream().limit(20).forEach(System.out::println);
    System.out.printf("%d faults; see faults.txt and listed.txt in %s%n", faults.size(), work);
    return faults.isEmpty();
  }

  private Map<String, String> outcomes(String preferred, String receivers, String arguments)
      throws IOException, InterruptedException {
    String name = String.join("-", preferred, receivers, arguments);
    Path file = work.resolve(name + ".txt");
    Path log = work.resolve(name + ".log");
    ProcessBuilder worker =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-XX:+SuppressFatalErrorMessage",
                "-Dai.djl.default_engine=" + preferred,
                "-cp",
                classPathFor(name),
                "Worker",
                sources.toString(),
                file.toString(),
                receivers,
                arguments)
            .directory(work.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    // MXNet would otherwise report a failure during some later case.
    worker.environment().put("MXNET_ENGINE_TYPE", "NaiveEngine");
    long size = file.toFile().length();
    while (worker.start().waitFor() != Worker.FINISHED) {
      if (file.toFile().length() == size) {
        throw new IllegalStateException("the worker ran no case: " + Files.readString(log));
      }
      size = file.toFile().length();
    }
    return Worker.outcomes(file);
  }

  /** ONNX Runtime's engine takes PyTorch's as its helper if it can, whichever is preferred. */
  private static String classPathFor(String engines) {
    return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
        .filter(
            jar -> engines.contains("PyTorch") || !new File(jar).getName().startsWith("pytorch-"))
        .collect(Collectors.joining(File.pathSeparator));
  }

  /**
   * Each method and class needs a case that succeeds, as bad arguments alone would prove nothing.
   */
  private void checkCoverage(Map<String, String> tenon) throws IOException {
    Set<Object> covered = new HashSet<>();
    cases.stream()
        .filter(each -> Outcome.isResult(tenon.get(each.name)))
        .forEach(each -> covered.add(each.subject));
    Set<Object> tried = cases.stream().map(each -> each.subject).collect(Collectors.toSet());
    List<Class<?>> classes = DjlClasses.trainable();
    for (Object subject : Stream.concat(MethodCases.METHODS.stream(), classes.stream()).toArray()) {
      String name =
          subject instanceof Method
              ? MethodCases.signature((Method) subject)
              : ((Class<?>) subject).getSimpleName();
      if (!covered.contains(subject)) {
        note(tried.contains(subject) ? "never-works" : "uncovered", name, "");
      }
    }
    System.out.printf(
        "%d methods; %d blocks, losses and optimisers%n",
        MethodCases.METHODS.size(), classes.size());
  }

  private void judge(String round, Map<String, String> tenon, List<Map<String, String>> others) {
    Map<String, Integer> counts = new TreeMap<>();
    for (Case each : cases) {
      String ours = tenon.get(each.name);
      if (ours != null) {
        List<String> theirs =
            others.stream().map(all -> all.get(each.name)).collect(Collectors.toList());
        counts.merge(verdict(round, each.name, ours, theirs), 1, Integer::sum);
      }
    }
    int total = counts.values().stream().mapToInt(Integer::intValue).sum();
    System.out.printf("%s: %d cases%n", round, total);
    counts.forEach((verdict, count) -> System.out.printf("  %6d %s%n", count, verdict));
  }

  private String verdict(String round, String name, String ours, List<String> theirs) {
    List<String> results = theirs.stream().filter(Outcome::isResult).collect(Collectors.toList());
    String kind;
    if (ours.equals(Outcome.CRASHED)) {
      kind = "crashes";
    } else if (!Outcome.isResult(ours)) {
      // As a helper, Tenon is not even reached by many of the calls that fail.
      if (results.isEmpty() && (!round.equals("plain") || ours.matches(CLEAR_FAILURE))) {
        return "are refused by all";
      }
      kind = results.isEmpty() ? "unclear" : "refuses";
    } else if (results.isEmpty()) {
      return "work only on Tenon";
    } else {
      List<String> kinds =
          results.stream().map(each -> Outcome.difference(ours, each)).collect(Collectors.toList());
      if (kinds.contains(null)) {
        return kinds.stream().allMatch(each -> each == null)
            ? "agree with every engine that has a result"
            : "agree with one engine, where the two disagree";
      }
      kind = Stream.of("dtype", "values", "shape").filter(kinds::contains).findFirst().get();
    }
    if (results.size() == 2 && Outcome.difference(results.get(0), results.get(1)) == null) {
      kind += "!";
    }
    String details =
        Stream.concat(Stream.of(ours), theirs.stream())
            .map(each -> " => " + each.substring(0, Math.min(each.length(), 200)))
            .collect(Collectors.joining());
    String prefix = round.equals("foreign") ? "foreign " : "";
    if (!note(kind, prefix + name + details, " [" + round + "]")) {
      return "differ, and are not listed";
    }
    return kind.endsWith("!") ? "differ as listed, where the two agree" : "differ as listed";
  }

  private boolean note(String kind, String description, String remark) {
    String reason = allowed.reasonFor(kind, description);
    String line = kind + " " + description + remark;
    (reason == null ? faults : listed).add(reason == null ? line : line + " # " + reason);
    return reason != null;
  }
}
