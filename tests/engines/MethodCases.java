import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.internal.NDArrayEx;
import ai.djl.ndarray.types.DataType;
import ai.djl.training.GradientCollector;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The calls of calls.txt, each made by reflection. */
final class MethodCases {
  /** Every method that an engine's arrays and managers have. */
  static final List<Method> METHODS =
      Stream.of(NDArray.class, NDArrayEx.class, NDManager.class)
          .flatMap(type -> Stream.of(type.getMethods()))
          .filter(method -> !Modifier.isStatic(method.getModifiers()))
          .sorted(Comparator.comparing(MethodCases::signature))
          .collect(Collectors.toList());

  private final Map<String, List<String>> sets = new HashMap<>();
  private final Map<String, Case> cases = new LinkedHashMap<>();

  private MethodCases() {}

  static List<Case> read(Path table) throws IOException {
    MethodCases reader = new MethodCases();
    for (String line : Files.readString(table).replaceAll("\n +", " ").split("\n")) {
      if (line.matches("@\\S+ = .*")) {
        String[] sides = line.split(" = ", 2);
        reader.sets.put(sides[0], reader.words(sides[1]));
      } else if (!line.isEmpty() && !line.startsWith("#")) {
        reader.addRow(Stream.of(line.split("\\|")).map(reader::words).collect(Collectors.toList()));
      }
    }
    return new ArrayList<>(reader.cases.values());
  }

  private List<String> words(String cell) {
    return Stream.of(cell.strip().split(" +"))
        .flatMap(word -> word.startsWith("@") ? sets.get(word).stream() : Stream.of(word))
        .collect(Collectors.toList());
  }

  private static String name(Method method) {
    Class<?> owner = method.getDeclaringClass();
    return (owner == NDArrayEx.class ? "Ex." : owner == NDManager.class ? "Manager." : "")
        + method.getName();
  }

  static String signature(Method method) {
    return Stream.of(method.getParameterTypes())
        .map(Class::getSimpleName)
        .collect(Collectors.joining(",", name(method) + "(", ")"));
  }

  private void addRow(List<List<String>> cells) {
    List<String> head = cells.get(0);
    for (String name : head) {
      boolean isUsed = name.startsWith("+");
      for (Method method : METHODS) {
        int count =
            method.getParameterCount() + (method.getDeclaringClass() == NDManager.class ? 0 : 1);
        if (name(method).equals(name) && count < cells.size()) {
          for (List<String> words : combinations(cells.subList(1, count + 1))) {
            isUsed |= add(method, words, head);
          }
        }
      }
      if (!isUsed) {
        throw new AssertionError("no form of " + name + " takes " + cells.subList(1, cells.size()));
      }
    }
  }

  private static List<List<String>> combinations(List<List<String>> cells) {
    List<List<String>> all = List.of(List.of());
    for (List<String> cell : cells) {
      List<List<String>> longer = new ArrayList<>();
      for (List<String> start : all) {
        for (String word : cell) {
          longer.add(Stream.concat(start.stream(), Stream.of(word)).collect(Collectors.toList()));
        }
      }
      all = longer;
    }
    return all;
  }

  private boolean add(Method method, List<String> words, List<String> flags) {
    Class<?>[] types = method.getParameterTypes();
    int first = words.size() - types.length;
    if (!IntStream.range(0, types.length)
        .allMatch(i -> Arguments.fits(words.get(first + i), types[i]))) {
      return false;
    }
    String name = signature(method) + " " + String.join(" ", words);
    cases.putIfAbsent(
        name,
        new Case(name, method, (own, other) -> new Call(method, words, own, other).result(flags)));
    // Values that are spelt out are the special ones, at which a slope is a matter of convention.
    if (flags.contains("+gradient") && words.get(0).matches("f32\\([1-9,]*\\)\\+?")) {
      Case.Body body = (own, other) -> new Call(method, words, own, other).gradients();
      cases.putIfAbsent("gradient " + name, new Case("gradient " + name, method, body));
    }
    return true;
  }

  /** Runs a backward pass from a weighted sum, since a plain sum hides misplaced gradients. */
  static void backward(GradientCollector collector, NDArray output) {
    String weights = Samples.nameOf(output.getDataType()) + output.getShape().toString();
    collector.backward(
        output.mul(Samples.array(output.getManager(), weights.replace(" ", ""), 5)).sum());
  }

  private static final class Call {
    private final Method method;
    private final NDManager manager;
    private final Object receiver;
    private final Object[] values;
    private final NDList arrays;

    Call(Method method, List<String> words, NDManager manager, NDManager argumentManager) {
      this.method = method;
      this.manager = manager;
      Arguments arguments = new Arguments(manager, argumentManager);
      Class<?>[] types = method.getParameterTypes();
      int first = words.size() - types.length;
      NDArray array = first == 0 ? null : arguments.receiver(words.get(0));
      boolean isInternal = method.getDeclaringClass() == NDArrayEx.class;
      receiver = array == null ? manager : isInternal ? array.getNDArrayInternal() : array;
      values =
          IntStream.range(0, types.length)
              .mapToObj(i -> arguments.make(words.get(first + i), types[i]))
              .toArray();
      arrays = arguments.arrays;
    }

    String result(List<String> flags) throws ReflectiveOperationException {
      Object result = method.invoke(receiver, values);
      if (flags.contains("+form")) {
        return Outcome.formOf(result);
      }
      if (flags.contains("+random")) {
        return Outcome.momentsOf((NDArray) result);
      }
      if (flags.contains("+writes")) {
        return Outcome.of(arrays);
      }
      boolean isInPlace = flags.contains("+in-place");
      return Outcome.of(
          isInPlace ? List.of(arrays.head(), result == null ? arrays.head() : result) : result);
    }

    String gradients() throws ReflectiveOperationException {
      List<NDArray> variables =
          arrays.stream()
              .filter(each -> each.getDataType() == DataType.FLOAT32)
              .collect(Collectors.toList());
      variables.forEach(each -> each.setRequiresGradient(true));
      try (GradientCollector collector = manager.getEngine().newGradientCollector()) {
        Object result = method.invoke(receiver, values);
        backward(collector, result instanceof NDList ? ((NDList) result).head() : (NDArray) result);
      }
      return Outcome.of(variables.stream().map(NDArray::getGradient).collect(Collectors.toList()));
    }
  }
}
