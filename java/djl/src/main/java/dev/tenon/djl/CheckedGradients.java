package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import java.util.ArrayList;
import java.util.List;

/**
 * Closes the gradients that DJL's trainer looks at in its first step. It leaves them on the model's
 * manager, where they would pile up with each new trainer.
 */
final class CheckedGradients {
  private static final ThreadLocal<List<NDArray>> SEEN = new ThreadLocal<>();

  private CheckedGradients() {}

  static void closingThose(Runnable firstStep) {
    SEEN.set(new ArrayList<>());
    try {
      firstStep.run();
    } finally {
      endCheck();
    }
  }

  static void note(NDArray gradient) {
    List<NDArray> seen = SEEN.get();
    if (seen != null) {
      seen.add(gradient);
    }
  }

  /** The check is over by the first update, and an optimiser may keep what it asks for. */
  static void endCheck() {
    List<NDArray> seen = SEEN.get();
    if (seen != null) {
      SEEN.remove();
      seen.forEach(NDArray::close);
    }
  }
}
