package dev.tenon;

import java.util.function.Supplier;

/**
 * Runs products and convolutions in 16 bits, while weights, their gradients and all sums stay
 * float32.
 *
 * <pre>{@code
 * Optimizer optimizer = new Optimizer("adam", weights).set("mixed_precision", 1);
 * Scope.run(() -> optimizer.minimize(MixedPrecision.call(() -> loss(batch))));
 * }</pre>
 *
 * <p>The 16-bit type is bfloat16, except on a card that lacks it or under {@link
 * Switch#MIXED_FLOAT16}. float16 needs a {@link LossScale}, which the optimiser's setting provides.
 */
public final class MixedPrecision {
  private static final ThreadLocal<Boolean> ON = ThreadLocal.withInitial(() -> false);

  private MixedPrecision() {}

  /** Runs {@code body}, with mixed precision for the ops and models that this thread calls. */
  public static <T> T call(Supplier<T> body) {
    boolean wasOn = ON.get();
    ON.set(true);
    try {
      return body.get();
    } finally {
      ON.set(wasOn);
    }
  }

  /** The 16-bit type that mixed precision uses on a device. */
  public static DType dtypeOn(Device device) {
    return Scope.call(
        () -> {
          NDArray nothing = Op.named("zeros").invoke(new long[] {0, 0}, DType.FLOAT32, device);
          return call(() -> nothing.matmul(nothing)).dtype();
        });
  }

  /** What this thread adds to the flags of a call. */
  static int flag() {
    return ON.get() ? CApi.MIXED : 0;
  }
}
