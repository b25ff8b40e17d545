package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.training.ParameterServer;
import ai.djl.training.optimizer.Optimizer;
import dev.tenon.Scope;
import java.util.function.Consumer;

/** Hands gradients to the optimiser. On one device it copies nothing, unlike DJL's default. */
final class TenonParameterServer implements ParameterServer {
  private final Optimizer optimizer;

  /** Hears of each parameter just before DJL copies it to the training devices. */
  private final Consumer<NDArray> beforeCopying;

  TenonParameterServer(Optimizer optimizer, Consumer<NDArray> beforeCopying) {
    this.optimizer = optimizer;
    this.beforeCopying = beforeCopying;
  }

  @Override
  public void init(String parameterId, NDArray[] value) {
    beforeCopying.accept(value[0]);
  }

  @Override
  public void update(String parameterId, NDArray[] params) {
    CheckedGradients.endCheck();
    ParameterServer.super.update(parameterId, params);
  }

  /**
   * With several devices, the first takes the step and the others copy its weights. Running the
   * optimiser on each, as DJL does, gives each another step count and state, so they drift apart.
   */
  @Override
  public void update(String parameterId, NDArray[] grads, NDArray[] params) {
    NDArray first = params[0];
    if (grads.length == 1) {
      Gradients.update(first, () -> optimizer.update(parameterId, first, grads[0]));
    } else {
      try (NDArray total = sum(grads, first.getDevice())) {
        Gradients.update(first, () -> optimizer.update(parameterId, first, total));
      }
    }
    for (int i = 1; i < params.length; i++) {
      NDArray replica = params[i];
      Gradients.update(replica, () -> Ops.inPlace("assign", replica, first));
    }
  }

  private static NDArray sum(NDArray[] grads, Device device) {
    return TenonNDArray.own(
        grads[0].getManager(),
        Scope.call(
            () -> {
              dev.tenon.NDArray total = Ops.op("to_device", grads[0], device);
              for (int i = 1; i < grads.length; i++) {
                Ops.inPlace("add", total, Ops.op("to_device", grads[i], device));
              }
              return total;
            }));
  }

  @Override
  public void close() {
    // It holds no arrays.
  }
}
