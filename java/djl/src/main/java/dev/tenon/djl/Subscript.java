package dev.tenon.djl;

import static dev.tenon.djl.Ops.op;

import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.index.dim.NDIndexAll;
import ai.djl.ndarray.index.dim.NDIndexBooleans;
import ai.djl.ndarray.index.dim.NDIndexElement;
import ai.djl.ndarray.index.dim.NDIndexFixed;
import ai.djl.ndarray.index.dim.NDIndexNull;
import ai.djl.ndarray.index.dim.NDIndexSlice;
import ai.djl.ndarray.index.dim.NDIndexTake;
import ai.djl.ndarray.types.Shape;
import dev.tenon.NDArray;
import dev.tenon.Scope;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/**
 * An {@link NDIndex} applied to an array by NumPy's rules. Integers, slices and new axes make a
 * view; index arrays and masks then select from that view. Use it in a scope.
 */
final class Subscript {
  private final NDArray array;
  private final long[] starts;
  private final long[] stops;
  private final long[] steps;
  private boolean sliced;

  /** Axes of the array that an integer removes. */
  private final List<Integer> removedAxes = new ArrayList<>();

  // Axes of the view.
  private final List<Integer> newAxes = new ArrayList<>();
  private final List<Integer> indexedAxes = new ArrayList<>();

  private final List<NDArray> indexArrays = new ArrayList<>();

  /**
   * Whether a slice or new axis lies between index arrays and integers: NumPy then puts them first.
   */
  private final boolean scattered;

  Subscript(NDArray array, NDIndex index) {
    this.array = array;
    starts = new long[array.rank()];
    stops = array.shape();
    steps = Shapes.filled(array.rank(), 1);
    List<NDIndexElement> elements = withoutEllipsis(index, array);
    int axis = 0;
    int viewAxis = 0;
    for (NDIndexElement element : elements) {
      if (element instanceof NDIndexNull) {
        newAxes.add(viewAxis++);
      } else if (element instanceof NDIndexFixed) {
        fix(axis++, ((NDIndexFixed) element).getIndex());
      } else if (element instanceof NDIndexBooleans) {
        NDArray mask =
            Selection.asMask(
                ForeignArrays.read(((NDIndexBooleans) element).getIndex(), array.device()));
        indexedAxes.add(viewAxis);
        indexArrays.add(mask);
        axis += mask.rank();
        viewAxis += mask.rank();
      } else {
        select(axis++, viewAxis++, element);
      }
    }
    int[] advanced =
        IntStream.range(0, elements.size()).filter(i -> isAdvanced(elements.get(i))).toArray();
    scattered =
        advanced.length > 0 && advanced[advanced.length - 1] - advanced[0] >= advanced.length;
  }

  private static boolean isAdvanced(NDIndexElement element) {
    return element instanceof NDIndexTake
        || element instanceof NDIndexBooleans
        || element instanceof NDIndexFixed;
  }

  static List<NDIndexElement> withoutEllipsis(NDIndex index, NDArray array) {
    List<NDIndexElement> elements = new ArrayList<>(index.getIndices());
    int named = 0;
    for (NDIndexElement element : elements) {
      named += element instanceof NDIndexNull ? 0 : element.getRank();
    }
    if (named > array.rank()) {
      throw Errors.badArgument("%d indices are too many for shape %s", named, Shapes.of(array));
    }
    if (index.getEllipsisIndex() >= 0) {
      elements.addAll(
          index.getEllipsisIndex(), Collections.nCopies(array.rank() - named, new NDIndexAll()));
    }
    return elements;
  }

  private void fix(int axis, long position) {
    long size = array.size(axis);
    if (position < -size || position >= size) {
      throw Errors.badArgument(
          "index %d is out of range for axis %d of %s", position, axis, Shapes.of(array));
    }
    starts[axis] = position < 0 ? position + size : position;
    stops[axis] = starts[axis] + 1;
    removedAxes.add(axis);
    sliced = true;
  }

  private void select(int axis, int viewAxis, NDIndexElement element) {
    if (element instanceof NDIndexSlice) {
      NDIndexSlice slice = (NDIndexSlice) element;
      steps[axis] = slice.getStep() == null ? 1 : slice.getStep();
      long openStart = steps[axis] > 0 ? Long.MIN_VALUE : Long.MAX_VALUE;
      long openStop = steps[axis] > 0 ? Long.MAX_VALUE : Long.MIN_VALUE;
      starts[axis] = slice.getMin() == null ? openStart : slice.getMin();
      stops[axis] = slice.getMax() == null ? openStop : slice.getMax();
      sliced = true;
    } else if (element instanceof NDIndexTake) {
      indexedAxes.add(viewAxis);
      indexArrays.add(Selection.positions(((NDIndexTake) element).getIndex(), array));
    } else if (!(element instanceof NDIndexAll)) {
      throw Errors.badArgument("a pick can stand only beside \":\" and \"...\"");
    }
  }

  NDArray get() {
    NDArray view = viewOf(slice());
    if (indexArrays.isEmpty()) {
      return view == array ? op("copy", array) : view;
    }
    return op("index", view, indexArrays, toArray(indexedAxes), scattered);
  }

  /** Writes a number, or an array that broadcasts to the shape of {@link #get()}. */
  void set(Object value) {
    if (!indexArrays.isEmpty() && !sliced && newAxes.isEmpty()) {
      Ops.inPlace("set_index", array, value, indexArrays, toArray(indexedAxes), scattered);
    } else if (indexArrays.isEmpty() && !(value instanceof NDArray)) {
      Ops.inPlace("set_slice", array, value, starts, stops, steps);
    } else {
      // The views must be gone before the write, or it would have to copy the whole array.
      Ops.inPlace("set_slice", array, Scope.call(() -> newSlice(value)), starts, stops, steps);
    }
  }

  /** What the slice holds once {@code value} is written. */
  private NDArray newSlice(Object value) {
    NDArray slice = slice();
    NDArray view = viewOf(slice);
    NDArray written =
        indexArrays.isEmpty()
            ? fitted((NDArray) value, view.shape())
            : op("set_index", view, value, indexArrays, toArray(indexedAxes), scattered);
    return op("reshape", written, slice.shape());
  }

  private NDArray slice() {
    return sliced ? op("slice", array, starts, stops, steps) : array;
  }

  private NDArray viewOf(NDArray slice) {
    NDArray view = removedAxes.isEmpty() ? slice : op("squeeze", slice, toArray(removedAxes));
    for (int axis : newAxes) {
      view = op("expand_dims", view, axis);
    }
    return view;
  }

  /** {@code value} with as many elements as {@code shape}. */
  private static NDArray fitted(NDArray value, long[] shape) {
    // DJL's MXNet engine lets a vector fill a column.
    if (Arrays.equals(withoutOnes(value.shape()), withoutOnes(shape))) {
      return value;
    }
    if (!broadcasts(value.shape(), shape)) {
      return op("broadcast_to", op("reshape", value, lastAxesFilledBy(value, shape)), shape);
    }
    int surplus = value.rank() - shape.length;
    NDArray squeezed =
        surplus > 0 ? op("squeeze", value, IntStream.range(0, surplus).toArray()) : value;
    return op("broadcast_to", squeezed, shape);
  }

  static boolean broadcasts(long[] from, long[] to) {
    for (int back = 1; back <= from.length; back++) {
      long size = from[from.length - back];
      if (size != 1 && (back > to.length || size != to[to.length - back])) {
        return false;
      }
    }
    return true;
  }

  /** DJL's indexers reshape a value to the last axes of the slice, if the counts agree. */
  private static long[] lastAxesFilledBy(NDArray value, long[] shape) {
    long count = 1;
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      count *= shape[axis];
      if (count == value.size()) {
        return Arrays.copyOfRange(shape, axis, shape.length);
      }
    }
    throw Errors.badArgument(
        "set: values of shape %s neither broadcast to the shape %s nor fill its last axes",
        Shapes.of(value), new Shape(shape));
  }

  private static long[] withoutOnes(long[] sizes) {
    return Arrays.stream(sizes).filter(size -> size != 1).toArray();
  }

  private static int[] toArray(List<Integer> axes) {
    return axes.stream().mapToInt(Integer::intValue).toArray();
  }
}
