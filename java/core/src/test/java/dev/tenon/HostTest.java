package dev.tenon;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostTest {
  @ParameterizedTest
  @CsvSource({
    "Linux, amd64, false, linux-amd64, true",
    "Linux, x86_64, false, linux-amd64, true",
    "Linux, aarch64, false, linux-aarch64, true",
    "Linux, amd64, true, linux-musl-amd64, true",
    "Mac OS X, aarch64, false, mac-aarch64, true",
    "Darwin, arm64, false, mac-aarch64, true",
    "Windows Server 2025, amd64, false, windows-amd64, true",
    "Linux, aarch64, true, linux-musl-aarch64, false",
    "Mac OS X, x86_64, false, mac-amd64, false",
    "Windows 11, aarch64, false, windows-aarch64, false",
    "FreeBSD, amd64, false, freebsd-amd64, false"
  })
  void theFolderFollowsFromSystemProcessorAndLibc(
      String name, String processor, boolean musl, String folder, boolean supported) {
    assertEquals(folder, Host.platform(name, processor, musl));
    assertEquals(supported, !Host.describeSupport(folder).contains("not supported"));
  }

  @Test
  void anIntelJvmOnAMacIsToldToGetAnArmOne() {
    assertTrue(Host.describeSupport("mac-amd64").contains("use a JVM for aarch64"));
  }
}
