package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import dev.tenon.CustomGradient;
import dev.tenon.Derivatives;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;

/**
 * Gradients of gradients, and custom gradients, for which DJL has no interface.
 *
 * <pre>{@code
 * try (GradientCollector collector = trainer.newGradientCollector()) {
 *   x.setRequiresGradient(true);
 *   NDArray score = trainer.forward(new NDList(x)).head();
 *   NDArray slope = Autograd.grad(score, new NDList(x)).head();
 *   NDArray penalty = slope.norm(new int[] {1}).sub(1).square().mean();
 *   collector.backward(score.mean().add(penalty.mul(10)));
 * }
 * }</pre>
 */
public final class Autograd {
  private Autograd() {}

  /**
   * Computes the gradients of a computation's inputs from those of its outputs.
   *
   * <p>It runs on the thread of the backward call, and what it throws is thrown by that call. Its
   * arguments belong to a manager that closes when it returns, along with all that was computed
   * from them. It is kept for as long as a graph needs it, so it should take the outputs from its
   * arguments: one that it captured could be closed, but never collected.
   *
   * <p>If it is written in ops on its arguments, it can be differentiated in turn. If it reads
   * their elements into Java, or calls {@code setRequiresGradient}, a pass that needs its
   * derivative throws an {@link UnsupportedOperationException}.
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
    NDList apply(NDList inputs, NDList outputs, NDList outputGradients);
  }

  /**
   * The gradient of the sum of {@code output}'s elements with respect to each input. The results
   * can be differentiated again, by this method or by {@code GradientCollector.backward}. They
   * belong to the output's manager, and no array's {@code getGradient()} changes.
   *
   * @param inputs arrays that require a gradient, or results computed from such arrays
   * @throws IllegalStateException if no collector is open, or an array was not recorded
   * @throws IllegalArgumentException if no gradient reaches an input: see {@link #gradOrZeros}
   */
  public static NDList grad(NDArray output, NDList inputs) {
    return grad(output, inputs, null);
  }

  /**
   * Like {@link #grad(NDArray, NDList)}, with each element of the output weighted by a seed.
   *
   * @param seed an array of the output's shape, or null for ones
   */
  public static NDList grad(NDArray output, NDList inputs, NDArray seed) {
    return gradients(
        output,
        inputs,
        seed,
        position -> {
          throw Errors.badArgument(
              "Autograd.grad: no gradient reaches %s. Call setRequiresGradient(true) on it first, and"
                  + " then compute the output from it while the GradientCollector is open. If zeros"
                  + " are meant, use Autograd.gradOrZeros",
              name(inputs, position));
        });
  }

  /** Like {@link #grad(NDArray, NDList)}, but an input that no gradient reaches gets zeros. */
  public static NDList gradOrZeros(NDArray output, NDList inputs) {
    return gradOrZeros(output, inputs, null);
  }

  /** The same, with a seed as in {@link #grad(NDArray, NDList, NDArray)}. */
  public static NDList gradOrZeros(NDArray output, NDList inputs, NDArray seed) {
    return gradients(output, inputs, seed, position -> {});
  }

  private static NDList gradients(
      NDArray output, NDList inputs, NDArray seed, IntConsumer whenUnreached) {
    requireRecorded(Objects.requireNonNull(output, "output"), inputs);
    List<dev.tenon.NDArray> gradients =
        BackwardAdapter.pass(
            "Autograd.grad",
            () ->
                Derivatives.of(
                    Ops.value(output), Ops.values(inputs), Ops.value(seed), whenUnreached));
    return TenonNDArray.ownAll(output.getManager(), gradients);
  }

  private static void requireRecorded(NDArray output, NDList inputs) {
    if (!Gradients.isRecording()) {
      throw new IllegalStateException(
          "Autograd.grad: ops are not being recorded. Open a GradientCollector, and compute the"
              + " output and its gradients inside it, outside any optimiser's update");
    }
    for (int i = 0; i < inputs.size(); i++) {
      if (!isTracked(Objects.requireNonNull(inputs.get(i), "an input"))) {
        throw new IllegalStateException(
            "Autograd.grad: "
                + name(inputs, i)
                + " needs no gradient. Call setRequiresGradient(true) on it before computing the"
                + " output");
      }
    }
    if (!isTracked(output)) {
      throw new IllegalStateException(
          "Autograd.grad: nothing was recorded for the output. Compute it from the inputs while the"
              + " GradientCollector is open, after setRequiresGradient(true)");
    }
  }

  private static boolean isTracked(NDArray array) {
    return Errors.get(Ops.value(array)::isTracked);
  }

  private static String name(NDList inputs, int position) {
    return "input " + position + " (" + ((ManagedArray) inputs.get(position)).describe() + ")";
  }

  /**
   * A function that computes {@code forward}, and whose gradient is {@code backward}. It can be
   * added to a {@code SequentialBlock}, or applied inside any block.
   *
   * <pre>{@code
   * // Rounds, but passes the gradient straight through.
   * block.add(
   *     Autograd.function(
   *         "quantize",
   *         inputs -> new NDList(inputs.head().round()),
   *         (inputs, outputs, outputGradients) -> outputGradients));
   * }</pre>
   *
   * @param name names the function in messages
   * @param forward runs on copies of the inputs that need no gradient. It may use no other array
   *     that needs one, such as a parameter, as that array would get none.
   */
  public static Function<NDList, NDList> function(
      String name, Function<NDList, NDList> forward, Backward backward) {
    Objects.requireNonNull(name, "name");
    Objects.requireNonNull(forward, "forward");
    Objects.requireNonNull(backward, "backward");
    return inputs -> {
      NDList constants = new NDList();
      for (NDArray input : inputs) {
        NDArray constant = input.stopGradient();
        constant.setName(input.getName());
        constants.add(constant);
      }
      NDList values = forward.apply(constants);
      requireConstants(name, values);
      return attach(name, inputs, values, backward);
    };
  }

  private static void requireConstants(String name, NDList values) {
    if (values == null || values.stream().anyMatch(Objects::isNull)) {
      throw Errors.badArgument("%s: the forward function gave null for an output", name);
    }
    if (Gradients.isRecording() && values.stream().anyMatch(Autograd::isTracked)) {
      throw Errors.badArgument(
          "%s: the forward function uses an array that needs a gradient, such as a parameter, but is"
              + " not among the inputs. Pass it as an input, or use its stopGradient()",
          name);
    }
  }

  /**
   * Declares that {@code values} were computed from {@code inputs}, with {@code backward} as the
   * gradient, and gives a new array for each value. The values' own history is ignored. Like any
   * op, this is recorded only while a collector is open, and its results belong to the manager of
   * its first input.
   *
   * @param name names the computation in messages
   */
  public static NDList attach(String name, NDList inputs, NDList values, Backward backward) {
    if (inputs.isEmpty()) {
      throw Errors.badArgument("%s: a custom gradient needs at least one input", name);
    }
    NDManager manager = inputs.head().getManager();
    BackwardAdapter adapter = new BackwardAdapter(backward);
    List<dev.tenon.NDArray> outputs =
        Gradients.isRecording()
            ? Errors.get(
                () -> CustomGradient.attach(name, Ops.values(inputs), Ops.values(values), adapter))
            : values.stream().map(value -> Ops.op("copy", value)).collect(Collectors.toList());
    NDList results = TenonNDArray.ownAll(manager, outputs);
    for (int i = 0; i < results.size(); i++) {
      results.get(i).setName(values.get(i).getName());
    }
    return results;
  }
}
