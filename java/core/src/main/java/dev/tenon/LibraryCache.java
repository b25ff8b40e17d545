package dev.tenon;

import java.io.File;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A folder that holds unpacked libraries, each in a subfolder named after its content. */
final class LibraryCache {
  private static final int NAME_BYTES = 12;

  private final String folder;
  private final boolean amongOtherUsers;

  LibraryCache(String folder, boolean amongOtherUsers) {
    this.folder = folder;
    this.amongOtherUsers = amongOtherUsers;
  }

  /** The folders to try, in order. Any of them may turn out read-only or mounted noexec. */
  static List<LibraryCache> candidates() {
    List<LibraryCache> caches = new ArrayList<>();
    String chosen = Settings.get("tenon.cache.dir");
    if (chosen != null) {
      caches.add(new LibraryCache(chosen, false));
    }
    String userCaches = Settings.variable(Host.isWindows() ? "LOCALAPPDATA" : "XDG_CACHE_HOME");
    if (userCaches == null) {
      String inHome = Host.isMac() ? "Library/Caches" : ".cache";
      userCaches = System.getProperty("user.home") + File.separator + inHome;
    }
    // A user with no account entry, as in some containers, has the home "?".
    if (new File(userCaches).isAbsolute()) {
      caches.add(new LibraryCache(userCaches + File.separator + "tenon", false));
    }
    String user = System.getProperty("user.name", "").replaceAll("[^A-Za-z0-9._-]", "_");
    String temporary = System.getProperty("java.io.tmpdir") + File.separator + "tenon-" + user;
    caches.add(new LibraryCache(temporary, true));
    return caches;
  }

  /** Gives a file that holds {@code content}, writing it only if it is missing or damaged. */
  Path unpack(String fileName, byte[] content) throws IOException {
    Path file = root().resolve(nameOf(content)).resolve(fileName);
    if (holds(file, content)) {
      return file;
    }
    Files.createDirectories(file.getParent());
    Path partial = Files.createTempFile(file.getParent(), fileName, ".part");
    try {
      Files.write(partial, content);
      if (isPosix(partial)) {
        // An image's builder may fill the cache for another user.
        Files.setPosixFilePermissions(partial, PosixFilePermissions.fromString("rwxr-xr-x"));
      }
      Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      // Windows refuses to replace a library that a faster JVM has already loaded.
      if (!holds(file, content)) {
        throw e;
      }
    } finally {
      Files.deleteIfExists(partial);
    }
    return file;
  }

  /** Gives a folder into which JNA can unpack its own library, and from which that may run. */
  Path folderForJna() throws IOException {
    // JNA goes through System.load, which on Windows may know only the ANSI code page.
    Charset system = Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8"));
    if (!system.newEncoder().canEncode(folder)) {
      throw new IOException(
          "its name has letters that the system's encoding, " + system + ", lacks");
    }
    Path scratch = Files.createDirectories(root().resolve("jna"));
    Path trial = Files.createTempFile(scratch, "trial", null);
    try {
      if (isPosix(trial)) {
        Files.setPosixFilePermissions(trial, PosixFilePermissions.fromString("rwx------"));
        if (!Files.isExecutable(trial)) {
          throw new IOException("its file system is mounted noexec");
        }
      }
    } finally {
      Files.delete(trial);
    }
    return scratch;
  }

  private Path root() throws IOException {
    Path root = Path.of(folder).toAbsolutePath();
    if (amongOtherUsers && isPosix(root)) {
      createPrivate(root);
    }
    return root;
  }

  private static boolean isPosix(Path path) {
    return path.getFileSystem().supportedFileAttributeViews().contains("posix");
  }

  /** Whoever can write to the folder can swap the library between our check and its loading. */
  private static void createPrivate(Path root) throws IOException {
    Files.createDirectories(
        root, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    PosixFileAttributes found =
        Files.readAttributes(root, PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
    Path ours = Files.createTempFile(root, "owner", null);
    try {
      if (!found.owner().equals(Files.getOwner(ours))
          || found.permissions().contains(PosixFilePermission.GROUP_WRITE)
          || found.permissions().contains(PosixFilePermission.OTHERS_WRITE)) {
        throw new IOException("other users can write to it");
      }
    } finally {
      Files.delete(ours);
    }
  }

  private static boolean holds(Path file, byte[] content) throws IOException {
    return Files.isRegularFile(file)
        && Files.size(file) == content.length
        && Arrays.equals(Files.readAllBytes(file), content);
  }

  private static String nameOf(byte[] content) {
    try {
      byte[] digest = MessageDigest.getInstance("SHA-256").digest(content);
      return new BigInteger(1, digest, 0, NAME_BYTES).toString(16);
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every JVM has SHA-256", e);
    }
  }

  @Override
  public String toString() {
    return folder;
  }
}
