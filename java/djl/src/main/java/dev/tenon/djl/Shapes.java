package dev.tenon.djl;

import static dev.tenon.djl.Ops.op;

import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import dev.tenon.NDArray;
import dev.tenon.Scope;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Turns DJL's ways of describing shapes into the engine's. Call those that run ops in a scope. */
final class Shapes {
  private Shapes() {}

  /** An axis counted from the start, or an error. */
  static int axis(String method, NDArray x, long axis) {
    if (axis < -x.rank() || axis >= x.rank()) {
      throw Errors.badArgument("%s: axis %d is out of range for shape %s", method, axis, of(x));
    }
    return (int) (axis < 0 ? axis + x.rank() : axis);
  }

  static Shape of(NDArray x) {
    return new Shape(x.shape());
  }

  static long[] filled(int length, long value) {
    long[] values = new long[length];
    Arrays.fill(values, value);
    return values;
  }

  /** {@code sizes} with the entries from {@code from} up to {@code to} replaced. */
  static long[] spliced(long[] sizes, int from, int to, long... replacement) {
    return LongStream.concat(
            LongStream.concat(Arrays.stream(sizes, 0, from), Arrays.stream(replacement)),
            Arrays.stream(sizes, to, sizes.length))
        .toArray();
  }

  /** {@code x} with axes of size 1 appended, up to {@code rank}. */
  static NDArray withTrailingAxes(NDArray x, int rank) {
    return op("reshape", x, spliced(filled(rank, 1), 0, x.rank(), x.shape()));
  }

  /** Runs an op that works along an axis, and takes a scalar as a vector of one. */
  static List<NDArray> alongAxis(String name, NDArray x, Object... settings) {
    Object[] arguments = new Object[settings.length + 1];
    System.arraycopy(settings, 0, arguments, 1, settings.length);
    if (x.rank() > 0) {
      arguments[0] = x;
      return Ops.opAll(name, arguments);
    }
    return Scope.call(
        () ->
            alongAxis(name, op("reshape", x, 1), settings).stream()
                .map(result -> op("squeeze", result))
                .collect(Collectors.toList()));
  }

  /** DJL's PyTorch engine leaves a lone axis as it is, unless its size is 1. */
  static int[] squeezable(NDArray x, int[] axes) {
    boolean stays = axes != null && axes.length == 1 && x.size(axis("squeeze", x, axes[0])) != 1;
    return stays ? new int[0] : axes;
  }

  /** {@code wanted}, with each -1 replaced by the size that {@code x} has there. */
  static long[] withKeptSizes(NDArray x, Shape wanted) {
    long[] sizes = wanted.getShape().clone();
    for (int back = 1; back <= Math.min(x.rank(), sizes.length); back++) {
      if (sizes[sizes.length - back] == -1) {
        sizes[sizes.length - back] = x.size(-back);
      }
    }
    return sizes;
  }

  /** A length for each axis, where -1 stands for the size that {@code x} has there. */
  static long[] lengthsAlong(String method, NDArray x, long[] lengths, long[] axes) {
    if (lengths.length != axes.length) {
      throw Errors.badArgument(
          "%s: there are %d sizes for %d axes", method, lengths.length, axes.length);
    }
    long[] known = new long[lengths.length];
    Arrays.setAll(known, i -> lengths[i] == -1 ? x.size(axis(method, x, axes[i])) : lengths[i]);
    return known;
  }

  /** Leaves out arrays of shape (0), from which programs start a list of rows of any shape. */
  static NDList joinable(NDList arrays) {
    if (arrays.stream().allMatch(each -> each.getShape().dimension() <= 1)) {
      return arrays;
    }
    NDList kept = new NDList(arrays);
    kept.removeIf(each -> each.isEmpty() && each.getShape().dimension() == 1);
    return kept;
  }

  static NDArray flatten(NDArray x, int firstAxis, int lastAxis) {
    if (x.rank() == 0) {
      return op("reshape", x, 1);
    }
    int from = axis("flatten", x, firstAxis);
    int to = axis("flatten", x, lastAxis) + 1;
    if (from >= to) {
      throw Errors.badArgument("flatten: axis %d comes after axis %d", firstAxis, lastAxis);
    }
    return op("reshape", x, spliced(x.shape(), from, to, of(x).slice(from, to).size()));
  }

  /** Repeats each element; {@code counts} line up with the last axes. */
  static NDArray repeat(NDArray x, long[] counts) {
    NDArray result = op("tile", x, filled(counts.length, 1));
    for (int i = 0; i < counts.length; i++) {
      result = op("repeat", result, counts[i], i - counts.length);
    }
    return result;
  }

  /** The counts that repeat every axis; a scalar becomes a vector. */
  static long[] countsForAll(NDArray x, long count) {
    return filled(Math.max(x.rank(), 1), count);
  }

  /** The counts that repeat one axis. */
  static long[] countsForAxis(String method, NDArray x, int axis, long count) {
    long[] counts = filled(x.rank(), 1);
    counts[axis(method, x, axis)] = count;
    return counts;
  }

  /** The counts that give the last axes the {@code wanted} sizes. */
  static long[] countsToReach(String method, NDArray x, Shape wanted) {
    long[] counts = new long[wanted.dimension()];
    for (int i = 0; i < counts.length; i++) {
      long size = counts.length > x.rank() ? -1 : x.size(x.rank() - counts.length + i);
      if (size != wanted.get(i) && (size <= 0 || wanted.get(i) % size != 0)) {
        throw Errors.badArgument("%s: %s is not a multiple of shape %s", method, wanted, of(x));
      }
      counts[i] = size == 0 ? 1 : wanted.get(i) / size;
    }
    return counts;
  }

  /**
   * {@code widths} holds a (before, after) pair for the last axis, then the one before, and so on.
   * A negative width crops.
   */
  static NDArray pad(NDArray x, long[] widths, double value) {
    if (widths.length % 2 != 0) {
      throw Errors.badArgument("pad: needs pairs of widths, not %s", Arrays.toString(widths));
    }
    long[] before = new long[widths.length / 2];
    long[] after = new long[before.length];
    Arrays.setAll(before, i -> widths[widths.length - 2 * i - 2]);
    Arrays.setAll(after, i -> widths[widths.length - 2 * i - 1]);
    NDArray padded = op("pad", x, atLeastZero(before), atLeastZero(after), null, value);
    if (Arrays.stream(widths).allMatch(width -> width >= 0)) {
      return padded;
    }
    long[] starts = new long[x.rank()];
    long[] stops = padded.shape();
    for (int i = 0; i < before.length; i++) {
      int axis = x.rank() - before.length + i;
      starts[axis] -= Math.min(before[i], 0);
      stops[axis] += Math.min(after[i], 0);
      if (starts[axis] > stops[axis]) {
        throw Errors.badArgument(
            "pad: the widths %s crop more than shape %s has", Arrays.toString(widths), of(x));
      }
    }
    return op("slice", padded, starts, stops);
  }

  private static long[] atLeastZero(long[] values) {
    return Arrays.stream(values).map(value -> Math.max(value, 0)).toArray();
  }

  /**
   * The weight of a transposed convolution as (channels, filters / groups, window...). DJL's blocks
   * make it (filters, channels / groups, window...); where both would fit, it is the former.
   */
  static NDArray channelsFirst(NDArray weight, NDArray x, int groups) {
    boolean filtersFirst =
        weight.rank() > 2
            && x.rank() == weight.rank()
            && weight.size(0) != x.size(1)
            && groups > 0
            && weight.size(0) % groups == 0
            && weight.size(1) * groups == x.size(1);
    if (!filtersFirst) {
      return weight;
    }
    long[] sizes = weight.shape();
    long filters = sizes[0] / groups;
    NDArray grouped = op("reshape", weight, new long[] {groups, filters, sizes[1], -1});
    return op(
        "reshape",
        op("transpose", grouped, new int[] {0, 2, 1, 3}),
        spliced(sizes, 0, 2, x.size(1), filters));
  }

  static long[] heightAndWidth(String method, NDArray x) {
    if (x.rank() != 4) {
      throw Errors.badArgument("%s: needs (batch, channels, height, width), not %s", method, of(x));
    }
    return new long[] {x.size(2), x.size(3)};
  }
}
