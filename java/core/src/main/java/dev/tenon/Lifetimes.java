package dev.tenon;

/** What an owner of many arrays needs so that the garbage collector can take them early. */
public final class Lifetimes {
  private Lifetimes() {}

  /** Gives a way to close an array that does not keep the array from being collected. */
  public static Runnable closerOf(NDArray array) {
    return array.closer();
  }

  /**
   * Says that unclosed arrays of about this size have probably become unreachable. Once that adds
   * up to enough, a later op starts a collection.
   */
  public static void noteDropped(long bytes) {
    Garbage.noteDropped(bytes);
  }
}
