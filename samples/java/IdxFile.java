import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;

/**
 * One of MNIST's files. The IDX format is a big-endian header (a magic number that ends with the
 * rank, then the size of each axis) and then a byte for each element.
 */
final class IdxFile {
  static final int SIDE = 28;

  /** So many images just fit a Java array. */
  private static final long MAX_COUNT = 2_700_000;

  private static final int MAGIC_OF_BYTES = 0x800;

  enum Kind {
    IMAGES("images", 3, SIDE * SIDE),
    LABELS("labels", 1, 1);

    private final String noun;
    private final int rank;
    private final int itemBytes;

    Kind(String noun, int rank, int itemBytes) {
      this.noun = noun;
      this.rank = rank;
      this.itemBytes = itemBytes;
    }
  }

  final Path path;
  final int count;
  final byte[] elements;

  /** Reads the images or labels of {@code set}, which is "train" or "t10k". */
  IdxFile(Path folder, String set, Kind kind) throws IOException {
    path = find(folder, set + "-" + kind.noun, "idx" + kind.rank + "-ubyte");
    try (InputStream file = new BufferedInputStream(Files.newInputStream(path));
        InputStream in = unpacked(file)) {
      count = readHeader(in, kind);
      elements = readElements(in, kind, count);
    } catch (EOFException | ZipException e) {
      throw new IOException(path + ": the gzip data is cut short or damaged", e);
    } catch (AccessDeniedException e) {
      throw new IOException(path + ": permission denied", e);
    } catch (IOException e) {
      throw new IOException(path + ": " + e.getMessage(), e);
    }
  }

  /**
   * Unpacking tools turn the last dash into a dot, Kaggle wraps each file in a folder, and
   * torchvision keeps them in MNIST/raw.
   */
  private static Path find(Path folder, String stem, String format) throws IOException {
    if (!Files.isDirectory(folder)) {
      throw new IOException(folder + ": not a folder");
    }
    String dashed = stem + "-" + format;
    String dotted = stem + "." + format;
    for (String subfolder : List.of("", dashed, dotted, "raw", "MNIST/raw")) {
      Path parent = folder.resolve(subfolder);
      for (String name : List.of(dashed, dashed + ".gz", dotted, dotted + ".gz")) {
        if (Files.isRegularFile(parent.resolve(name))) {
          return parent.resolve(name);
        }
      }
    }
    throw new IOException(
        folder + ": has no " + dashed + " or " + dotted + ", with or without .gz");
  }

  /** Goes by content, since browsers unpack a download and keep its name. */
  private static InputStream unpacked(InputStream file) throws IOException {
    file.mark(2);
    boolean gzipped = (file.read() | file.read() << 8) == GZIPInputStream.GZIP_MAGIC;
    file.reset();
    return gzipped ? new GZIPInputStream(file, 1 << 16) : file;
  }

  private static int readHeader(InputStream in, Kind kind) throws IOException {
    long magic = readWord(in);
    if (magic != MAGIC_OF_BYTES + kind.rank) {
      Kind other = kind == Kind.IMAGES ? Kind.LABELS : Kind.IMAGES;
      throw magic == MAGIC_OF_BYTES + other.rank
          ? fault("holds %s, not %s", other.noun, kind.noun)
          : fault("not an IDX file of %s: it starts with 0x%08x", kind.noun, magic);
    }
    long count = readWord(in);
    if (kind == Kind.IMAGES) {
      long rows = readWord(in);
      long columns = readWord(in);
      if (rows != SIDE || columns != SIDE) {
        throw fault("the images are %dx%d, not %dx%d", rows, columns, SIDE, SIDE);
      }
    }
    if (count < 1 || count > MAX_COUNT) {
      throw fault("the header promises %d %s; 1 to %d can be read", count, kind.noun, MAX_COUNT);
    }
    return (int) count;
  }

  private static long readWord(InputStream in) throws IOException {
    byte[] word = in.readNBytes(Integer.BYTES);
    if (word.length < Integer.BYTES) {
      throw fault("the file ends inside its header");
    }
    return Integer.toUnsignedLong(ByteBuffer.wrap(word).getInt());
  }

  private static byte[] readElements(InputStream in, Kind kind, int count) throws IOException {
    // This allocates as the bytes arrive, so a false count costs no memory.
    byte[] elements = in.readNBytes(count * kind.itemBytes);
    int found = elements.length / kind.itemBytes;
    if (found < count) {
      throw fault("the header promises %d %s, but the file holds %d", count, kind.noun, found);
    }
    // Reading to the end also verifies gzip's checksum.
    if (in.read() != -1) {
      throw fault("the header promises %d %s, but the file holds more", count, kind.noun);
    }
    return elements;
  }

  private static IOException fault(String format, Object... values) {
    return new IOException(String.format(Locale.ROOT, format, values));
  }
}
