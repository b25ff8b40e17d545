package dev.tenon;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Locale;

/** What the elements of an array amount to. The RMS and the range are NaN if none is finite. */
public final class Summary {
  private final double rms;
  private final double min;
  private final double max;
  private final long size;
  private final long nans;
  private final long infinities;

  Summary(ByteBuffer bytes, int offset) {
    rms = bytes.getDouble(offset);
    min = bytes.getDouble(offset + CApi.SUMMARY_MIN);
    max = bytes.getDouble(offset + CApi.SUMMARY_MAX);
    size = bytes.getLong(offset + CApi.SUMMARY_SIZE);
    nans = bytes.getLong(offset + CApi.SUMMARY_NANS);
    infinities = bytes.getLong(offset + CApi.SUMMARY_INFINITIES);
  }

  /** Summarises an array of any dtype on its own device, and waits for the answer. */
  public static Summary of(NDArray array) {
    Frame frame = Frame.open();
    int status = CApi.LIB.tn_array_summarize(array.handle(), frame.address);
    Reference.reachabilityFence(array);
    CApi.check(status);
    return new Summary(frame.bytes, 0);
  }

  /** The root mean square of the finite elements. */
  public double rms() {
    return rms;
  }

  /** The least finite element. */
  public double min() {
    return min;
  }

  /** The greatest finite element. */
  public double max() {
    return max;
  }

  /** The number of elements. */
  public long size() {
    return size;
  }

  /** The number of NaNs. */
  public long nans() {
    return nans;
  }

  /** The number of infinities, of either sign. */
  public long infinities() {
    return infinities;
  }

  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        "%d elements: rms %.4g, from %.4g to %.4g, %d NaN, %d infinite",
        size,
        rms,
        min,
        max,
        nans,
        infinities);
  }
}
