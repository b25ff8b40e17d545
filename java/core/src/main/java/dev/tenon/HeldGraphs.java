package dev.tenon;

/**
 * Backward passes whose graphs stay usable until the program releases them all at once. The DJL
 * engine is built on this, and releases every held graph of the process when a collector closes.
 *
 * <pre>{@code
 * HeldGraphs.backward(firstLoss, round);
 * HeldGraphs.backward(secondLoss, round); // may share ops with the first
 * HeldGraphs.retire(); // a value that carries over to the next step is now a constant
 * }</pre>
 */
public final class HeldGraphs {
  private HeldGraphs() {}

  /** Like {@link NDArray#backward(NDArray, Round, boolean)}, and holds the graph. */
  public static void backward(NDArray loss, Round round) {
    loss.backward(null, null, round, CApi.HOLD_GRAPH);
  }

  /** Like {@link LossScale#backward}, and holds the graph. */
  public static void backward(NDArray loss, Round round, LossScale scale) {
    loss.backward(null, scale.scale, round, CApi.HOLD_GRAPH);
  }

  /** Frees what the held graphs have saved. A later pass that reaches one of them fails. */
  public static void release() {
    LibraryLoader.load();
    CApi.check(CApi.LIB.tn_release_held_graphs(0));
  }

  /** Releases the held graphs. Their values, and those released before, become constants. */
  public static void retire() {
    LibraryLoader.load();
    CApi.check(CApi.LIB.tn_release_held_graphs(1));
  }
}
