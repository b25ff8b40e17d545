package dev.tenon;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * {@code java -jar tenon-core.jar [doctor] [--json] [--verbose]} prints the doctor's report, and
 * exits with 0 only if a GPU works. The examination runs in a second JVM, so that a library's crash
 * is a finding.
 */
public final class Main {
  private static final String USAGE =
      "usage: java -jar tenon-core.jar [doctor] [--json] [--verbose]";
  private static final String REPORT_PROPERTY = "tenon.doctor.report";
  private static final int MISUSE = 2;

  /** No library that ends the process by itself is likely to use this status. */
  private static final int CHILD_FOUND_GPU = 42;

  private Main() {}

  /** Runs the doctor, and exits. */
  public static void main(String[] arguments) {
    int status;
    try {
      status = run(arguments);
    } catch (TenonException | IOException | URISyntaxException | InterruptedException e) {
      System.err.println("tenon: " + e.getMessage());
      status = 1;
    }
    System.exit(status);
  }

  private static int run(String[] arguments)
      throws IOException, URISyntaxException, InterruptedException {
    int flags = 0;
    for (String argument : arguments) {
      if (argument.equals("--json") || argument.equals("--verbose")) {
        flags |= argument.equals("--json") ? CApi.DOCTOR_JSON : CApi.DOCTOR_VERBOSE;
      } else if (List.of("help", "--help", "-h").contains(argument)) {
        System.out.println(USAGE);
        return 0;
      } else if (!argument.equals("doctor")) {
        System.err.println("tenon: unexpected argument '" + argument + "'\n" + USAGE);
        return MISUSE;
      }
    }
    LibraryLoader.load();
    String report = System.getProperty(REPORT_PROPERTY);
    if (report != null) {
      Runtime.getRuntime().halt(examine(flags, report) > 0 ? CHILD_FOUND_GPU : 1);
    }
    Path folder;
    try {
      folder = Files.createTempDirectory("tenon-doctor");
    } catch (IOException nowhereToWrite) {
      return reportFromHere(flags);
    }
    return reportFromChild(flags, arguments, folder);
  }

  private static int examine(int flags, String report) {
    CudaPath.readProperty();
    Frame frame = Frame.open(Frame.sizeOf(report));
    CApi.check(CApi.LIB.tn_doctor_write(flags, frame.put(report), frame.address));
    return frame.bytes.getInt(0);
  }

  private static int reportFromHere(int flags) {
    System.out.print(Tenon.doctor(flags));
    return Device.gpuCount() > 0 ? 0 : 1;
  }

  private static int reportFromChild(int flags, String[] arguments, Path folder)
      throws IOException, URISyntaxException, InterruptedException {
    Path report = folder.resolve("report");
    Path crashLog = folder.resolve("crash.log");
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:ErrorFile=" + crashLog, "-XX:-CreateCoredumpOnCrash"));
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith("tenon.") || name.startsWith("jna.") || name.equals("user.home")) {
        command.add("-D" + name + "=" + System.getProperty(name));
      }
    }
    command.add("-Dtenon.library.path=" + Tenon.libraryPath());
    command.add("-D" + REPORT_PROPERTY + "=" + report);
    command.add("-cp");
    command.add(jarOf(Main.class) + java.io.File.pathSeparator + jarOf(com.sun.jna.Native.class));
    command.add(Main.class.getName());
    command.addAll(List.of(arguments));
    try {
      Process child =
          new ProcessBuilder(command)
              .redirectErrorStream(true)
              .redirectOutput(ProcessBuilder.Redirect.DISCARD)
              .start();
      int status = child.waitFor();
      if (!Files.exists(report)) {
        return reportFromHere(flags);
      }
      System.out.print(Files.readString(report));
      return status == CHILD_FOUND_GPU ? 0 : 1;
    } finally {
      for (Path made : List.of(report, crashLog, folder)) {
        made.toFile().delete();
      }
    }
  }

  private static Path jarOf(Class<?> member) throws URISyntaxException {
    return Path.of(member.getProtectionDomain().getCodeSource().getLocation().toURI());
  }
}
