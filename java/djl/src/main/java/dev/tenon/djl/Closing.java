package dev.tenon.djl;

import dev.tenon.Settings;
import java.util.stream.Stream;

/** Notes where an array was closed, for the message that a later use of it gets. */
final class Closing {
  private static final String SETTING = "tenon.debug.close";

  private Closing() {}

  /** A trace of the present call, or null unless the setting asks for one. */
  static Throwable trace() {
    return Settings.isOn(SETTING)
        ? new Throwable("closed here, on thread " + Thread.currentThread().getName())
        : null;
  }

  /** Ends a sentence with the program's line in a trace, or with how to get a trace. */
  static String place(Throwable trace) {
    return trace == null
        ? "; run with -D" + SETTING + "=true to see where"
        : " at " + programFrame(trace);
  }

  /** The innermost frame that is the program's, or else the outermost one. */
  private static StackTraceElement programFrame(Throwable trace) {
    StackTraceElement[] frames = trace.getStackTrace();
    return Stream.of(frames)
        .filter(frame -> !isLibrary(frame.getClassName()))
        .findFirst()
        .orElse(frames.length == 0 ? null : frames[frames.length - 1]);
  }

  private static boolean isLibrary(String className) {
    return Stream.of(Closing.class, ManagedArray.class, TenonTrainer.class)
            .anyMatch(ours -> ours.getName().equals(className))
        || Stream.of("ai.djl.", "java.", "jdk.").anyMatch(className::startsWith);
  }
}
