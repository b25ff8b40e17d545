package dev.tenon;

import java.nio.file.Path;

/**
 * Times every op and gradient in the process, DJL's included.
 *
 * <pre>{@code
 * Profiler.start();
 * EasyTrain.fit(trainer, 1, data, null);
 * Profiler.stop();
 * System.out.print(Profiler.report());
 * Profiler.writeTrace(Path.of("trace.json"));
 * }</pre>
 */
public final class Profiler {
  private Profiler() {}

  /** Starts timing, and drops any earlier profile. */
  public static void start() {
    LibraryLoader.load();
    CApi.check(CApi.LIB.tn_profile_start());
  }

  /** Stops timing, and keeps the profile. */
  public static void stop() {
    LibraryLoader.load();
    CApi.check(CApi.LIB.tn_profile_stop());
  }

  /** A table of the time that each op took, the most costly first. */
  public static String report() {
    return Frame.text(
        (text, capacity, length) -> CApi.check(CApi.LIB.tn_profile_report(text, capacity, length)));
  }

  /** Writes the first million calls, with their shapes, in Chrome's trace format. */
  public static void writeTrace(Path file) {
    String path = file.toAbsolutePath().toString();
    CApi.check(CApi.LIB.tn_profile_write_trace(Frame.open(Frame.sizeOf(path)).put(path)));
  }
}
