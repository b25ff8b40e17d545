package dev.tenon;

import com.sun.jna.Pointer;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Writes whatever a function computes with ops as an ONNX file that takes any batch size.
 *
 * <pre>{@code
 * Export.toOnnx(
 *     Path.of("layer.onnx"),
 *     inputs -> List.of(inputs.get(0).matmul(weight).relu()),
 *     List.of(new Export.Input("features", NDArray.zeros(1, 64))),
 *     List.of("scores"),
 *     Map.of("weight", weight));
 * }</pre>
 */
public final class Export {
  /** The batch axis of an input whose shape is fixed. */
  public static final int NO_BATCH_AXIS = -1;

  // tn_network_input
  private static final int INPUT_EXAMPLE = 8;
  private static final int INPUT_BATCH_AXIS = 16;
  private static final int INPUT_RESERVED = 20;
  private static final int INPUT_BYTES = 24;

  private Export() {}

  /**
   * Runs {@code forward} on three batches of the examples' items, writes the ops that it called,
   * and checks the result against it. An existing file is replaced only by one that passes. An
   * exception from {@code forward} comes out unchanged.
   *
   * @param forward runs on this thread, in a {@link Scope} of its own
   * @param parameters the weights, by their names in the file; other arrays become constants
   * @throws UnsupportedException if the function cannot be exported, with a list of the reasons
   */
  public static void toOnnx(
      Path file,
      UnaryOperator<List<NDArray>> forward,
      List<Input> inputs,
      List<String> outputNames,
      Map<String, NDArray> parameters) {
    String path = WeightFile.nativePath(file);
    // Copies, so that the lists below agree whatever happens to the caller's.
    List<Input> examples = List.copyOf(inputs);
    List<String> outputs = List.copyOf(outputNames);
    Map<String, NDArray> weights = new LinkedHashMap<>(parameters);
    Forward function = new Forward(forward, examples.size(), outputs.size());

    long textBytes =
        Stream.of(
                Stream.of(path),
                examples.stream().map(input -> input.name),
                outputs.stream(),
                weights.keySet().stream())
            .flatMap(texts -> texts)
            .mapToLong(Frame::sizeOf)
            .sum();
    long listBytes =
        (long) INPUT_BYTES * examples.size() + Long.BYTES * (outputs.size() + 2L * weights.size());
    Frame frame = Frame.open(textBytes + listBytes);
    long inputsAt = putInputs(frame, examples);
    long outputsAt = WeightFile.putAll(frame, outputs);
    long namesAt = WeightFile.putAll(frame, weights.keySet());
    long weightsAt = frame.put(weights.values().stream().mapToLong(NDArray::handle).toArray());
    long pathAt = frame.put(path);
    // The fields of a tn_network that follow its function, in order.
    frame
        .bytes
        .position(Long.BYTES)
        .putLong(0)
        .putLong(inputsAt)
        .putLong(outputsAt)
        .putLong(namesAt)
        .putLong(weightsAt)
        .putInt(examples.size())
        .putInt(outputs.size())
        .putInt(weights.size())
        .putInt(0);
    int status;
    try (NativeCallback callback = NativeCallback.givingStatus(3, function::invoke)) {
      frame.bytes.putLong(0, callback.address());
      status = CApi.LIB.tn_export_onnx(frame.address, pathAt);
      Reference.reachabilityFence(callback);
    }
    Reference.reachabilityFence(examples);
    Reference.reachabilityFence(weights);
    if (function.failure != null) {
      BackwardPass.<RuntimeException>rethrow(function.failure);
    }
    CApi.check(status);
  }

  private static long putInputs(Frame frame, List<Input> inputs) {
    int first = frame.reserve(INPUT_BYTES * inputs.size());
    int offset = first;
    for (Input input : inputs) {
      frame
          .bytes
          .putLong(offset, frame.put(input.name))
          .putLong(offset + INPUT_EXAMPLE, input.example.handle())
          .putInt(offset + INPUT_BATCH_AXIS, input.batchAxis)
          .putInt(offset + INPUT_RESERVED, 0);
      offset += INPUT_BYTES;
    }
    return frame.address + first;
  }

  /** One input of the function. */
  public static final class Input {
    private final String name;
    private final NDArray example;
    private final int batchAxis;

    /** An input whose first axis is the batch. */
    public Input(String name, NDArray example) {
      this(name, example, 0);
    }

    /**
     * An input with its batch on any axis, or with {@link #NO_BATCH_AXIS}.
     *
     * @param example a batch of any size from 1, with values that the function accepts
     */
    public Input(String name, NDArray example, int batchAxis) {
      this.name = Objects.requireNonNull(name, "name");
      this.example = Objects.requireNonNull(example, "example");
      this.batchAxis = batchAxis;
    }
  }

  /** An exception cannot cross native frames, so it waits here until the export has returned. */
  private static final class Forward {
    private final UnaryOperator<List<NDArray>> function;
    private final int inputCount;
    private final int outputCount;
    private Throwable failure;

    Forward(UnaryOperator<List<NDArray>> function, int inputCount, int outputCount) {
      this.function = Objects.requireNonNull(function, "forward");
      this.inputCount = inputCount;
      this.outputCount = outputCount;
    }

    /** A {@code tn_forward_function}, whose first argument is not needed. */
    int invoke(long[] arguments) {
      Pointer inputs = new Pointer(arguments[1]);
      Pointer outputs = new Pointer(arguments[2]);
      try {
        Frame.nested(() -> Scope.run(() -> answer(inputs, outputs)));
        return 0;
      } catch (Throwable thrown) {
        failure = thrown;
        return CApi.ERROR_STATE;
      }
    }

    private void answer(Pointer inputs, Pointer outputs) {
      List<NDArray> arrays = new ArrayList<>();
      for (int i = 0; i < inputCount; i++) {
        arrays.add(NDArray.copyOfLent(inputs.getLong((long) i * Long.BYTES)));
      }
      List<NDArray> results = function.apply(arrays);
      if (results == null || results.size() != outputCount) {
        throw new InvalidArgumentException(
            String.format(
                "the function must give an array for each of the %d output names, but gave %s",
                outputCount, results == null ? "null" : results.size()));
      }
      for (int i = 0; i < outputCount; i++) {
        outputs.setLong((long) i * Long.BYTES, results.get(i).copy().giveAway());
      }
    }
  }
}
