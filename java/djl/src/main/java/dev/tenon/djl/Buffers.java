package dev.tenon.djl;

import dev.tenon.DType;
import dev.tenon.djl.workarounds.Callers;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** DJL's habits with buffers. */
final class Buffers {
  private Buffers() {}

  /** The elements as DJL means them. It lets a buffer be longer than the array. */
  static Buffer elements(Buffer data, DType dtype, long count) {
    boolean raw = data instanceof ByteBuffer;
    int parts = dtype == DType.COMPLEX64 ? 2 : 1;
    long needed = count * (raw ? dtype.bytes() : parts);
    Buffer front = data.slice();
    if (needed >= 0 && needed < front.remaining()) {
      front.limit((int) needed);
    }
    return raw ? ((ByteBuffer) front).order(orderOf((ByteBuffer) data, dtype)) : front;
  }

  /** A buffer holds the machine's bytes whatever it is marked, unless it comes from a file. */
  private static ByteOrder orderOf(ByteBuffer data, DType dtype) {
    boolean swapped =
        dtype.bytes() > 1 && data.order() != ByteOrder.nativeOrder() && Callers.isFileReader();
    return swapped ? data.order() : ByteOrder.nativeOrder();
  }

  /**
   * The elements in the machine's byte order, on the heap, where the collector sees their size. But
   * ONNX Runtime takes 16-bit floats only from a direct buffer.
   */
  static ByteBuffer read(dev.tenon.NDArray array) {
    long bytes = array.size() * array.dtype().bytes();
    if (bytes > Integer.MAX_VALUE) {
      throw Errors.badArgument(
          "an array of %d bytes does not fit a ByteBuffer; read it in slices", bytes);
    }
    boolean isDirect = Types.is16BitFloat(array.dtype());
    ByteBuffer buffer =
        isDirect ? ByteBuffer.allocateDirect((int) bytes) : ByteBuffer.allocate((int) bytes);
    buffer.order(ByteOrder.nativeOrder());
    Errors.run(() -> array.read(buffer));
    return buffer;
  }
}
