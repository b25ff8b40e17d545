package dev.tenon;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Finds the native library and binds {@link CApi} to it.
 *
 * <p>No static initialiser does this, since a failed one leaves only NoClassDefFoundError for later
 * callers. Each call after a failure searches again, so it gives the same cause or finds it fixed.
 */
final class LibraryLoader {
  private static final String PATH_SETTING = "tenon.library.path";
  private static final String FILE_NAME = System.mapLibraryName("tenon");
  private static final int RTLD_NOW = 2;

  /** A library for macOS cannot pin itself in memory, as the others do. */
  private static final int MAC_RTLD_NODELETE = 0x80;

  private static final String JNA_FOLDER = "jna.tmpdir";

  private static volatile String loadedFrom;

  /** JNA starts in a static initialiser, so only its first failure tells the cause. */
  private static List<String> jnaFailures;

  private final List<String> failures = new ArrayList<>();

  private LibraryLoader() {}

  /** Loads the library unless that is done, and tells where it came from. */
  static String load() {
    if (loadedFrom == null) {
      synchronized (LibraryLoader.class) {
        if (loadedFrom == null) {
          new LibraryLoader().search();
          Settings.applyProperties();
        }
      }
    }
    return loadedFrom;
  }

  private void search() {
    checkJna();
    String given = Settings.get(PATH_SETTING);
    if (given != null) {
      String source = Settings.source(PATH_SETTING);
      if (!tryPath(source, given)) {
        throw failure("Correct " + source + ", or unset it to use the library in the jar.");
      }
    } else if (!tryJar() && !trySystem()) {
      throw failure("Set -D" + PATH_SETTING + " or TENON_LIBRARY_PATH to the file or its folder.");
    }
  }

  private void checkJna() {
    int pointerBytes = jnaFailures == null ? startJna() : 0;
    if (jnaFailures != null) {
      failures.addAll(jnaFailures);
      throw failure(
          "JNA (net.java.dev.jna:jna) must be on the class path, and needs a folder that it can"
              + " write to and run code from: -Dtenon.cache.dir or TENON_CACHE_DIR names one.");
    }
    if (pointerBytes != Long.BYTES) {
      failures.add("this JVM has " + pointerBytes * Byte.SIZE + "-bit pointers");
      throw failure("Use a 64-bit JVM.");
    }
  }

  /** Gives the size of a pointer. Left to itself, JNA would not get past a noexec home. */
  private int startJna() {
    List<String> reasons = new ArrayList<>();
    String folder = System.getProperty(JNA_FOLDER) == null ? folderForJna(reasons) : null;
    try {
      if (folder != null) {
        System.setProperty(JNA_FOLDER, folder);
      }
      return Native.POINTER_SIZE;
    } catch (LinkageError e) {
      reasons.add("JNA: " + e + (e.getCause() == null ? "" : ", caused by " + e.getCause()));
      jnaFailures = reasons;
      return 0;
    } finally {
      if (folder != null) {
        System.clearProperty(JNA_FOLDER);
      }
    }
  }

  private static String folderForJna(List<String> reasons) {
    for (LibraryCache cache : LibraryCache.candidates()) {
      try {
        return cache.folderForJna().toString();
      } catch (IOException | IllegalArgumentException e) {
        reasons.add("the cache " + cache + ": " + e);
      }
    }
    return null;
  }

  private boolean tryJar() {
    String resource = "lib/" + Host.platform() + "/" + FILE_NAME;
    byte[] content;
    // Our own class's loader: a thread's context loader may not see a jar added to a notebook.
    try (InputStream in = LibraryLoader.class.getResourceAsStream(resource)) {
      if (in == null) {
        return failed("the jar", "it has no dev/tenon/" + resource);
      }
      content = in.readAllBytes();
    } catch (IOException e) {
      return failed("the jar", "cannot read dev/tenon/" + resource + ": " + e);
    }
    for (LibraryCache cache : LibraryCache.candidates()) {
      try {
        if (tryPath("the jar's copy", cache.unpack(FILE_NAME, content).toString())) {
          return true;
        }
      } catch (IOException | InvalidPathException e) {
        failed("the jar's copy", "cannot unpack into " + cache + ": " + e);
      }
    }
    return false;
  }

  private boolean trySystem() {
    for (String folder : System.getProperty("java.library.path", "").split(File.pathSeparator)) {
      if (!folder.isEmpty() && tryPath("java.library.path", folder + File.separator + FILE_NAME)) {
        return true;
      }
    }
    return tryBind("the system's search", FILE_NAME);
  }

  private boolean tryPath(String source, String fileOrFolder) {
    String place = source + ", " + fileOrFolder;
    try {
      Path file = Path.of(fileOrFolder).toAbsolutePath();
      if (Files.isDirectory(file)) {
        file = file.resolve(FILE_NAME);
      }
      place = source + ", " + file;
      if (!Files.isRegularFile(file)) {
        return failed(place, "no such file");
      }
      ElfFile.checkComplete(file);
      return tryBind(place, file.toString());
    } catch (IOException | InvalidPathException e) {
      return failed(place, e.toString());
    }
  }

  private boolean tryBind(String place, String name) {
    // Resolving every symbol now turns a crash at some later call into an error here.
    int flags = RTLD_NOW | (Host.isMac() ? MAC_RTLD_NODELETE : 0);
    Map<String, ?> options = Host.isWindows() ? Map.of() : Map.of(Library.OPTION_OPEN_FLAGS, flags);
    try {
      NativeLibrary library = NativeLibrary.getInstance(name, options);
      bindAndClose(library);
      loadedFrom = library.getFile() == null ? name : library.getFile().getPath();
      return true;
    } catch (UnsatisfiedLinkError e) {
      // JNA's own message repeats itself for each spelling of the name that it tried.
      Throwable first = e.getSuppressed().length > 0 ? e.getSuppressed()[0] : e;
      return failed(place, String.valueOf(first.getMessage()).strip());
    }
  }

  @SuppressWarnings(
      "deprecation") // dispose() also exists in the older JNA that a notebook may hold
  private static void bindAndClose(NativeLibrary library) {
    try {
      int version = library.getFunction("tn_abi_version").invokeInt(new Object[0]);
      if (version < CApi.ABI_VERSION) {
        throw new UnsatisfiedLinkError(
            "it has ABI version " + version + ", and this jar needs " + CApi.ABI_VERSION);
      }
      CApi.bind(library);
    } finally {
      // The library stays in memory. While JNA has it open, JNA runs a thread that would keep
      // a server from unloading the application.
      library.dispose();
    }
  }

  private boolean failed(String place, String reason) {
    failures.add(place + ": " + reason);
    return false;
  }

  private LibraryLoadException failure(String remedy) {
    StringBuilder text =
        new StringBuilder("cannot load Tenon's native library on " + Host.platform());
    failures.forEach(failure -> text.append("\n  - ").append(failure));
    text.append('\n').append(Host.describeSupport(Host.platform()));
    return new LibraryLoadException(text.append('\n').append(remedy).toString());
  }
}
