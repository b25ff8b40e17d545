package dev.tenon;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * A thread's reusable native memory, through which one call's arguments and results pass. It is
 * valid from {@link #open} until the thread's next {@code open}, other than one inside {@link
 * #nested}.
 */
final class Frame {
  /** The start of a frame is kept for outputs; a tn_array_info and a tn_invocation fit. */
  private static final int OUTPUT_BYTES = 256;

  private static final int GUESSED_TEXT_BYTES = 4096;
  private static final int ALIGNMENT = 8;

  final ByteBuffer bytes;
  final long address;
  private int used = OUTPUT_BYTES;

  private Frame(ByteBuffer bytes) {
    this.bytes = bytes;
    address = ThreadMemory.address(bytes);
  }

  /** A frame for outputs alone, which start at {@link #address}. */
  static Frame open() {
    return open(0);
  }

  /** A frame with room to reserve {@code extraBytes}, each reservation counted {@link #padded}. */
  static Frame open(long extraBytes) {
    return new Frame(ThreadMemory.atLeast(OUTPUT_BYTES + extraBytes));
  }

  /** Runs code that the engine has called back, leaving the frame of that call untouched. */
  static void nested(Runnable body) {
    ThreadMemory.setAside(body);
  }

  static long padded(long size) {
    return (size + ALIGNMENT - 1) & -ALIGNMENT;
  }

  /** The most that {@link #put(String)} reserves: UTF-8 takes up to three bytes a char. */
  static long sizeOf(String text) {
    return padded(3L * text.length() + 1);
  }

  /** Reserves bytes and gives their offset. */
  int reserve(int size) {
    int offset = used;
    used += (int) padded(size);
    if (used > ThreadMemory.room(bytes)) {
      throw new InternalException("a call needs " + used + " bytes of " + ThreadMemory.room(bytes));
    }
    return offset;
  }

  /** Copies values in and gives their address. */
  long put(long[] values) {
    int offset = reserve(values.length * Long.BYTES);
    for (int i = 0; i < values.length; i++) {
      bytes.putLong(offset + i * Long.BYTES, values[i]);
    }
    return address + offset;
  }

  /** Copies text in as a C string and gives its address. */
  long put(String text) {
    if (text.indexOf('\0') >= 0) {
      throw new InvalidArgumentException("text holds a NUL: " + text.replace("\0", "\\0"));
    }
    byte[] encoded = text.getBytes(StandardCharsets.UTF_8);
    int offset = reserve(encoded.length + 1);
    bytes.position(offset).put(encoded).put((byte) 0);
    return address + offset;
  }

  /** Copies out the values that start at {@code offset}. */
  long[] longsAt(int offset, int count) {
    long[] values = new long[count];
    Arrays.setAll(values, i -> bytes.getLong(offset + i * Long.BYTES));
    return values;
  }

  /** The C string that the pointer at {@code offset} points to, or null. */
  String stringAt(int offset) {
    return CApi.string(bytes.getLong(offset));
  }

  /** The whole text of a function that writes as snprintf does. */
  static String text(TextSource source) {
    long capacity = GUESSED_TEXT_BYTES;
    while (true) {
      Frame frame = open(padded(capacity));
      long text = frame.address + frame.reserve((int) capacity);
      source.write(text, capacity, frame.address);
      long length = frame.bytes.getLong(0);
      if (length < capacity) {
        return CApi.string(text);
      }
      capacity = length + 1;
    }
  }

  /** Takes the addresses of a buffer and of the whole text's length. */
  interface TextSource {
    void write(long text, long capacity, long length);
  }
}
