package dev.tenon.djl;

import ai.djl.engine.EngineException;
import dev.tenon.InvalidArgumentException;
import dev.tenon.InvalidHandleException;
import dev.tenon.InvalidStateException;
import dev.tenon.TenonException;
import dev.tenon.UnsupportedException;
import java.util.Locale;
import java.util.function.Supplier;

/** Turns Tenon's exceptions into those that DJL programs catch, with the original as the cause. */
final class Errors {
  private Errors() {}

  static RuntimeException translate(TenonException e) {
    if (e instanceof InvalidArgumentException) {
      return new IllegalArgumentException(inDjlsTerms(e.getMessage()), e);
    }
    if (e instanceof InvalidHandleException || e instanceof InvalidStateException) {
      return new IllegalStateException(e.getMessage(), e);
    }
    if (e instanceof UnsupportedException) {
      return new UnsupportedOperationException(inDjlsTerms(e.getMessage()), e);
    }
    return new EngineException(e.getMessage(), e);
  }

  /** The engine's advice names its own ops, which a DJL program knows as other methods. */
  private static String inDjlsTerms(String message) {
    return message
        .replace("with astype", "with toType")
        .replace("with to_device", "with toDevice")
        .replace("through stop_gradient", "through stopGradient");
  }

  static <T> T get(Supplier<T> call) {
    try {
      return call.get();
    } catch (TenonException e) {
      throw translate(e);
    }
  }

  static void run(Runnable call) {
    try {
      call.run();
    } catch (TenonException e) {
      throw translate(e);
    }
  }

  static IllegalArgumentException badArgument(String format, Object... values) {
    return new IllegalArgumentException(String.format(Locale.ROOT, format, values));
  }

  static UnsupportedOperationException unsupported(String method) {
    return new UnsupportedOperationException("the Tenon engine does not support " + method);
  }
}
