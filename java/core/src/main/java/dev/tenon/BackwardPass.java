package dev.tenon;

import java.util.function.IntSupplier;

/**
 * A native backward call in progress on this thread. An exception cannot cross native frames, so a
 * custom gradient leaves it here, to be thrown when the call returns. Passes nest, since a custom
 * gradient may start one.
 */
final class BackwardPass {
  private static final ThreadLocal<BackwardPass> INNERMOST = new ThreadLocal<>();

  private boolean ranCustomGradient;
  private Throwable failure;

  /** Whether the running custom gradient has computed something out of the graph's sight. */
  private boolean leftGraph;

  private BackwardPass() {}

  /** Makes a call that uses its graph up, and so cannot be tried again. */
  static void run(IntSupplier call) {
    new BackwardPass().complete(call);
  }

  /**
   * Makes a call that changes nothing. If memory runs out it is tried again, unless a custom
   * gradient has run, whose effects are unknown.
   */
  static void runKeepingGraph(IntSupplier call) {
    BackwardPass pass = new BackwardPass();
    pass.complete(() -> Garbage.retrying(call, () -> !pass.ranCustomGradient));
  }

  private void complete(IntSupplier call) {
    BackwardPass enclosing = INNERMOST.get();
    INNERMOST.set(this);
    int status;
    try {
      status = call.getAsInt();
    } finally {
      INNERMOST.set(enclosing);
    }
    if (failure != null) {
      BackwardPass.<RuntimeException>rethrow(failure);
    }
    // The engine's own advice names flags of the C API.
    if (status == CApi.ERROR_STATE) {
      throw new InvalidStateException(
          "an earlier backward pass has released part of this graph; pass keepGraph = true in that"
              + " pass, or call stopGradient() on the values that carry over");
    }
    CApi.check(status);
  }

  /** Other JVM languages throw checked exceptions from any function. */
  @SuppressWarnings("unchecked")
  static <T extends Throwable> void rethrow(Throwable thrown) throws T {
    throw (T) thrown;
  }

  /** Runs a custom gradient in this thread's pass, and tells whether it succeeded. */
  static boolean runCustomGradient(Runnable gradient) {
    BackwardPass pass = INNERMOST.get();
    pass.ranCustomGradient = true;
    pass.leftGraph = false;
    try {
      // A gradient may need a graph of its own, even if the pass runs without recording.
      Frame.nested(() -> Scope.run(true, gradient));
      return true;
    } catch (Throwable thrown) {
      pass.failure = thrown;
      return false;
    }
  }

  /** Notes that Java is reading an array's elements, which no graph can follow. */
  static void noteRead(NDArray array) {
    BackwardPass pass = INNERMOST.get();
    if (pass != null && array.isTracked()) {
      pass.leftGraph = true;
    }
  }

  /** Notes that an array becomes the start of a graph of its own. */
  static void noteNewGraph() {
    BackwardPass pass = INNERMOST.get();
    if (pass != null) {
      pass.leftGraph = true;
    }
  }

  /** Whether the running custom gradient has done either. */
  static boolean hasLeftGraph() {
    return INNERMOST.get().leftGraph;
  }
}
