package dev.tenon;

import java.nio.file.Path;
import java.util.List;

/** Facts and settings of the whole process. */
public final class Tenon {
  private Tenon() {}

  /** The native library's release, as "major.minor.patch". */
  public static String version() {
    LibraryLoader.load();
    return CApi.string(CApi.LIB.tn_version());
  }

  /** The file that the native library was loaded from. */
  public static String libraryPath() {
    return LibraryLoader.load();
  }

  /** The number of threads that share a CPU op, the calling thread included. */
  public static int threads() {
    Frame frame = Frame.open();
    CApi.check(CApi.LIB.tn_cpu_threads(frame.address));
    return frame.bytes.getInt(0);
  }

  /** Sets that number; 0 restores the default. Results do not depend on it. */
  public static void setThreads(int count) {
    LibraryLoader.load();
    CApi.check(CApi.LIB.tn_cpu_set_threads(count));
  }

  /** The instruction sets that both the library and this CPU have, best first. */
  public static List<String> simdTargets() {
    LibraryLoader.load();
    return List.of(CApi.string(CApi.LIB.tn_cpu_simd_targets()).split(","));
  }

  /** The instruction set in use. */
  public static String simd() {
    LibraryLoader.load();
    return CApi.string(CApi.LIB.tn_cpu_simd());
  }

  /** Picks one of {@link #simdTargets()}. Results may differ in rounding. */
  public static void setSimd(String target) {
    CApi.check(CApi.LIB.tn_cpu_set_simd(Frame.open(Frame.sizeOf(target)).put(target)));
  }

  /** Sets how much goes to standard error: "trace", "debug", "info", "warn", "error" or "off". */
  public static void setLogLevel(String level) {
    CApi.check(CApi.LIB.tn_log_set_level(Frame.open(Frame.sizeOf(level)).put(level)));
  }

  /**
   * Makes the search for CUDA start in a folder or install root. If no GPU is usable yet, the next
   * request searches again, so a notebook need not restart.
   */
  public static void addCudaPath(Path folder) {
    CudaPath.add(folder.toAbsolutePath().toString());
  }

  /** The same for one or more folders, separated as in PATH. */
  public static void addCudaPath(String folders) {
    CudaPath.add(folders);
  }

  /**
   * A report on the build, the CPU, the driver, the cards, the CUDA libraries and the self-test.
   */
  public static String doctor() {
    return doctor(0);
  }

  static String doctor(int flags) {
    CudaPath.readProperty();
    return Frame.text(
        (text, capacity, length) ->
            CApi.check(CApi.LIB.tn_doctor_report(flags, text, capacity, length)));
  }

  /** That report, with the folders searched and the files that were not needed. */
  public static String doctorVerbose() {
    return doctor(CApi.DOCTOR_VERBOSE);
  }

  /** That report as one JSON object, which holds every detail. */
  public static String doctorJson() {
    return doctor(CApi.DOCTOR_JSON);
  }

  /** Counts the arrays that are neither closed nor collected, to find leaks with. */
  public static long liveArrays() {
    Frame frame = Frame.open();
    CApi.check(CApi.LIB.tn_array_live_count(frame.address));
    return frame.bytes.getLong(0);
  }
}
