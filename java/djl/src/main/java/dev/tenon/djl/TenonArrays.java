package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import dev.tenon.Device;
import java.util.Objects;

/**
 * Converts between DJL's arrays and those of {@code dev.tenon}, with no copy.
 *
 * <pre>{@code
 * NDArray soft = TenonArrays.toDjl(manager, Op.named("silu").invoke(TenonArrays.toTenon(x)));
 * }</pre>
 *
 * <p>The result is the same array under another type. Both objects see a write, and gradients flow
 * from one to the other. Each is closed by itself. DJL counts a gradient only if its own collector
 * computed it, so after {@link dev.tenon.NDArray#backward()}, read gradients in {@code dev.tenon}.
 */
public final class TenonArrays {
  private TenonArrays() {}

  /**
   * The array as a {@code dev.tenon} one, which belongs to the caller or the caller's {@link
   * dev.tenon.Scope}. An array of another engine is copied to the CPU.
   */
  public static dev.tenon.NDArray toTenon(NDArray array) {
    Objects.requireNonNull(array, "array");
    if (array instanceof StringArray) {
      throw ForeignArrays.refusal(array);
    }
    return ForeignArrays.isForeign(array)
        ? ForeignArrays.read(array, Device.CPU)
        : Errors.get(Ops.value(array)::share);
  }

  /** The array as a DJL one that belongs to {@code manager}. It stays on its own device. */
  public static NDArray toDjl(NDManager manager, dev.tenon.NDArray array) {
    if (!(Objects.requireNonNull(manager, "manager") instanceof TenonNDManager)) {
      throw Errors.badArgument(
          "a %s belongs to another engine; convert with a manager of Tenon's, and pass the result"
              + " to NDManager.from()",
          manager.getClass().getName());
    }
    return TenonNDArray.own(manager, Errors.get(array::share));
  }
}
