package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.tenon.Tenon;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Runs the main method of a test class or a sample in a JVM of its own. */
final class OwnJvm {
  private static final int PATIENCE_MINUTES = 5;

  private OwnJvm() {}

  /** Requires it to end with status 0, and gives all that it printed. */
  static String run(Path folder, Class<?> main, String... options)
      throws IOException, InterruptedException {
    return launch(folder, main.getName(), options);
  }

  /** The same for a program of one source file. */
  static String runSource(Path folder, Path source) throws IOException, InterruptedException {
    return launch(folder, source.toString());
  }

  private static String launch(Path folder, String program, String... options)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    command.addAll(List.of(options));
    command.add("-Dtenon.library.path=" + Tenon.libraryPath());
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), program));
    Path log = folder.resolve("output");
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
    builder.environment().put("OPT_OUT_TRACKING", "true");
    builder.environment().put("DJL_OFFLINE", "true");
    Process process = builder.start();
    try {
      assertTrue(process.waitFor(PATIENCE_MINUTES, TimeUnit.MINUTES), "the JVM did not end");
    } finally {
      process.destroyForcibly();
    }
    assertEquals(0, process.exitValue(), Files.readString(log));
    return Files.readString(log);
  }
}
