package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import dev.tenon.HeldGraphs;
import dev.tenon.LossScale;
import dev.tenon.Round;
import dev.tenon.Settings;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * DJL's gradient contract, for the whole process: gradients add up within one collector and start
 * from zero in the next. Each collector is a {@link Round}, so opening one touches no array.
 *
 * <p>A graph stays usable after a backward pass, so that losses can share a trunk. When the
 * collector closes, the values that its passes went through become constants.
 *
 * <p>Recording is not per thread, because DJL opens a collector on one thread and may run the
 * forward pass on others.
 */
final class Gradients {
  private static final AtomicBoolean COLLECTING = new AtomicBoolean();
  private static final ThreadLocal<Boolean> UPDATING = ThreadLocal.withInitial(() -> false);

  private static volatile Round round = Round.next();
  private static volatile boolean keptUntilStep = Settings.isOn("tenon.keep.gradients");

  /** Whether a backward pass has run since the graphs were last released. */
  private static volatile boolean holdsGraphs;

  private Gradients() {}

  static void startCollecting() {
    if (!COLLECTING.compareAndSet(false, true)) {
      throw new IllegalStateException(
          "a GradientCollector is already open; close it before opening another");
    }
    MixedTraining.noteCollectorOpened();
    if (!keptUntilStep) {
      zeroAll();
    }
  }

  static void stopCollecting() {
    COLLECTING.set(false);
    retireGraphs();
  }

  private static void retireGraphs() {
    holdsGraphs = false;
    Errors.run(HeldGraphs::retire);
  }

  static void backward(NDArray loss) {
    dev.tenon.NDArray value = Ops.value(loss);
    if (!Errors.get(value::isTracked)) {
      throw new IllegalStateException(
          "backward: nothing was recorded for the loss. Compute it while this GradientCollector is"
              + " open, from arrays on which setRequiresGradient(true) was called before. The"
              + " weights of an ONNX model are frozen unless it was loaded with the option"
              + " \"trainParam\"");
    }
    holdsGraphs = true;
    BackwardAdapter.pass(
        "backward",
        () -> {
          LossScale scale = MixedTraining.scaleForBackward();
          if (scale == null) {
            HeldGraphs.backward(value, round);
          } else {
            HeldGraphs.backward(value, round, scale);
          }
          return null;
        });
    // DJL's other engines allow a pass after the collector has closed, and no close will follow it.
    if (!COLLECTING.get()) {
      retireGraphs();
    }
  }

  static boolean isRecording() {
    return COLLECTING.get() && !isUpdating();
  }

  static Round round() {
    return round;
  }

  static void zeroAll() {
    round = Round.next();
  }

  static void setKeptUntilStep(boolean kept) {
    keptUntilStep = kept;
  }

  static boolean isUpdating() {
    return UPDATING.get();
  }

  /**
   * Runs an optimiser's update of {@code weight}, which is never recorded, as a step may be taken
   * with the collector still open.
   */
  static void update(NDArray weight, Runnable update) {
    if (isUpdating()) {
      update.run();
      return;
    }
    // The graphs share the weights, which could otherwise not be updated where they lie.
    if (holdsGraphs) {
      holdsGraphs = false;
      Errors.run(HeldGraphs::release);
    }
    UPDATING.set(true);
    try {
      update.run();
    } finally {
      UPDATING.set(false);
    }
    if (keptUntilStep && weight.hasGradient()) {
      Errors.run(Ops.value(weight)::zeroGrad);
    }
  }
}
