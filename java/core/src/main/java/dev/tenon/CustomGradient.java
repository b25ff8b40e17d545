package dev.tenon;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;

/**
 * Gives a computation a gradient that the program computes itself.
 *
 * <pre>{@code
 * // Rounds, but passes the gradient straight through.
 * UnaryOperator<List<NDArray>> quantize =
 *     CustomGradient.function(
 *         "quantize",
 *         inputs -> List.of(Op.named("round").invoke(inputs.get(0))),
 *         (inputs, outputs, outputGradients) -> outputGradients);
 * NDArray y = quantize.apply(List.of(x)).get(0);
 * }</pre>
 */
public final class CustomGradient {
  private CustomGradient() {}

  /**
   * Computes the gradients of a computation's inputs from those of its outputs.
   *
   * <p>It runs on the thread of the backward call, in a {@link Scope} of its own, and what it
   * throws is thrown by that call. It is kept for as long as a graph needs it, so it should take
   * the outputs from its arguments: one that it captured could never be collected.
   *
   * <p>If it is written in ops on its arguments, it can be differentiated in turn. If it reads
   * their elements into Java, or calls {@link NDArray#setRequiresGrad}, a pass that needs its
   * derivative throws an {@link UnsupportedException}.
   */
  @FunctionalInterface
  public interface Backward {
    /**
     * Gives a gradient for each input, of that input's shape, or null in its place for zeros.
     *
     * @param inputs the inputs, with the values that they had in the forward pass
     * @param outputs the outputs, likewise
     * @param outputGradients a gradient for each output: zeros for one that the pass did not reach
     */
    List<NDArray> apply(List<NDArray> inputs, List<NDArray> outputs, List<NDArray> outputGradients);
  }

  /**
   * A function that computes {@code forward}, and whose gradient is {@code backward}.
   *
   * @param name names the function in messages
   * @param forward runs in a {@link Scope} of its own, on copies of the inputs that need no
   *     gradient. It may use no other array that needs one, as that array would get none.
   */
  public static UnaryOperator<List<NDArray>> function(
      String name, UnaryOperator<List<NDArray>> forward, Backward backward) {
    Objects.requireNonNull(name, "name");
    Objects.requireNonNull(forward, "forward");
    Objects.requireNonNull(backward, "backward");
    return inputs ->
        Scope.call(
            () -> {
              List<NDArray> constants = new ArrayList<>();
              inputs.forEach(input -> constants.add(input.stopGradient()));
              List<NDArray> values = forward.apply(constants);
              requireConstants(name, values);
              return attach(name, inputs, values, backward);
            });
  }

  private static void requireConstants(String name, List<NDArray> values) {
    if (values == null || values.stream().anyMatch(Objects::isNull)) {
      throw new InvalidArgumentException(name + ": the forward function gave null for an output");
    }
    if (values.stream().anyMatch(NDArray::isTracked)) {
      throw new InvalidArgumentException(
          name
              + ": the forward function uses an array that needs a gradient but is not among the"
              + " inputs. Pass it as an input, or use its stopGradient()");
    }
  }

  /**
   * Declares that {@code values} were computed from {@code inputs}, with {@code backward} as the
   * gradient, and gives a new array for each value. The values' own history is ignored.
   *
   * @param name names the computation in messages
   */
  public static List<NDArray> attach(
      String name, List<NDArray> inputs, List<NDArray> values, Backward backward) {
    return new GradientCallback(name, backward)
        .attach(Scope.isRecording() ? inputs : List.of(), values);
  }
}
