package dev.tenon;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** The system, processor and C library that this JVM runs on. */
final class Host {
  /** The folders of the released jar. */
  static final List<String> RELEASED =
      List.of("linux-amd64", "linux-aarch64", "linux-musl-amd64", "mac-aarch64", "windows-amd64");

  private static final String SUPPORTED =
      "The supported systems are Linux with glibc 2.17 or later on x86-64 and arm64, Linux with"
          + " musl on x86-64, macOS 13.3 or later on Apple silicon, and Windows 10 or later on"
          + " x86-64.";

  /** Alpine's name for musl, and Debian's. */
  private static final Pattern MUSL =
      Pattern.compile("/(ld-musl-\\w+\\.so\\.1|\\w+-linux-musl/libc\\.so)\\b");

  private static final String PLATFORM =
      platform(System.getProperty("os.name"), System.getProperty("os.arch"), runsOnMusl());

  private Host() {}

  /** The name of this system's folder in the jar, such as "linux-amd64". */
  static String platform() {
    return PLATFORM;
  }

  static String platform(String osName, String osArch, boolean musl) {
    String system = osName.toLowerCase(Locale.ROOT).split(" ")[0].replace("darwin", "mac");
    String processor = osArch.replace("x86_64", "amd64").replace("arm64", "aarch64");
    return system + (musl && system.equals("linux") ? "-musl-" : "-") + processor;
  }

  static boolean isWindows() {
    return PLATFORM.startsWith("windows");
  }

  static boolean isMac() {
    return PLATFORM.startsWith("mac");
  }

  /** Says which systems the released jar serves, and what to do on another. */
  static String describeSupport(String platform) {
    if (RELEASED.contains(platform)) {
      return SUPPORTED;
    }
    String remedy =
        platform.equals("mac-amd64")
            ? "This JVM is for Intel processors, which are not supported on macOS; on Apple"
                + " silicon, use a JVM for aarch64."
            : "This system is not supported; on it, the library must be built from source.";
    return remedy + "\n" + SUPPORTED;
  }

  /** What the process has loaded decides, since a system may have both C libraries. */
  private static boolean runsOnMusl() {
    try {
      String mapped = Files.readString(Path.of("/proc/self/maps"), StandardCharsets.ISO_8859_1);
      return MUSL.matcher(mapped).find();
    } catch (IOException e) {
      return Files.exists(Path.of("/etc/alpine-release"));
    }
  }
}
