package dev.tenon;

import com.sun.jna.Pointer;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A custom gradient as the engine sees it. All share one pair of native functions, and the context
 * that the engine passes to those is a key into a table.
 */
final class GradientCallback {
  private static final Map<Long, GradientCallback> CONTEXTS = new ConcurrentHashMap<>();
  private static final AtomicLong LATEST_CONTEXT = new AtomicLong();

  /** Any failing status would do: the pass throws the function's own exception in its place. */
  private static final int FAILED = 1;

  private final String name;
  private final CustomGradient.Backward backward;

  GradientCallback(String name, CustomGradient.Backward backward) {
    this.name = Objects.requireNonNull(name, "name");
    this.backward = Objects.requireNonNull(backward, "backward");
  }

  /** Counts the custom gradients that some graph still needs. */
  static int liveCount() {
    return CONTEXTS.size();
  }

  /** See {@link CustomGradient#attach}. */
  List<NDArray> attach(List<NDArray> inputs, List<NDArray> values) {
    long[] inputHandles = NDArray.handles(inputs);
    long[] valueHandles = NDArray.handles(values);
    long words = inputHandles.length + 2L * valueHandles.length;
    Frame frame = Frame.open(Frame.sizeOf(name) + words * Long.BYTES);
    frame
        .bytes
        .putLong(0, frame.put(name))
        .putLong(CApi.GRADIENT_BACKWARD, Functions.BACKWARD.address())
        .putLong(CApi.GRADIENT_RELEASE, Functions.RELEASE.address());
    long inputsAt = frame.put(inputHandles);
    long valuesAt = frame.put(valueHandles);
    int outputs = frame.reserve(valueHandles.length * Long.BYTES);
    int status =
        Garbage.retrying(
            () -> {
              // A call that fails releases its context, so each try takes a new one.
              long context = LATEST_CONTEXT.incrementAndGet();
              CONTEXTS.put(context, this);
              frame.bytes.putLong(CApi.GRADIENT_CONTEXT, context);
              return CApi.LIB.tn_custom_gradient(
                  frame.address,
                  inputsAt,
                  inputHandles.length,
                  valuesAt,
                  valueHandles.length,
                  frame.address + outputs);
            });
    Reference.reachabilityFence(inputs);
    Reference.reachabilityFence(values);
    CApi.check(status);
    return NDArray.adoptAll(frame.longsAt(outputs, valueHandles.length));
  }

  /** Answers a {@code tn_gradient_call}. */
  private void answer(Pointer call) {
    int inputCount = call.getInt(CApi.GRADIENT_CALL_INPUT_COUNT);
    int outputCount = call.getInt(CApi.GRADIENT_CALL_OUTPUT_COUNT);
    List<NDArray> inputs = copies(call, CApi.GRADIENT_CALL_INPUTS, inputCount);
    List<NDArray> outputs = copies(call, CApi.GRADIENT_CALL_OUTPUTS, outputCount);
    List<NDArray> outputGradients = copies(call, CApi.GRADIENT_CALL_OUTPUT_GRADS, outputCount);
    List<NDArray> gradients = backward.apply(inputs, outputs, outputGradients);
    if (gradients == null || gradients.size() != inputCount) {
      throw new InvalidArgumentException(
          String.format(
              "%s: the backward function must give a gradient for each of its %d inputs, but gave %s",
              name, inputCount, gradients == null ? "null" : gradients.size()));
    }
    boolean isRecorded = (call.getInt(CApi.GRADIENT_CALL_FLAGS) & CApi.RECORD) != 0;
    List<NDArray> sources = isRecorded && BackwardPass.hasLeftGraph() ? sources(call) : null;
    Pointer results = call.getPointer(CApi.GRADIENT_CALL_INPUT_GRADS);
    for (int i = 0; i < inputCount; i++) {
      NDArray gradient = gradients.get(i);
      if (gradient != null) {
        NDArray own = sources == null ? gradient.copy() : withNoDerivative(name, sources, gradient);
        results.setLong((long) i * Long.BYTES, own.giveAway());
      }
    }
  }

  /** All that a call's gradients may depend on, copied anew as the function may have closed it. */
  private static List<NDArray> sources(Pointer call) {
    int inputCount = call.getInt(CApi.GRADIENT_CALL_INPUT_COUNT);
    int outputCount = call.getInt(CApi.GRADIENT_CALL_OUTPUT_COUNT);
    List<NDArray> sources = new ArrayList<>(copies(call, CApi.GRADIENT_CALL_INPUTS, inputCount));
    sources.addAll(copies(call, CApi.GRADIENT_CALL_OUTPUT_GRADS, outputCount));
    return sources;
  }

  /** A gradient that would otherwise count as a constant, and so give a wrong second derivative. */
  private static NDArray withNoDerivative(String name, List<NDArray> sources, NDArray gradient) {
    CustomGradient.Backward refusal =
        (inputs, outputs, outputGradients) -> {
          throw new UnsupportedException(
              name
                  + " has no second derivative, because its backward function reads the elements of"
                  + " an array or makes one require a gradient. Write it in ops alone; to read a"
                  + " value as a constant, call stopGradient() first");
        };
    return CustomGradient.attach(name, sources, List.of(gradient), refusal).get(0);
  }

  /** The function gets arrays of its own, which it may write to, close or keep. */
  private static List<NDArray> copies(Pointer call, int field, int count) {
    List<NDArray> copies = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      copies.add(NDArray.copyOfLent(call.getPointer(field).getLong((long) i * Long.BYTES)));
    }
    return List.copyOf(copies);
  }

  /** A class of its own, so that JNA is not touched before the library's loader has started it. */
  private static final class Functions {
    /** A {@code tn_gradient_function}. */
    static final NativeCallback BACKWARD =
        NativeCallback.givingStatus(1, arguments -> run(new Pointer(arguments[0])));

    /** This may run on any thread, in the middle of any call, so it must not use a frame. */
    static final NativeCallback RELEASE =
        NativeCallback.givingNothing(1, arguments -> CONTEXTS.remove(arguments[0]));

    private static int run(Pointer call) {
      Runnable gradient = () -> CONTEXTS.get(call.getLong(0)).answer(call);
      return BackwardPass.runCustomGradient(gradient) ? 0 : FAILED;
    }
  }
}
