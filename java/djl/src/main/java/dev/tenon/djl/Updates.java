package dev.tenon.djl;

import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDScope;

/** Runs an optimiser's op on what DJL passes: the weight, its gradient, and then the state. */
final class Updates {
  private static final int FIRST_STATE = 2;

  /** Says whether the step that this thread is taking must change nothing. */
  private static final ThreadLocal<dev.tenon.NDArray> SKIP = new ThreadLocal<>();

  private Updates() {}

  static void skippingIf(dev.tenon.NDArray skip, Runnable step) {
    SKIP.set(skip);
    try {
      step.run();
    } finally {
      SKIP.remove();
    }
  }

  /**
   * The op takes {@code states} arrays of state, of which DJL leaves out those it does not keep.
   */
  static void run(String op, NDList inputs, int states, Object... settings) {
    int arrays = FIRST_STATE + states;
    if (inputs.size() < FIRST_STATE || inputs.size() > arrays) {
      throw Errors.badArgument(
          "%s: needs a weight, a gradient and at most %d states, but got %d arrays",
          op, states, inputs.size());
    }
    // DJL makes state at the first step, and an NDScope around that step would close it.
    for (int i = FIRST_STATE; i < inputs.size(); i++) {
      NDScope.unregister(inputs.get(i));
    }
    Object[] arguments = inputs.toArray(new Object[arrays + settings.length + 1]);
    System.arraycopy(settings, 0, arguments, arrays, settings.length);
    try (dev.tenon.NDArray skip =
        SKIP.get() == null ? null : Ops.op("to_device", SKIP.get(), inputs.get(0).getDevice())) {
      arguments[arguments.length - 1] = skip;
      Gradients.update(inputs.get(0), () -> Ops.opAll(op, arguments));
    }
  }
}
