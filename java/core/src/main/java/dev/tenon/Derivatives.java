package dev.tenon;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntConsumer;

/**
 * Gradients as ordinary arrays, which can be differentiated again, to any order.
 *
 * <pre>{@code
 * NDArray x = NDArray.of(new float[] {2}).setRequiresGrad(true);
 * NDArray slope = Derivatives.of(x.power(3), x); // 12
 * NDArray curvature = Derivatives.of(slope, x); // 12
 * }</pre>
 *
 * <p>These methods change no array's {@link NDArray#grad()}, and they keep the output's graph, so
 * other passes can follow. A later pass that needs a derivative which an op lacks throws an {@link
 * UnsupportedException} that names the op.
 */
public final class Derivatives {
  private Derivatives() {}

  /** The gradient of the sum of {@code output}'s elements with respect to {@code input}. */
  public static NDArray of(NDArray output, NDArray input) {
    return of(output, List.of(input)).get(0);
  }

  /** The gradient of the sum of {@code output}'s elements with respect to each input. */
  public static List<NDArray> of(NDArray output, List<NDArray> inputs) {
    return of(output, inputs, null);
  }

  /**
   * The gradient of {@code sum(output * seed)} with respect to each input, where the seed counts as
   * a constant. A later pass does reach the seed's own history.
   *
   * @param inputs arrays that require a gradient, or results of recorded ops
   * @param seed an array of the output's shape, or null for ones
   * @throws InvalidArgumentException if no gradient reaches an input, which is usually a mistake
   */
  public static List<NDArray> of(NDArray output, List<NDArray> inputs, NDArray seed) {
    return of(
        output,
        inputs,
        seed,
        position -> {
          throw new InvalidArgumentException(
              "no gradient reaches "
                  + name(inputs, position)
                  + ": the output was not computed from it by recorded ops. If zeros are meant, pass"
                  + " a last argument to Derivatives.of that accepts this input");
        });
  }

  /**
   * Like {@link #of(NDArray, List, NDArray)}, for inputs that the output may not depend on.
   *
   * @param whenUnreached is given the position of each input that no gradient reaches. Unless it
   *     throws, that input gets zeros.
   */
  public static List<NDArray> of(
      NDArray output, List<NDArray> inputs, NDArray seed, IntConsumer whenUnreached) {
    requireTracked(output, inputs);
    return Scope.call(
        () -> {
          List<NDArray> gradients = compute(output, inputs, seed);
          List<NDArray> results = new ArrayList<>();
          for (int i = 0; i < gradients.size(); i++) {
            NDArray input = inputs.get(i);
            NDArray gradient = gradients.get(i);
            if (gradient == null) {
              whenUnreached.accept(i);
              gradient = Op.named("zeros").invoke(input.shape(), input.dtype(), input.device());
            }
            results.add(linked(gradient, input));
          }
          return List.copyOf(results);
        });
  }

  private static void requireTracked(NDArray output, List<NDArray> inputs) {
    for (int i = 0; i < inputs.size(); i++) {
      if (!inputs.get(i).isTracked()) {
        throw new InvalidStateException(
            name(inputs, i)
                + " needs no gradient: call setRequiresGrad(true) on it before computing the output");
      }
    }
    if (!output.isTracked()) {
      throw new InvalidStateException(
          "nothing was recorded for the output, "
              + output.description()
              + ": compute it from an array that requires a gradient");
    }
  }

  private static String name(List<NDArray> inputs, int position) {
    return "input " + position + " (" + inputs.get(position).description() + ")";
  }

  /**
   * The gradient, with a derivative of zero added for its input. The next derivative of a linear
   * piece, such as a ReLU, is then zeros, and does not count as unreached.
   */
  private static NDArray linked(NDArray gradient, NDArray input) {
    return Op.named("where").invoke(true, gradient, input);
  }

  /** An input that no gradient reaches gets null. */
  private static List<NDArray> compute(NDArray output, List<NDArray> inputs, NDArray seed) {
    long[] handles = NDArray.handles(inputs);
    long root = output.handle();
    long seedHandle = seed == null ? 0 : seed.handle();
    Garbage.makeRoom(output.device());
    Frame frame = Frame.open(2L * handles.length * Long.BYTES);
    long given = frame.put(handles);
    int results = frame.reserve(handles.length * Long.BYTES);
    try {
      BackwardPass.runKeepingGraph(
          () ->
              CApi.LIB.tn_grad(
                  root,
                  seedHandle,
                  given,
                  handles.length,
                  CApi.RECORD_GRAD | CApi.OMIT_UNREACHED,
                  frame.address + results));
    } finally {
      Reference.reachabilityFence(output);
      Reference.reachabilityFence(inputs);
      Reference.reachabilityFence(seed);
    }
    return NDArray.adoptAll(frame.longsAt(results, handles.length));
  }
}
