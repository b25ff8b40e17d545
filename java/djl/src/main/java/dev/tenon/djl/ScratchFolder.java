package dev.tenon.djl;

import ai.djl.util.Utils;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.stream.Stream;

/** A temporary folder, which closing deletes with all that it holds. */
final class ScratchFolder implements AutoCloseable {
  final Path path;

  ScratchFolder() throws IOException {
    path = Files.createTempDirectory("tenon-").toAbsolutePath().normalize();
  }

  /** Copies in what a folder of any file system holds, at every depth. */
  void copyContents(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      for (Iterator<Path> each = files.filter(Files::isRegularFile).iterator(); each.hasNext(); ) {
        Path file = each.next();
        Files.copy(file, placeFor(folder.relativize(file).toString()));
      }
    }
  }

  /** Makes the folders for a file with this relative name, and gives the file's path. */
  Path placeFor(String name) throws IOException {
    Path file = path.resolve(name).normalize();
    if (!file.startsWith(path)) {
      throw new IOException(name + " lies outside the model's folder");
    }
    Files.createDirectories(file.getParent());
    return file;
  }

  /** For a folder that a program may never close, as it may never close its model. */
  void deleteOnExit() throws IOException {
    try (Stream<Path> files = Files.walk(path)) {
      files.forEach(file -> file.toFile().deleteOnExit());
    }
  }

  @Override
  public void close() {
    Utils.deleteQuietly(path);
  }
}
