package dev.tenon;

import java.util.Arrays;
import java.util.Optional;
import java.util.stream.Collectors;

/** One value of a {@link GraphModel}, as far as the model's file describes it. */
public final class GraphValue {
  private final String name;
  private final DType dtype;
  private final Role role;
  private final long[] shape;

  /** Reads the {@code tn_model_value} at the start of the frame. */
  GraphValue(Frame frame) {
    name = frame.stringAt(0);
    int code = frame.bytes.getInt(CApi.VALUE_DTYPE);
    dtype = code < 0 ? null : DType.of(code);
    // A role that is newer than this jar must not be trained by mistake.
    int place = frame.bytes.getInt(CApi.VALUE_ROLE) + 1;
    role = place < Role.values().length ? Role.values()[place] : Role.FIXED;
    int rank = frame.bytes.getInt(CApi.VALUE_RANK);
    shape = rank < 0 ? null : frame.longsAt(CApi.VALUE_SHAPE, rank);
  }

  /** The name in the file. */
  public String name() {
    return name;
  }

  /** Empty if the file does not say. */
  public Optional<DType> dtype() {
    return Optional.ofNullable(dtype);
  }

  /** A copy of the sizes of the axes, with -1 for a free size. Empty if the file does not say. */
  public Optional<long[]> shape() {
    return Optional.ofNullable(shape).map(long[]::clone);
  }

  /** What the value is for, if it is a parameter. */
  public Role role() {
    return role;
  }

  /** Such as "input_ids: int64 (?, ?)". */
  @Override
  public String toString() {
    String known = dtype == null ? "" : " " + dtype;
    if (shape != null) {
      known +=
          Arrays.stream(shape)
              .mapToObj(size -> size < 0 ? "?" : Long.toString(size))
              .collect(Collectors.joining(", ", " (", ")"));
    }
    return known.isEmpty() ? name : name + ":" + known;
  }

  /** What a parameter is for. */
  public enum Role {
    // In the order of tn_role.
    /** The value is not a parameter. */
    NONE,
    /** Training may change it. */
    WEIGHT,
    /** A running mean or variance, which no optimiser should change. */
    STATISTIC,
    /** Stored beside the weights but never trained, as anchors are. */
    FIXED
  }
}
