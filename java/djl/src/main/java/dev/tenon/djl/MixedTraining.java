package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.nn.Parameter;
import ai.djl.training.ParameterStore;
import ai.djl.training.Trainer;
import dev.tenon.DType;
import dev.tenon.LossScale;
import dev.tenon.MixedPrecision;
import dev.tenon.Scope;
import dev.tenon.Settings;
import dev.tenon.djl.workarounds.TrainingState;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * Mixed precision for a trainer. With float16 the process has one loss scale, because DJL's
 * backward pass does not say which trainer it is for.
 */
final class MixedTraining {
  private static volatile boolean on = Settings.isOn("tenon.mixed.precision");

  /** Made by the first trainer that needs it, and never closed. */
  private static LossScale sharedScale;

  /** Whether the open collector has recorded float16 values, whose gradients need the scale. */
  private static volatile boolean scalesBackward;

  /** Null unless the 16-bit type is float16. */
  final LossScale scale;

  private MixedTraining(LossScale scale) {
    this.scale = scale;
  }

  static void setOn(boolean wanted) {
    on = wanted;
  }

  /** Null if the setting is off. */
  static MixedTraining forDevices(Device[] devices) {
    if (!on) {
      return null;
    }
    for (Device device : devices) {
      dev.tenon.Device ours = Types.toTenon(device);
      if (Errors.get(() -> MixedPrecision.dtypeOn(ours)) == DType.FLOAT16) {
        return new MixedTraining(scaleOn(Types.toTenon(devices[0])));
      }
    }
    return new MixedTraining(null);
  }

  private static synchronized LossScale scaleOn(dev.tenon.Device device) {
    if (sharedScale == null) {
      sharedScale = Errors.get(() -> new LossScale(device));
    }
    return sharedScale;
  }

  /** Null if the backward passes of the open collector need none. */
  static synchronized LossScale scaleForBackward() {
    return scalesBackward ? sharedScale : null;
  }

  static void noteCollectorOpened() {
    scalesBackward = false;
  }

  /** Results come back as float32, so that losses, evaluators and the program see no change. */
  NDList forward(Supplier<NDList> pass) {
    if (scale != null && Gradients.isRecording()) {
      scalesBackward = true;
    }
    NDList results = new NDList();
    for (NDArray result : MixedPrecision.call(pass)) {
      DataType type = result.getDataType();
      boolean isNarrow = Types.is16BitFloat(type);
      NDArray wide = isNarrow ? result.toType(DataType.FLOAT32, false) : result;
      wide.setName(result.getName());
      results.add(wide);
    }
    return results;
  }

  /** Takes a step that changes nothing if a gradient has overflowed. */
  void step(Trainer trainer, boolean hasOwnUpdates, Runnable step) {
    List<dev.tenon.NDArray> weights = scale == null ? List.of() : trainedCopies(trainer);
    if (weights.isEmpty()) {
      step.run();
      return;
    }
    try (dev.tenon.NDArray skip = Errors.get(() -> Scope.call(() -> updateScale(weights)))) {
      if (!hasOwnUpdates) {
        Updates.skippingIf(skip, step);
      } else if (Errors.get(skip::toLongArray)[0] == 0) {
        step.run();
      } else {
        // Gradients that are kept until the step would otherwise stay infinite.
        weights.forEach(weight -> Errors.run(weight::zeroGrad));
      }
    }
  }

  private dev.tenon.NDArray updateScale(List<dev.tenon.NDArray> weights) {
    List<dev.tenon.NDArray> gradients = new ArrayList<>();
    weights.forEach(weight -> gradients.add(weight.grad(Gradients.round())));
    return scale.update(gradients);
  }

  private static List<dev.tenon.NDArray> trainedCopies(Trainer trainer) {
    ParameterStore store = TrainingState.parameterStore(trainer);
    List<dev.tenon.NDArray> copies = new ArrayList<>();
    for (Parameter parameter : trainer.getModel().getBlock().getParameters().values()) {
      for (Device device : parameter.requiresGradient() ? trainer.getDevices() : new Device[0]) {
        copies.add(Ops.value(store.getValue(parameter, device, true)));
      }
    }
    return copies;
  }
}
