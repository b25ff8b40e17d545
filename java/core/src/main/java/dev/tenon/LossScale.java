package dev.tenon;

import java.util.List;

/**
 * Dynamic loss scaling, for a loop of your own under {@link MixedPrecision} with float16. A
 * backward pass multiplies the loss by the scale, so that small gradients survive in 16 bits, and
 * divides each weight's gradient by it again. The scale stays on its device, so no step waits to
 * read it.
 *
 * <pre>{@code
 * scale.backward(loss, Round.REPLACE);
 * NDArray skip = scale.update(List.of(weight.grad()));
 * Op.named("sgd_update").invokeAll(weight, weight.grad(), null, 0.1, 0, 0, 1, -1, skip);
 * }</pre>
 */
public final class LossScale implements AutoCloseable {
  private static final double FIRST_SCALE = 65536;

  final NDArray scale;
  private final NDArray goodSteps;

  /** Starts at 65,536, on that device. */
  public LossScale(Device device) {
    scale = Op.named("full").invoke(new long[0], FIRST_SCALE, DType.FLOAT32, device).keep();
    goodSteps = Op.named("zeros").invoke(new long[0], DType.INT64, device).keep();
  }

  /** Like {@link NDArray#backward()}. A gradient that overflowed holds a NaN or an infinity. */
  public void backward(NDArray loss, Round round) {
    loss.backward(null, scale, round, 0);
  }

  /**
   * Halves the scale if a gradient overflowed, and doubles it after 2,000 steps without that.
   *
   * @return whether one did, as a boolean array for the {@code skip} of the update ops
   */
  public NDArray update(List<NDArray> gradients) {
    return Op.named("update_loss_scale").invoke(scale, goodSteps, gradients);
  }

  /** The present scale. This waits for the device. */
  public float value() {
    return scale.toFloatArray()[0];
  }

  /** The steps since the scale last changed. This waits for the device. */
  public long goodSteps() {
    return goodSteps.toLongArray()[0];
  }

  /** Goes on from what {@link #value} and {@link #goodSteps} gave. */
  public void restore(float value, long steps) {
    if (!(value > 0) || Float.isInfinite(value) || steps < 0) {
      throw new InvalidArgumentException(
          "a loss scale must be positive and finite, with a count of at least 0, but these are "
              + value
              + " and "
              + steps);
    }
    Op assign = Op.named("assign").inPlace();
    assign.invoke(scale, value);
    assign.invoke(goodSteps, steps);
  }

  @Override
  public void close() {
    scale.close();
    goodSteps.close();
  }
}
