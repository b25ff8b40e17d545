import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.util.Float16Utils;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Makes and reads arrays through their bytes alone, so that no engine's ops are trusted. */
final class Samples {
  private static final Map<String, DataType> TYPES =
      Map.ofEntries(
          Map.entry("f16", DataType.FLOAT16),
          Map.entry("bf16", DataType.BFLOAT16),
          Map.entry("f32", DataType.FLOAT32),
          Map.entry("f64", DataType.FLOAT64),
          Map.entry("c64", DataType.COMPLEX64),
          Map.entry("u8", DataType.UINT8),
          Map.entry("i8", DataType.INT8),
          Map.entry("u16", DataType.UINT16),
          Map.entry("u32", DataType.UINT32),
          Map.entry("i16", DataType.INT16),
          Map.entry("i32", DataType.INT32),
          Map.entry("i64", DataType.INT64),
          Map.entry("bool", DataType.BOOLEAN));

  /** A type and a shape; then "+" for positive values, or "=" and values to cycle through. */
  static final Pattern ARRAY = Pattern.compile("(\\w+)(\\([\\d,]*\\))(\\+?)(?:=(.*))?");

  private Samples() {}

  static Shape shape(String text) {
    return new Shape(Arrays.stream(numbers(text)).mapToLong(x -> (long) x).toArray());
  }

  /** The numbers between a pair of brackets. */
  static double[] numbers(String text) {
    return Arrays.stream(text.substring(1, text.length() - 1).split(","))
        .filter(each -> !each.isEmpty())
        .mapToDouble(each -> Double.parseDouble(each.replace("Inf", "Infinity")))
        .toArray();
  }

  /** Arrays with different seeds hold different values. */
  static NDArray array(NDManager manager, String text, int seed) {
    Matcher parts = ARRAY.matcher(text);
    if (!parts.matches()) {
      throw new AssertionError("not an array: " + text);
    }
    DataType type = TYPES.get(parts.group(1));
    Shape shape = shape(parts.group(2));
    double[] given = parts.group(4) == null ? null : numbers("[" + parts.group(4) + "]");
    double[] values = new double[count(shape, type)];
    boolean positive = !parts.group(3).isEmpty();
    Arrays.setAll(
        values, i -> given == null ? value(type, i, seed, positive) : given[i % given.length]);
    return array(manager, shape, type, values);
  }

  static NDArray array(NDManager manager, Shape shape, DataType type, double[] values) {
    if (values.length == 0) {
      return manager.create(shape, type);
    }
    if (type == DataType.COMPLEX64) {
      // The PyTorch engine cannot make one from bytes.
      return array(manager, shape.add(2), DataType.FLOAT32, values).complex();
    }
    ByteBuffer bytes = manager.allocateDirect(values.length * 8);
    Arrays.stream(values).forEach(value -> put(bytes, type, value));
    return manager.create(bytes.flip(), shape, type);
  }

  /** Floats are exact in every floating type, and no two within 61 places are equal. */
  static double value(DataType type, int place, int seed, boolean positive) {
    int step = (place * 37 + seed * 17 + 11) % 61;
    if (type == DataType.BOOLEAN) {
      return step % 2;
    }
    if (type.isInteger() || type == DataType.UINT8) {
      return positive || type == DataType.UINT8 ? step % 5 + 1 : step % 9 - 4;
    }
    return positive ? (step + 1) / 32.0 : (2 * step - 61) / 32.0;
  }

  private static int count(Shape shape, DataType type) {
    return Math.toIntExact(shape.size() * (type == DataType.COMPLEX64 ? 2 : 1));
  }

  private static ByteBuffer put(ByteBuffer bytes, DataType type, double value) {
    switch (type) {
      case FLOAT16:
        return bytes.putShort(Float16Utils.floatToHalf((float) value));
      case BFLOAT16:
        return bytes.putShort((short) (Float.floatToIntBits((float) value) >> 16));
      case FLOAT32:
        return bytes.putFloat((float) value);
      case FLOAT64:
        return bytes.putDouble(value);
      case INT16:
      case UINT16:
        return bytes.putShort((short) value);
      case INT32:
      case UINT32:
        return bytes.putInt((int) value);
      case INT64:
        return bytes.putLong((long) value);
      default:
        return bytes.put((byte) (int) value);
    }
  }

  static Number[] values(NDArray array) {
    DataType type = array.getDataType();
    Number[] values = new Number[count(array.getShape(), type)];
    if (values.length > 0) {
      ByteBuffer bytes = array.toByteBuffer();
      Arrays.setAll(values, i -> next(bytes, type));
    }
    return values;
  }

  private static Number next(ByteBuffer bytes, DataType type) {
    switch (type) {
      case FLOAT16:
        return Float16Utils.halfToFloat(bytes.getShort());
      case BFLOAT16:
        return Float.intBitsToFloat(bytes.getShort() << 16);
      case FLOAT32:
      case COMPLEX64:
        return bytes.getFloat();
      case FLOAT64:
        return bytes.getDouble();
      case INT16:
        return bytes.getShort();
      case INT32:
        return bytes.getInt();
      case INT64:
        return bytes.getLong();
      case UINT8:
        return bytes.get() & 0xff;
      default:
        return bytes.get();
    }
  }

  static String nameOf(DataType type) {
    return TYPES.keySet().stream()
        .filter(name -> TYPES.get(name) == type)
        .findAny()
        .orElse(type.toString());
  }

  static DataType type(String name) {
    return TYPES.get(name);
  }
}
