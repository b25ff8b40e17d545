package dev.tenon.djl;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Input as a file of the operating system, so that its size is known and the engine can open it. A
 * stream, a pipe or a file in a jar is copied to a temporary file, which closing deletes.
 */
final class LocalFile implements AutoCloseable {
  final Path path;

  /** What the user knows it as. */
  final String name;

  /** What closing deletes, in order. */
  private final List<Path> temporary;

  private LocalFile(Path path, String name, List<Path> temporary) {
    this.path = path;
    this.name = name;
    this.temporary = temporary;
  }

  static LocalFile of(Path path) throws IOException {
    Weights.requireReadable(path);
    if (path.getFileSystem() == FileSystems.getDefault()
        && (Files.isRegularFile(path) || Files.isDirectory(path))) {
      return new LocalFile(path, path.toString(), List.of());
    }
    if (path.toString().matches("(?s).*\\.safetensors\\.index.*\\.json")) {
      return copyWithShards(path);
    }
    try (InputStream in = Files.newInputStream(path)) {
      return copyOf(in, path.toString());
    }
  }

  static LocalFile copyOf(InputStream in, String name) throws IOException {
    Path file = Files.createTempFile("tenon-", "").toAbsolutePath();
    LocalFile copy = new LocalFile(file, name, List.of(file));
    try (OutputStream out = Files.newOutputStream(copy.path)) {
      in.transferTo(out);
    } catch (IOException | RuntimeException e) {
      copy.close();
      throw e;
    }
    return copy;
  }

  private static LocalFile copyWithShards(Path index) throws IOException {
    Path source = index.toAbsolutePath().getParent();
    String indexName = index.getFileName().toString();
    Path folder = Files.createTempDirectory("tenon-").toAbsolutePath();
    List<Path> made = new ArrayList<>(List.of(folder));
    LocalFile copy = new LocalFile(folder.resolve(indexName), index.toString(), made);
    try {
      for (String each : new ModelFolder(source).names()) {
        Path target = folder.resolve(each);
        boolean wanted = each.equals(indexName) || each.endsWith(".safetensors");
        // A name in an archive may hold this system's separator.
        if (wanted && folder.equals(target.getParent())) {
          made.add(0, target);
          Files.copy(source.resolve(each), target);
        }
      }
    } catch (IOException | RuntimeException e) {
      copy.close();
      throw e;
    }
    return copy;
  }

  /** The first bytes, or as many as there are. */
  byte[] start(int count) throws IOException {
    if (Files.isDirectory(path)) {
      return new byte[0];
    }
    try (InputStream in = Files.newInputStream(path)) {
      return in.readNBytes(count);
    }
  }

  /** The message with the user's name in place of a temporary one. */
  String withName(String message) {
    return message.replace(path.toString(), name);
  }

  @Override
  public void close() throws IOException {
    for (Path each : temporary) {
      Files.deleteIfExists(each);
    }
  }
}
