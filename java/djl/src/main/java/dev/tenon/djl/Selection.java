package dev.tenon.djl;

import static dev.tenon.djl.Ops.op;

import dev.tenon.DType;
import dev.tenon.NDArray;
import java.util.List;
import java.util.stream.Stream;

/** Where DJL selects by other rules than the engine. Call these in a scope. */
final class Selection {
  private static final long EXACT_IN_FLOAT32 = 1 << 24;

  private Selection() {}

  /** The entries where a mask of any dtype, over the axes from {@code axis} on, is not zero. */
  static NDArray masked(NDArray x, NDArray mask, int axis) {
    return op("index", x, List.of(asMask(mask)), Shapes.axis("booleanMask", x, axis));
  }

  /** Indices into {@code x}. DJL's engines drop the fraction of one, which Tenon's ops refuse. */
  static NDArray positions(ai.djl.ndarray.NDArray indices, NDArray x) {
    return whole(ForeignArrays.read(indices, x.device()));
  }

  private static NDArray whole(NDArray indices) {
    return indices != null && indices.dtype().isFloating() ? op("trunc", indices) : indices;
  }

  /** A scalar counts as a vector of one, on either side. */
  static NDArray gather(NDArray x, NDArray indices, int axis) {
    if (x.rank() == 0) {
      return gather(op("reshape", x, 1), indices, axis);
    }
    return x.rank() == 1 && indices.rank() == 0
        ? op("take", x, indices, axis)
        : op("gather", x, indices, axis);
  }

  /** The engine would take numbers for positions. */
  static NDArray asMask(NDArray mask) {
    return mask.dtype() == DType.BOOL ? mask : op("astype", mask, DType.BOOL);
  }

  /** DJL lets a vector choose whole rows, which is taken to be meant where broadcasting fails. */
  static NDArray where(NDArray condition, NDArray a, NDArray b) {
    int rank = Math.max(a.rank(), b.rank());
    boolean choosesRows =
        condition.rank() == 1
            && rank > 1
            && Stream.of(a, b).anyMatch(x -> x.rank() == rank && x.size(0) == condition.size())
            && Stream.of(a, b)
                .anyMatch(x -> x.rank() > 0 && x.size(-1) != 1 && x.size(-1) != condition.size());
    return op("where", choosesRows ? Shapes.withTrailingAxes(condition, rank) : condition, a, b);
  }

  /**
   * As on DJL's MXNet engine, an index that is out of range gives a row of {@code off}. As on its
   * PyTorch engine, a depth of -1 is just enough for the greatest index.
   */
  static NDArray oneHot(NDArray indices, int depth, float on, float off, DType dtype) {
    if (depth < -1) {
      throw Errors.badArgument("oneHot: the depth is %d, but it cannot be negative", depth);
    }
    NDArray given = whole(indices);
    long count = depth >= 0 ? depth : Errors.get(op("max", given)::item).longValue() + 1;
    // The indices' own type may be too narrow to tell all the places apart.
    NDArray numbers = op("astype", given, count <= EXACT_IN_FLOAT32 ? DType.FLOAT32 : DType.INT64);
    NDArray places = op("arange", 0, count, 1, numbers.dtype(), indices.device());
    NDArray hot = op("equal", op("expand_dims", numbers, -1), places);
    return op("astype", on == 1 && off == 0 ? hot : op("where", hot, on, off), dtype);
  }

  /** DJL always gets three arrays, of which those that it did not ask for are empty. */
  static List<NDArray> unique(NDArray x, Integer axis, boolean inverse, boolean counts) {
    List<NDArray> all = Ops.opAll("unique", x, axis);
    return List.of(all.get(0), inverse ? all.get(1) : empty(x), counts ? all.get(2) : empty(x));
  }

  private static NDArray empty(NDArray x) {
    return op("zeros", 0, DType.INT64, x.device());
  }
}
