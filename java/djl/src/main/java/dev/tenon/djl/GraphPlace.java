package dev.tenon.djl;

import ai.djl.ndarray.NDManager;
import ai.djl.util.Utils;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * A file or folder of the operating system in which to look for a network. A stream or an archive
 * is copied to a folder of its own, which lasts as long as the model, since translators read their
 * files from it.
 */
final class GraphPlace implements AutoCloseable {
  private static final byte[] ZIP_MAGIC = {'P', 'K', 3, 4};

  final Path path;

  /** What the user knows it as. */
  final String name;

  /** Null if nothing was copied, or once a manager has taken the copy over. */
  private ScratchFolder copy;

  private GraphPlace(Path path, String name, ScratchFolder copy) {
    this.path = Utils.getNestedModelDir(path).toAbsolutePath();
    this.name = name;
    this.copy = copy;
  }

  static GraphPlace of(Path path) throws IOException {
    Weights.requireReadable(path);
    boolean isLocal = path.getFileSystem() == FileSystems.getDefault();
    if (!Files.isDirectory(path) && (isLocal ? !Files.isRegularFile(path) : isZip(path))) {
      try (InputStream in = Files.newInputStream(path)) {
        return copyOf(in, path.toString());
      }
    }
    if (isLocal && !isZip(path)) {
      return new GraphPlace(path, path.toString(), null);
    }
    String name = path.toString();
    return filling(name, copy -> isLocal ? unpack(path, name, copy) : copyAround(path, copy));
  }

  static GraphPlace copyOf(InputStream in, String name) throws IOException {
    return filling(
        name,
        copy -> {
          Path file = copy.path.resolve("tenon-stream");
          Files.copy(in, file);
          if (!Arrays.equals(LocalFile.of(file).start(ZIP_MAGIC.length), ZIP_MAGIC)) {
            return file;
          }
          unpack(file, name, copy);
          Files.delete(file);
          return copy.path;
        });
  }

  /** Gives the file or folder to look in. */
  private interface Filler {
    Path fill(ScratchFolder copy) throws IOException;
  }

  private static GraphPlace filling(String name, Filler filler) throws IOException {
    ScratchFolder copy = new ScratchFolder();
    try {
      return new GraphPlace(filler.fill(copy), name, copy);
    } catch (IOException | RuntimeException e) {
      copy.close();
      throw e;
    }
  }

  /** By name, as TorchScript and NumPy files are zip archives too. */
  private static boolean isZip(Path path) {
    return Files.isRegularFile(path) && path.toString().matches("(?si).*\\.zip");
  }

  private static Path unpack(Path archive, String name, ScratchFolder copy) throws IOException {
    ZipArchive.unpack(archive, name, copy);
    return copy.path;
  }

  /** A file brings its folder, which may hold its weights. */
  private static Path copyAround(Path path, ScratchFolder copy) throws IOException {
    if (Files.isDirectory(path)) {
      copy.copyContents(path);
      return copy.path;
    }
    copy.copyContents(path.toAbsolutePath().getParent());
    return copy.path.resolve(path.getFileName().toString());
  }

  boolean isFolder() {
    return Files.isDirectory(path);
  }

  Path folder() {
    return isFolder() ? path : path.getParent();
  }

  /**
   * Empty if no file here holds a graph that Tenon reads.
   *
   * @param prefix the name that the program asked for, or null
   */
  Optional<GraphFiles> find(String prefix, String modelName, LoadOptions options)
      throws IOException {
    if (!isFolder()) {
      return GraphFiles.ofFile(path, options);
    }
    List<String> names = new ArrayList<>();
    names.add(prefix == null ? modelName : prefix);
    names.add(String.valueOf(path.getFileName()));
    if (prefix == null) {
      // The last is where Hugging Face's repositories keep it.
      names.addAll(List.of("model", "onnx/model"));
    }
    names = names.stream().filter(each -> each != null).distinct().collect(Collectors.toList());
    Optional<GraphFiles> found = GraphFiles.named(path, names, options);
    if (found.isEmpty() && prefix == null) {
      found = GraphFiles.onlyOne(path, options);
    }
    if (found.isEmpty() && GraphFormat.at(path).filter(format -> format.isRead).isPresent()) {
      throw GraphFiles.noneIn(path, names);
    }
    return found;
  }

  /** The message with the user's name in place of a temporary one. */
  String withName(String message) {
    return copy == null ? message : message.replace(path.toString(), name);
  }

  /** Keeps the copy, if there is one, until {@code manager} closes. */
  void leaveTo(NDManager manager) throws IOException {
    if (copy != null) {
      copy.deleteOnExit();
      manager.attachUncappedInternal(NDManager.nextUid(), copy);
      copy = null;
    }
  }

  @Override
  public void close() {
    if (copy != null) {
      copy.close();
    }
  }
}
