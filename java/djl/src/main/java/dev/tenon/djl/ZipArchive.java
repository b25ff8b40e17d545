package dev.tenon.djl;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;

/** Unpacks a zip archive. The JDK's readers check neither a file's size nor its checksum. */
final class ZipArchive {
  private static final int BUFFER_BYTES = 1 << 16;

  /** Where macOS puts files' attributes. It would hide that the archive has one folder. */
  private static final String ATTRIBUTES = "__MACOSX/";

  private ZipArchive() {}

  /**
   * @param name what the user knows the archive as
   */
  static void unpack(Path archive, String name, ScratchFolder folder) throws IOException {
    try (ZipFile zip = new ZipFile(archive.toFile())) {
      List<ZipEntry> files =
          zip.stream()
              .filter(entry -> !entry.isDirectory() && !entry.getName().startsWith(ATTRIBUTES))
              .collect(Collectors.toList());
      double needed = files.stream().mapToDouble(ZipEntry::getSize).sum();
      long free = folder.path.toFile().getUsableSpace();
      if (free > 0 && needed > free) {
        throw new IOException(
            String.format(
                "%s unpacks to %.0f bytes, but %s has room for %d",
                name, needed, folder.path.getParent(), free));
      }
      for (ZipEntry entry : files) {
        try (InputStream in = zip.getInputStream(entry);
            OutputStream out = Files.newOutputStream(folder.placeFor(entry.getName()))) {
          copy(entry, in, out);
        }
      }
    } catch (ZipException | EOFException | IllegalArgumentException e) {
      throw new IOException(name + " is not a sound zip archive: " + e.getMessage(), e);
    }
  }

  private static void copy(ZipEntry entry, InputStream in, OutputStream out) throws IOException {
    byte[] buffer = new byte[BUFFER_BYTES];
    CRC32 checksum = new CRC32();
    long left = entry.getSize();
    for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
      left -= count;
      if (left < 0) {
        throw new ZipException(entry.getName() + " is longer than the archive says");
      }
      checksum.update(buffer, 0, count);
      out.write(buffer, 0, count);
    }
    if (left != 0 || checksum.getValue() != entry.getCrc()) {
      throw new ZipException(entry.getName() + " does not match its checksum");
    }
  }
}
