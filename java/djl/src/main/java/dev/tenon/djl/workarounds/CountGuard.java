package dev.tenon.djl.workarounds;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.StackWalker.StackFrame;
import java.util.Iterator;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Stops a damaged count on its way to one of DJL's readers, which would allocate that many elements
 * before it noticed that the file is too short: up to 16 GB for one changed byte.
 *
 * <p>Each block has its own layout, so a file cannot be checked ahead, and {@link
 * DataInputStream#readInt} is final. So this sits below that method, and finds from the stack who
 * is asking for an int.
 */
public final class CountGuard extends InputStream {
  /** The largest count for each method that allocates by one. */
  private static final Map<String, Integer> LIMITS =
      Map.of(
          "ai.djl.ndarray.types.Shape.decode", 1 << 16,
          "ai.djl.nn.AbstractBaseBlock.readInputShapes", 1 << 16,
          "ai.djl.nn.core.Embedding.loadParameters", 1 << 24);

  private final InputStream in;
  private int count;
  private int bytesOfCount;

  private CountGuard(InputStream in) {
    this.in = in;
  }

  /** A stream for DJL's readers, in which a count past its limit is an IllegalArgumentException. */
  public static DataInputStream around(InputStream in) {
    return new DataInputStream(new CountGuard(new BufferedInputStream(in)));
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    int got = in.readNBytes(bytes, offset, length);
    Integer limit = length > Integer.BYTES ? null : StackWalker.getInstance().walk(this::limitFor);
    for (int i = 0; limit != null && i < got; i++) {
      count = count << Byte.SIZE | bytes[offset + i] & 0xff;
      bytesOfCount = (bytesOfCount + 1) % Integer.BYTES;
      if (bytesOfCount == 0 && (count < 0 || count > limit)) {
        throw new IllegalArgumentException(
            "a count is " + count + ", outside the limits of 0 and " + limit);
      }
    }
    return got == 0 && length > 0 ? -1 : got;
  }

  /** Null unless this read is for a method in {@link #LIMITS} that called readInt. */
  private Integer limitFor(Stream<StackFrame> stack) {
    boolean readsInt = false;
    for (Iterator<StackFrame> frames = stack.iterator(); frames.hasNext(); ) {
      StackFrame frame = frames.next();
      String owner = frame.getClassName();
      if (owner.equals(DataInputStream.class.getName())) {
        readsInt = frame.getMethodName().equals("readInt");
      } else if (!owner.equals(CountGuard.class.getName())) {
        return readsInt ? LIMITS.get(owner + "." + frame.getMethodName()) : null;
      }
    }
    return null;
  }

  @Override
  public int available() throws IOException {
    return in.available();
  }
}
