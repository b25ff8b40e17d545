package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.types.DataType;
import dev.tenon.Scope;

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
      boolean widens =
          inputs.size() > FIRST_STATE && Types.is16BitFloat(inputs.get(0).getDataType());
      Gradients.update(
          inputs.get(0),
          widens ? () -> runInFloat32(op, inputs, arguments) : () -> Ops.opAll(op, arguments));
    }
  }

  /**
   * DJL makes state of the weight's type. But squares of gradients underflow in 16 bits, and slow
   * averages stand still, so the state becomes float32 for good.
   */
  private static void runInFloat32(String op, NDList inputs, Object[] arguments) {
    NDArray weight = inputs.get(0);
    Ops.value(weight); // Refuses a foreign weight before any state has changed.
    for (NDArray state : inputs.subNDList(FIRST_STATE)) {
      if (Types.is16BitFloat(state.getDataType())) {
        state.intern(state.toType(DataType.FLOAT32, false));
      }
    }
    Scope.run(
        () -> {
          dev.tenon.NDArray wide = Ops.op("astype", weight, DataType.FLOAT32);
          arguments[0] = wide;
          arguments[1] = Ops.op("astype", inputs.get(1), DataType.FLOAT32);
          Ops.opAll(op, arguments);
          Ops.inPlace("assign", weight, wide);
        });
  }
}
