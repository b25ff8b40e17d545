package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDResource;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.internal.NDArrayEx;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import ai.djl.nn.recurrent.RNN;
import ai.djl.util.PairList;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.Buffer;
import java.nio.FloatBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Calls every method of DJL's array interfaces, to see which are refused. */
class UnsupportedMethodsTest extends EngineFixture {
  /** Maven runs the tests in the module's folder. */
  private static final Path PAGE = Path.of("../../docs/java.md");

  private static final Map<Class<?>, Object> SAMPLES =
      Map.ofEntries(
          Map.entry(boolean.class, true),
          Map.entry(byte.class, (byte) 1),
          Map.entry(int.class, 1),
          Map.entry(long.class, 1L),
          Map.entry(float.class, 1f),
          Map.entry(double.class, 1.0),
          Map.entry(Integer.class, 1),
          Map.entry(Number.class, 1),
          Map.entry(Object.class, 1),
          Map.entry(String.class, "copy"),
          Map.entry(List.class, List.of(1f, 1f)),
          Map.entry(PairList.class, new PairList<>()),
          Map.entry(Function.class, Function.identity()),
          Map.entry(Charset.class, StandardCharsets.UTF_8),
          Map.entry(Buffer.class, FloatBuffer.allocate(4)),
          Map.entry(InputStream.class, InputStream.nullInputStream()),
          Map.entry(Path.class, Path.of("absent")),
          Map.entry(Shape.class, new Shape(1, 1)),
          Map.entry(NDIndex.class, new NDIndex(0, 0, 0, 0)),
          Map.entry(Device.class, Device.cpu()),
          Map.entry(DataType.class, DataType.FLOAT32),
          Map.entry(SparseFormat.class, SparseFormat.CSR),
          Map.entry(RNN.Activation.class, RNN.Activation.TANH));

  @Test
  void theManualListsExactlyTheMethodsThatAreRefused() throws IOException, IllegalAccessException {
    Set<String> refused = new TreeSet<>();
    for (Class<?> type : List.of(NDArray.class, NDArrayEx.class, NDManager.class)) {
      for (Method method : type.getMethods()) {
        if (!Modifier.isStatic(method.getModifiers()) && isRefused(type, method)) {
          refused.add(type.getSimpleName() + "." + method.getName());
        }
      }
    }
    assertEquals(documented(), refused);
  }

  /**
   * The samples suit few methods, so any other complaint about them counts as an implementation.
   */
  private boolean isRefused(Class<?> type, Method method) throws IllegalAccessException {
    try (NDManager scratch = manager.newSubManager()) {
      NDArray array = (NDArray) sample(NDArray.class, scratch);
      Object receiver =
          type == NDManager.class
              ? scratch
              : type == NDArray.class ? array : array.getNDArrayInternal();
      method.invoke(
          receiver, Stream.of(method.getParameterTypes()).map(p -> sample(p, scratch)).toArray());
      return false;
    } catch (InvocationTargetException e) {
      Throwable failure = e.getCause();
      String message = method + ": " + failure;
      assertFalse(failure instanceof Error || message.contains("unknown op"), message);
      if (failure instanceof UnsupportedOperationException) {
        assertTrue(message.matches(".*does not support sparse arrays.*"), message);
        return true;
      }
      return false;
    }
  }

  private static Object sample(Class<?> type, NDManager scratch) {
    if (type.isArray()) {
      Object array = Array.newInstance(type.getComponentType(), 1);
      Array.set(array, 0, sample(type.getComponentType(), scratch));
      return array;
    }
    if (type == NDArray.class || type == NDResource.class || type == AutoCloseable.class) {
      return scratch.ones(new Shape(1, 1, 2, 2));
    }
    if (type == NDList.class) {
      return new NDList(
          Stream.generate(() -> scratch.ones(new Shape(2))).limit(3).toArray(NDArray[]::new));
    }
    Object sample = type == NDManager.class ? scratch : SAMPLES.get(type);
    assertNotNull(sample, "there is no sample of " + type);
    return sample;
  }

  private static Set<String> documented() throws IOException {
    String section = Files.readString(PAGE).split("### Not supported")[1].split("\n#")[0];
    return Pattern.compile("`(ND\\w+\\.[^`]+)`")
        .matcher(section)
        .results()
        .map(match -> match.group(1))
        .collect(Collectors.toCollection(TreeSet::new));
  }
}
