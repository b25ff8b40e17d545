package dev.tenon.djl;

import dev.tenon.DType;
import dev.tenon.Device;
import dev.tenon.Job;
import dev.tenon.NDArray;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Files that rank 0 reads and writes for a whole job, so that no folder has to be shared. */
final class JobFiles {
  private static final int PIECE_BYTES = 16 << 20;

  interface Work {
    void run() throws IOException;
  }

  private JobFiles() {}

  /** Rank 0 does the work. All ranks wait for it, and throw if it fails. */
  static void onFirstRank(Job job, Work work) throws IOException {
    if (job.rank() != 0) {
      byte[] failure = broadcast(job, new byte[0]);
      if (failure.length > 0) {
        throw new IOException("on rank 0: " + new String(failure, StandardCharsets.UTF_8));
      }
      return;
    }
    try {
      work.run();
    } catch (IOException | RuntimeException e) {
      broadcast(job, e.toString().getBytes(StandardCharsets.UTF_8));
      throw e;
    }
    broadcast(job, new byte[0]);
  }

  /** Gives every rank a copy of the file that rank 0 has at {@code path}. */
  static LocalFile fetch(Job job, Path path) throws IOException {
    InputStream[] source = {InputStream.nullInputStream()};
    onFirstRank(
        job,
        () -> {
          Weights.requireReadable(path);
          source[0] = Files.newInputStream(path);
        });
    try (InputStream in = source[0]) {
      return LocalFile.copyOf(new Relay(job, in), path.toString());
    }
  }

  /** Rank 0's bytes, whatever the others give. */
  private static byte[] broadcast(Job job, byte[] mine) {
    return Errors.get(
        () -> {
          byte[] bytes;
          try (NDArray length = NDArray.of(new int[] {mine.length})) {
            job.broadcast(List.of(length), 0);
            bytes = job.rank() == 0 ? mine : new byte[length.toIntArray()[0]];
          }
          try (NDArray array =
              NDArray.from(ByteBuffer.wrap(bytes), DType.UINT8, Device.CPU, bytes.length)) {
            job.broadcast(List.of(array), 0);
            array.read(ByteBuffer.wrap(bytes));
          }
          return bytes;
        });
  }

  /** Rank 0's stream, which all ranks read to its end together. */
  private static final class Relay extends InputStream {
    private final Job job;
    private final InputStream source;
    private ByteBuffer piece = ByteBuffer.allocate(0);

    Relay(Job job, InputStream source) {
      this.job = job;
      this.source = source;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      if (!piece.hasRemaining()) {
        piece = ByteBuffer.wrap(broadcast(job, source.readNBytes(PIECE_BYTES)));
      }
      if (!piece.hasRemaining()) {
        return -1;
      }
      int count = Math.min(length, piece.remaining());
      piece.get(target, offset, count);
      return count;
    }
  }
}
