package dev.tenon;

import static dev.tenon.ErrorTest.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.jna.Native;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Method;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A library loads once in a JVM, so each case starts its own. */
@EnabledOnOs(value = OS.LINUX, disabledReason = "builds and damages ELF libraries")
class LoaderTest {
  private static final String FILE_NAME = "libtenon.so";

  @TempDir Path folder;
  private Path library;
  private Path classes;

  /** What each JVM is started through. */
  private List<String> launcher = List.of();

  /** Computes something, twice, and prints where the library came from or why it did not. */
  static final class Probe {
    public static void main(String[] arguments) {
      Thread.currentThread().setContextClassLoader(ClassLoader.getPlatformClassLoader());
      System.out.println(
          "lazy " + Device.gpu(0) + DType.BOOL + Generator.DEFAULT.getClass().getSimpleName());
      attempt();
      if (arguments.length > 0) {
        System.setProperty("tenon.library.path", arguments[0]);
      }
      attempt();
    }

    private static void attempt() {
      try {
        System.out.println("sum " + NDArray.ones(3).sum().item() + " from " + Tenon.libraryPath());
      } catch (LibraryLoadException e) {
        System.out.println("failed: " + e.getMessage());
      }
    }
  }

  /** Runs the probe in two class loaders that share nothing, as a web server runs two programs. */
  static final class TwoLoaders {
    public static void main(String[] arguments) throws Exception {
      List<URL> classPath = new ArrayList<>();
      for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
        classPath.add(Path.of(entry).toUri().toURL());
      }
      for (int turn = 0; turn < 2; turn++) {
        try (URLClassLoader loader =
            new URLClassLoader(
                classPath.toArray(new URL[0]), ClassLoader.getPlatformClassLoader())) {
          Method main = loader.loadClass(Probe.class.getName()).getMethod("main", String[].class);
          main.setAccessible(true);
          main.invoke(null, (Object) arguments);
        }
        System.gc();
      }
    }
  }

  /** Stands in for the jar with a copy of the classes, and no library until a test adds one. */
  @BeforeEach
  void copyClasses() throws IOException, URISyntaxException {
    library =
        Files.copy(
            Path.of(Tenon.libraryPath()),
            Files.createDirectory(folder.resolve("built")).resolve(FILE_NAME));
    classes = Files.createDirectories(folder.resolve("classes/dev/tenon"));
    try (Stream<Path> files = Files.list(originOf(Tenon.class).resolve("dev/tenon"))) {
      for (Path file : files.filter(Files::isRegularFile).collect(Collectors.toList())) {
        Files.copy(file, classes.resolve(file.getFileName()));
      }
    }
  }

  private static Path originOf(Class<?> type) throws URISyntaxException {
    return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
  }

  private void bundle() throws IOException {
    bundle(Host.platform());
  }

  private void bundle(String platform) throws IOException {
    Files.copy(
        library, Files.createDirectories(classes.resolve("lib/" + platform)).resolve(FILE_NAME));
  }

  private String probe(Map<String, String> variables, String... options) throws Exception {
    return probe(Probe.class, variables, List.of(options), List.of());
  }

  private String probe(
      Class<?> main, Map<String, String> variables, List<String> options, List<String> arguments)
      throws Exception {
    List<String> command = new ArrayList<>(launcher);
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of(
            "-XX:TieredStopAtLevel=1",
            "-Duser.home=" + folder.resolve("home"),
            "-Djava.io.tmpdir=" + folder));
    command.addAll(options);
    String classPath =
        folder.resolve("classes")
            + File.pathSeparator
            + originOf(Native.class)
            + File.pathSeparator
            + originOf(Probe.class);
    command.addAll(List.of("-cp", classPath, main.getName()));
    command.addAll(arguments);
    ProcessBuilder builder = new ProcessBuilder(command);
    builder
        .environment()
        .keySet()
        .removeIf(name -> name.matches("TENON_.*|XDG_CACHE_HOME|LD_LIBRARY_PATH"));
    builder.environment().putAll(variables);
    String output = run(builder);
    assertContains(output, "lazy gpu:0boolGenerator");
    return output;
  }

  private String run(ProcessBuilder builder) throws IOException, InterruptedException {
    Path log = Files.createTempFile(folder, "output", ".txt");
    Process process =
        builder
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    if (!process.waitFor(2, TimeUnit.MINUTES)) {
      process.destroyForcibly().waitFor();
    }
    String output = Files.readString(log);
    assertEquals(0, process.exitValue(), output);
    return output;
  }

  private Path compile(String name, String source, String... options) throws Exception {
    Path file = Files.writeString(folder.resolve("source.c"), source);
    Path output = folder.resolve(name);
    List<String> command =
        new ArrayList<>(
            List.of("cc", "-shared", "-fPIC", "-o", output.toString(), file.toString()));
    command.addAll(List.of(options));
    run(new ProcessBuilder(command));
    return output;
  }

  private static void assertContains(String output, String... fragments) {
    for (String fragment : fragments) {
      assertTrue(output.contains(fragment), "\"" + fragment + "\" is missing from:\n" + output);
    }
  }

  private void assertRefused(Path file, String... reasons) throws Exception {
    String output = probe(Map.of(), "-Dtenon.library.path=" + file);
    assertContains(output, "failed: ", file.toString());
    assertContains(output, reasons);
    assertFalse(output.contains("sum "), output);
  }

  @Test
  void theJarsLibraryIsUnpackedIntoTheUsersCache() throws Exception {
    bundle();
    assertContains(
        probe(Map.of(), "-Djava.library.path=" + library.getParent()),
        "sum 3.0 from " + folder.resolve("home/.cache/tenon"));
  }

  @Test
  void unusableCachesFallBackToTheTemporaryFolder() throws Exception {
    bundle();
    Path notAFolder = Files.createFile(folder.resolve("home"));
    assertContains(
        probe(Map.of("TENON_CACHE_DIR", notAFolder.toString())),
        "sum 3.0 from " + folder.resolve("tenon-"));
  }

  /** Gives the JVMs that follow a home and a temporary folder mounted with these options. */
  private void mount(String home, String temporary) throws Exception {
    Files.createDirectories(folder.resolve("home"));
    Files.createDirectories(folder.resolve("temporary"));
    String mounts = "mount -t tmpfs -o $1 none home && mount -t tmpfs -o $2 none temporary";
    launcher =
        List.of(
            "unshare",
            "-rm",
            "sh",
            "-c",
            mounts + " && shift 2 && exec \"$@\"",
            "sh",
            home,
            temporary);
    List<String> trial = new ArrayList<>(launcher);
    trial.add("true");
    assumeTrue(
        new ProcessBuilder(trial).directory(folder.toFile()).start().waitFor() == 0,
        "this system does not let a process have mounts of its own");
  }

  @ParameterizedTest
  @CsvSource({
    "ro, rw, temporary/tenon-",
    "noexec, rw, temporary/tenon-",
    "rw, ro, home/.cache/tenon",
    "rw, noexec, home/.cache/tenon"
  })
  void oneUsableFolderIsEnough(String home, String temporary, String used) throws Exception {
    bundle();
    mount(home, temporary);
    assertContains(
        probe(Map.of(), "-Djava.io.tmpdir=" + folder.resolve("temporary")),
        "sum 3.0 from " + folder.resolve(used));
  }

  @Test
  void withNoUsableFolderTheErrorGivesEachReasonAndARemedyThatWorks() throws Exception {
    bundle();
    mount("ro", "noexec");
    String temporary = "-Djava.io.tmpdir=" + folder.resolve("temporary");
    String output = probe(Map.of(), temporary);
    assertContains(output, "Read-only file system", "mounted noexec", "TENON_CACHE_DIR");
    String[] attempts = output.split("failed: ");
    assertEquals(attempts[1], attempts[2]);
    assertContains(
        probe(Map.of("TENON_CACHE_DIR", "chosen"), temporary),
        "sum 3.0 from " + folder.resolve("chosen"));
  }

  @Test
  void aNonAsciiHomeWorksInAnyLocale() throws Exception {
    bundle();
    // The shell spells the name, which this JVM could not in an ASCII locale.
    String home = "$PWD/$(printf 'Zo\\303\\253 \\346\\235\\216')";
    launcher = List.of("sh", "-c", "XDG_CACHE_HOME=\"" + home + "\" \"$@\" && rm -rf Zo*", "sh");
    assertContains(probe(Map.of("LC_ALL", "C.UTF-8")), "sum 3.0 from " + folder + "/Zoë 李/tenon/");
    assertContains(probe(Map.of("LC_ALL", "C")), "sum 3.0 from " + folder.resolve("tenon-"));
  }

  @Test
  void severalJvmsAtOnceMendOneDamagedCopy() throws Exception {
    bundle();
    byte[] whole = Files.readAllBytes(library);
    Path copy =
        new LibraryCache(folder.resolve("home/.cache/tenon").toString(), false)
            .unpack(FILE_NAME, whole);
    Files.write(copy, Arrays.copyOf(whole, whole.length / 2));
    for (String output : atOnce(4, () -> probe(Map.of()))) {
      assertContains(output, "sum 3.0 from " + copy);
    }
    assertArrayEquals(whole, Files.readAllBytes(copy));
    assertArrayEquals(new String[] {FILE_NAME}, copy.getParent().toFile().list());
  }

  private static <T> List<T> atOnce(int count, Callable<T> task) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(count);
    try {
      List<T> results = new ArrayList<>();
      for (Future<T> result : pool.invokeAll(Collections.nCopies(count, task))) {
        results.add(result.get());
      }
      return results;
    } finally {
      pool.shutdown();
    }
  }

  @Test
  void twoClassLoadersShareOneCopy() throws Exception {
    bundle();
    List<String> sums =
        probe(TwoLoaders.class, Map.of(), List.of(), List.of())
            .lines()
            .filter(line -> line.startsWith("sum 3.0 from "))
            .collect(Collectors.toList());
    assertEquals(4, sums.size());
    assertEquals(1, sums.stream().distinct().count());
  }

  @ParameterizedTest
  @CsvSource({"-Dos.arch=riscv64, -riscv64", "-Dos.name=FreeBSD, on freebsd-"})
  void anUnsupportedSystemIsToldWhichAreSupported(String pretence, String name) throws Exception {
    bundle();
    assertContains(
        probe(Map.of(), pretence),
        name,
        "not supported",
        "glibc 2.17",
        "musl",
        "macOS",
        "Windows 10");
  }

  @Test
  void aJvmThatHasLoadedMuslTakesTheLibraryForMusl() throws Exception {
    assumeTrue(Host.platform().equals("linux-amd64"), "this has a glibc JVM pass for one on musl");
    Map<String, String> onMusl =
        Map.of("LD_PRELOAD", compile("ld-musl-x86_64.so.1", "int nothing;").toString());
    bundle();
    assertContains(probe(onMusl), "failed: ", "it has no dev/tenon/lib/linux-musl-amd64/");
    bundle("linux-musl-amd64");
    assertContains(probe(onMusl), "sum 3.0 from ");
  }

  @Test
  void aMacKeepsItsCacheInTheLibraryFolder() throws Exception {
    probe(Map.of(), "-Dos.name=Mac OS X");
    assertTrue(Files.isDirectory(folder.resolve("home/Library/Caches/tenon")));
    assertFalse(Files.exists(folder.resolve("home/.cache")));
  }

  @Test
  void thePropertyBeatsTheVariableWhichBeatsTheJar() throws Exception {
    bundle();
    assertContains(
        probe(Map.of("TENON_LIBRARY_PATH", library.getParent().toString())),
        "sum 3.0 from " + library);
    assertContains(
        probe(Map.of("TENON_LIBRARY_PATH", "nowhere"), "-Dtenon.library.path=" + library),
        "sum 3.0 from " + library);
  }

  @Test
  void theSystemPathComesLast() throws Exception {
    assertContains(
        probe(Map.of("LD_LIBRARY_PATH", library.getParent().toString())),
        "sum 3.0 from " + library);
  }

  @Test
  void aFailureListsEveryPlaceAndRepeatsItself() throws Exception {
    String output =
        probe(
            Map.of(),
            "-Djava.library.path="
                + folder.resolve("a")
                + File.pathSeparator
                + folder.resolve("b"));
    assertContains(
        output,
        "the jar: it has no dev/tenon/lib/",
        folder.resolve("a/" + FILE_NAME) + ": no such file",
        folder.resolve("b/" + FILE_NAME) + ": no such file",
        "the system's search: ",
        "TENON_LIBRARY_PATH");
    String[] attempts = output.split("failed: ");
    assertEquals(attempts[1], attempts[2]);
  }

  @Test
  void aWrongPathIsAnErrorUntilItIsCorrected() throws Exception {
    bundle();
    String output =
        probe(
            Probe.class,
            Map.of("TENON_LIBRARY_PATH", "nowhere"),
            List.of(),
            List.of(library.toString()));
    assertContains(
        output,
        "TENON_LIBRARY_PATH, " + folder.resolve("nowhere") + ": no such file",
        "sum 3.0 from " + library);
  }

  @Test
  void damagedFilesAreRefusedWithoutACrash() throws Exception {
    byte[] whole = Files.readAllBytes(library);
    assertRefused(
        Files.write(folder.resolve("half.so"), Arrays.copyOf(whole, whole.length / 2)),
        "truncated");
    assertRefused(
        Files.writeString(folder.resolve("text.so"), "not a library ".repeat(100)), "ELF");
  }

  @Test
  void theHandshakeRefusesOtherLibraries() throws Exception {
    assertRefused(compile("foreign.so", "int other;"), "tn_abi_version");
    assertRefused(
        compile("old.so", "int tn_abi_version(void) { return 0; }"), "ABI version 0", "needs 2");
    assertRefused(
        compile("partial.so", "int tn_abi_version(void) { return 99; }"), "undefined symbol: tn_");
  }

  @Test
  void aMissingDependencyIsNamed() throws Exception {
    Path dependency = compile("libgone.so", "int gone(void) { return 1; }");
    Path dependent =
        compile(
            "needy.so",
            "int gone(void); int tn_abi_version(void) { return gone(); }",
            "-L.",
            "-lgone");
    Files.delete(dependency);
    assertRefused(dependent, "libgone.so");
  }

  @Test
  void theCacheWritesOnceAndRepairsDamage() throws IOException {
    LibraryCache cache = new LibraryCache(folder.resolve("cache").toString(), false);
    byte[] content = {1, 2, 3};
    Path file = cache.unpack("library", content);
    Object inode = Files.getAttribute(file, "unix:ino");
    assertEquals(file, cache.unpack("library", content));
    assertEquals(inode, Files.getAttribute(file, "unix:ino"));
    assertNotEquals(file, cache.unpack("library", new byte[] {1, 2, 4}));

    Files.write(file, new byte[] {1, 0, 3});
    assertArrayEquals(content, Files.readAllBytes(cache.unpack("library", content)));
  }

  @Test
  void racingWritersEachSeeAWholeFile() throws Exception {
    LibraryCache cache = new LibraryCache(folder.resolve("cache").toString(), true);
    byte[] content = Files.readAllBytes(library);
    for (byte[] seen : atOnce(6, () -> Files.readAllBytes(cache.unpack("library", content)))) {
      assertArrayEquals(content, seen);
    }
    assertArrayEquals(
        new String[] {"library"}, cache.unpack("library", content).getParent().toFile().list());
  }

  @Test
  void aTemporaryCacheThatOthersCanWriteIsRefused() throws IOException {
    Path open = Files.createDirectory(folder.resolve("open"));
    Files.setPosixFilePermissions(open, PosixFilePermissions.fromString("rwxrwxrwx"));
    assertFails(
        IOException.class,
        () -> new LibraryCache(open.toString(), true).unpack("library", new byte[1]),
        "other users");
  }
}
