import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.internal.NDArrayEx;
import ai.djl.ndarray.types.DataType;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collection;
import java.util.DoubleSummaryStatistics;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A result as one line of text, and how two of them differ. An array is its type, its shape and its
 * values, several results are separated by " ; ", and a failure starts with "!".
 */
final class Outcome {
  static final String CRASHED = "!crashed";
  private static final String SEPARATOR = " ; ";

  /** The error allowed, as a share of a value's size. Integers must be equal. */
  private static final Map<String, Double> TOLERANCES =
      Map.of("f64", 1e-6, "f32", 1e-4, "c64", 1e-4, "f16", 1e-2, "bf16", 5e-2, "draws", 0.05);

  private Outcome() {}

  static boolean isResult(String outcome) {
    return !outcome.startsWith("!");
  }

  static String failure(Throwable e) {
    String text = "!" + e.getClass().getSimpleName() + " " + e.getMessage();
    return text.substring(0, Math.min(text.length(), 240)).replaceAll("\\s+", " ");
  }

  static String of(Object result) {
    if (result instanceof NDArray) {
      NDArray array = (NDArray) result;
      boolean strings = array.getDataType() == DataType.STRING;
      Object[] items = strings ? array.toStringArray() : Samples.values(array);
      return header(array) + words(Stream.of(items));
    }
    if (result instanceof Collection) {
      return ((Collection<?>) result)
          .stream().map(Outcome::of).collect(Collectors.joining(SEPARATOR));
    }
    if (result instanceof ByteBuffer) {
      ByteBuffer bytes = (ByteBuffer) result;
      return "bytes (" + bytes.remaining() + ")" + bytesOf(bytes);
    }
    if (result != null && result.getClass().isArray()) {
      int length = Array.getLength(result);
      Stream<Object> items = IntStream.range(0, length).mapToObj(i -> Array.get(result, i));
      return "list (" + length + ")" + words(items);
    }
    boolean isOwnToEngine =
        Stream.of(NDManager.class, NDArrayEx.class, Engine.class)
            .anyMatch(t -> t.isInstance(result));
    return "value ()" + words(Stream.of(isOwnToEngine ? "present" : result));
  }

  /** For a result whose content is not specified. */
  static String formOf(Object result) {
    return result instanceof NDArray ? header((NDArray) result) : of(result != null);
  }

  /** For random numbers: the mean and the deviation, if there are enough of them. */
  static String momentsOf(NDArray draws) {
    double[] values =
        Arrays.stream(Samples.values(draws)).mapToDouble(Number::doubleValue).toArray();
    if (values.length < 5000) {
      return header(draws);
    }
    DoubleSummaryStatistics all = Arrays.stream(values).summaryStatistics();
    double variance =
        Arrays.stream(values).map(x -> Math.pow(x - all.getAverage(), 2)).sum() / values.length;
    return header(draws)
        + SEPARATOR
        + "draws (2)"
        + words(Stream.of(all.getAverage(), Math.sqrt(variance)));
  }

  private static String bytesOf(ByteBuffer bytes) {
    return words(IntStream.range(bytes.position(), bytes.limit()).mapToObj(bytes::get));
  }

  private static String header(NDArray array) {
    return Samples.nameOf(array.getDataType()) + " " + array.getShape().toString().replace(" ", "");
  }

  private static String words(Stream<?> items) {
    return items
        .map(item -> " " + String.valueOf(item).replaceAll("\\s", "_"))
        .collect(Collectors.joining());
  }

  /** The gravest of "shape", "values" and "dtype" in which two results differ, or else null. */
  static String difference(String first, String second) {
    String[] firsts = first.split(SEPARATOR);
    String[] seconds = second.split(SEPARATOR);
    if (firsts.length != seconds.length) {
      return "shape";
    }
    String found = null;
    for (int i = 0; i < firsts.length; i++) {
      String[] a = firsts[i].split(" ");
      String[] b = seconds[i].split(" ");
      if (a.length != b.length || (a.length > 1 && !a[1].equals(b[1]))) {
        return "shape";
      }
      if (!haveSameValues(a, b)) {
        found = "values";
      } else if (found == null && !a[0].equals(b[0])) {
        found = "dtype";
      }
    }
    return found;
  }

  private static boolean haveSameValues(String[] a, String[] b) {
    double tolerance =
        Math.max(TOLERANCES.getOrDefault(a[0], 0.0), TOLERANCES.getOrDefault(b[0], 0.0));
    if (tolerance == 0) {
      return a.length < 2 || Arrays.equals(a, 2, a.length, b, 2, b.length);
    }
    double[] x = Arrays.stream(a).skip(2).mapToDouble(Double::parseDouble).toArray();
    double[] y = Arrays.stream(b).skip(2).mapToDouble(Double::parseDouble).toArray();
    double largest = Arrays.stream(x).filter(Double::isFinite).map(Math::abs).max().orElse(0);
    // A sum that should cancel leaves rounding errors that are large beside the sum itself, and
    // the mean of some draws is uncertain by a share of their deviation.
    double floor = a[0].equals("draws") ? x[1] : Math.max(Math.min(largest, 100), 0.1) / 10;
    return IntStream.range(0, x.length)
        .allMatch(
            i ->
                Double.compare(x[i], y[i]) == 0
                    || (Double.isFinite(x[i])
                        && Math.abs(x[i] - y[i]) <= tolerance * (Math.abs(x[i]) + floor)));
  }
}
