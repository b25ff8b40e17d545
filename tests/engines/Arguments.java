import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDResource;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.util.PairList;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** Turns the words of calls.txt into the arguments of one call. That file explains the words. */
final class Arguments {
  private static final String WHOLE = "-?\\d+";
  private static final String REAL = "-?(\\d[\\d.e-]*|NaN|Infinity)";
  private static final String ARRAY = Samples.ARRAY.pattern();

  /** The words that a parameter of each type takes. */
  private static final Map<Class<?>, String> WORDS =
      Map.ofEntries(
          Map.entry(boolean.class, "true|false"),
          Map.entry(byte.class, WHOLE),
          Map.entry(int.class, WHOLE),
          Map.entry(long.class, WHOLE),
          Map.entry(float.class, REAL),
          Map.entry(double.class, REAL),
          Map.entry(Integer.class, WHOLE + "|null"),
          Map.entry(Number.class, REAL + "[fLB]?"),
          Map.entry(String.class, "'.*'"),
          Map.entry(String[].class, "\\['.*"),
          Map.entry(Object[].class, "\\{.*"),
          Map.entry(NDArray.class, ARRAY + "|null|this"),
          Map.entry(NDResource.class, ARRAY),
          Map.entry(AutoCloseable.class, ARRAY),
          Map.entry(NDList.class, "\\{.*"),
          Map.entry(NDArray[].class, "\\{.*"),
          Map.entry(NDResource[].class, "\\{.*"),
          Map.entry(AutoCloseable[].class, "\\{.*"),
          Map.entry(NDIndex.class, "<.*"),
          Map.entry(Shape.class, "\\(.*"),
          Map.entry(List.class, "\\[.*"),
          Map.entry(Buffer.class, "(float|double|short|int|long|byte)\\[.*"),
          Map.entry(DataType.class, "b?[fciu]\\d+|bool"),
          Map.entry(Device.class, "cpu"),
          Map.entry(NDManager.class, "manager"),
          Map.entry(Charset.class, "utf8"),
          Map.entry(Function.class, "negate"),
          Map.entry(PairList.class, "none"),
          Map.entry(InputStream.class, "encoded"),
          Map.entry(Path.class, "\\w+\\.npz"));

  private final NDManager manager;
  private final NDManager receiverManager;

  /** The arrays that have been made, starting with the receiver. */
  final NDList arrays = new NDList();

  Arguments(NDManager receiverManager, NDManager manager) {
    this.receiverManager = receiverManager;
    this.manager = manager;
  }

  static boolean fits(String word, Class<?> type) {
    if (WORDS.containsKey(type)) {
      return word.matches(WORDS.get(type));
    }
    if (type.isEnum()) {
      return word.matches("[A-Z_]+");
    }
    if (word.equals("encoded")) {
      return type == byte[].class;
    }
    return word.matches("\\[[^']*") && word.contains(";") == type.getComponentType().isArray();
  }

  NDArray receiver(String word) {
    if (word.equals("strings")) {
      arrays.add(receiverManager.create(new String[] {"a", "größe"}));
    } else if (word.equals("variable")) {
      receiver("f32(2)").setRequiresGradient(true);
    } else {
      arrays.add(Samples.array(receiverManager, word, 0));
    }
    return arrays.head();
  }

  Object make(String word, Class<?> type) {
    if (word.equals("null")) {
      return null;
    }
    if (type.isPrimitive() || Number.class.isAssignableFrom(type)) {
      return number(word, type);
    }
    if (type.isEnum()) {
      return type == DataType.class ? Samples.type(word) : constant(word, type);
    }
    switch (word.charAt(0)) {
      case '\'':
        return word.replace("'", "");
      case '(':
        return Samples.shape(word);
      case '[':
        return list(word, type);
      case '{':
        NDList list = new NDList(arraysIn(word.substring(1, word.length() - 1)));
        return type.isArray() ? list.toArray(new NDArray[0]) : list;
      case '<':
        return index(word.substring(1, word.indexOf('>')), word.substring(word.indexOf('>') + 1));
      default:
        return type == Buffer.class ? buffer(word) : named(word, type);
    }
  }

  private Object named(String word, Class<?> type) {
    switch (word) {
      case "cpu":
        return Device.cpu();
      case "manager":
        return receiverManager.newSubManager();
      case "utf8":
        return StandardCharsets.UTF_8;
      case "negate":
        return (UnaryOperator<NDArray>) NDArray::neg;
      case "none":
        return new PairList<>();
      case "encoded":
        byte[] bytes = Samples.array(manager, "f32(2,3)", 0).encode();
        return type == byte[].class ? bytes : new ByteArrayInputStream(bytes);
      default:
        return type == Path.class ? file(word) : array(word);
    }
  }

  private NDArray array(String word) {
    if (word.equals("this")) {
      return arrays.head();
    }
    NDArray array = Samples.array(manager, word, arrays.size());
    arrays.add(array);
    return array;
  }

  private NDArray[] arraysIn(String words) {
    return Arrays.stream(words.split("&"))
        .filter(word -> !word.isEmpty())
        .map(this::array)
        .toArray(NDArray[]::new);
  }

  private NDIndex index(String text, String operands) {
    NDArray[] given = arraysIn(operands);
    if (text.endsWith("pick")) {
      return new NDIndex().addAllDim(text.split(",").length - 1).addPickDim(given[0]);
    }
    return text.isEmpty() ? new NDIndex() : new NDIndex(text, (Object[]) given);
  }

  private Path file(String name) {
    NDArray content = Samples.array(manager, "f32(2,3)", 0);
    content.setName("content");
    try {
      return Files.write(Path.of(name), new NDList(content).encode(NDList.Encoding.NPZ));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Object constant(String word, Class<?> type) {
    return Arrays.stream(type.getEnumConstants())
        .filter(each -> ((Enum<?>) each).name().equals(word))
        .findAny()
        .orElseThrow(() -> new AssertionError(word + " is no " + type));
  }

  private static Object number(String word, Class<?> type) {
    if (type == boolean.class) {
      return !word.equals("false") && !word.equals("0");
    }
    double value = Double.parseDouble(word.replaceAll("[LB]", ""));
    if (type == byte.class || word.endsWith("B")) {
      return (byte) value;
    }
    if (type == short.class) {
      return (short) value;
    }
    if (type == long.class || word.endsWith("L")) {
      return word.contains(".") ? (long) value : Long.parseLong(word.replace("L", ""));
    }
    if (type == float.class || word.endsWith("f")) {
      return (float) value;
    }
    if (type == double.class || (type == Number.class && !word.matches(WHOLE))) {
      return value;
    }
    return (int) value;
  }

  private Object list(String word, Class<?> type) {
    String inside = word.substring(1, word.length() - 1);
    List<String> items = new ArrayList<>(List.of(inside.split(word.contains(";") ? ";" : ",")));
    items.remove("");
    if (type == List.class) {
      return items.stream().map(Float::valueOf).collect(Collectors.toList());
    }
    Class<?> element = type.getComponentType();
    Object array = Array.newInstance(element, items.size());
    for (int i = 0; i < items.size(); i++) {
      Array.set(
          array, i, make(element.isArray() ? "[" + items.get(i) + "]" : items.get(i), element));
    }
    return array;
  }

  private Buffer buffer(String word) {
    String values = word.substring(word.indexOf('['));
    switch (word.substring(0, word.indexOf('['))) {
      case "float":
        return FloatBuffer.wrap((float[]) list(values, float[].class));
      case "double":
        return DoubleBuffer.wrap((double[]) list(values, double[].class));
      case "short":
        return ShortBuffer.wrap((short[]) list(values, short[].class));
      case "int":
        return IntBuffer.wrap((int[]) list(values, int[].class));
      case "long":
        return LongBuffer.wrap((long[]) list(values, long[].class));
      default:
        return ByteBuffer.wrap((byte[]) list(values, byte[].class));
    }
  }
}
