package dev.tenon.djl.workarounds;

import ai.djl.training.optimizer.Adagrad;

/**
 * Looks up the stack in the two places where one of DJL's classes means something else by a call
 * than programs do. A look takes microseconds, so callers first rule out the common case.
 */
public final class Callers {
  /** DJL keeps this class to its package, so only its name can be given. */
  static final String FILE_READER = "ai.djl.ndarray.NDSerializer";

  /** Enough frames to get from here, through the engine, to whoever called it. */
  private static final int NEAR = 8;

  private Callers() {}

  /**
   * Whether a buffer comes from DJL's file reader, which marks it with the file's true byte order.
   * Programs leave the machine's bytes in buffers that are marked big-endian, as every new one is,
   * because DJL's other engines ignore the mark. {@code NDList.decode} is static and hands its
   * buffers straight to {@code NDManager.create}, so nothing but the caller tells the two apart.
   */
  public static boolean isFileReader() {
    return include(FILE_READER);
  }

  /**
   * Whether DJL's Adagrad is calling. It always asks for a sparse gradient, though a dense one
   * serves as well, whereas a program that asks for a sparse array must be refused. A trainer's
   * steps pass through the engine, but a program may also call {@code Optimizer.update} itself.
   */
  public static boolean isAdagrad() {
    return include(Adagrad.class.getName());
  }

  private static boolean include(String className) {
    return StackWalker.getInstance()
        .walk(frames -> frames.limit(NEAR).anyMatch(f -> f.getClassName().equals(className)));
  }
}
