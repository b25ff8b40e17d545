package dev.tenon.djl;

import static dev.tenon.djl.Ops.op;

import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.index.dim.NDIndexAll;
import ai.djl.ndarray.index.dim.NDIndexElement;
import ai.djl.ndarray.index.dim.NDIndexPick;
import dev.tenon.NDArray;
import java.util.List;

/**
 * DJL's pick: one entry along an axis for each position of the other axes. The axis stays, with
 * size 1. Use it in a scope.
 */
final class Pick {
  private final NDArray array;
  private final NDArray indices;
  private final int axis;

  Pick(NDArray array, ai.djl.ndarray.NDArray indices, int axis) {
    this.array = array;
    this.indices = Selection.positions(indices, array);
    this.axis = Shapes.axis("pick", this.array, axis);
  }

  /** The pick, if the index is one among whole axes; else null. */
  static Pick in(NDIndex index, NDArray array) {
    List<NDIndexElement> elements = Subscript.withoutEllipsis(index, array);
    Pick pick = null;
    for (int axis = 0; axis < elements.size(); axis++) {
      NDIndexElement element = elements.get(axis);
      if (pick == null && element instanceof NDIndexPick) {
        pick = new Pick(array, ((NDIndexPick) element).getIndex(), axis);
      } else if (!(element instanceof NDIndexAll)) {
        return null;
      }
    }
    return pick;
  }

  NDArray get() {
    return op("take_along_axis", array, alignedIndices(), axis);
  }

  /**
   * Writes a number, an array that broadcasts to the shape of {@link #get()}, or a value for each
   * index.
   */
  void set(Object value) {
    NDArray aligned = alignedIndices();
    boolean fills =
        value instanceof ai.djl.ndarray.NDArray
            && ((ai.djl.ndarray.NDArray) value).size() == aligned.size();
    Ops.inPlace(
        "put_along_axis",
        array,
        aligned,
        fills ? op("reshape", value, aligned.shape()) : value,
        axis);
  }

  /** The indices may come in any shape, or else with the array's axes and several to a position. */
  private NDArray alignedIndices() {
    long[] picked = array.shape();
    picked[axis] = 1;
    long count = 1;
    for (long size : picked) {
      count *= size;
    }
    if (indices.size() == count) {
      return op("reshape", indices, picked);
    }
    if (indices.rank() == array.rank() && indices.size() == count * indices.size(axis)) {
      return indices;
    }
    throw Errors.badArgument(
        "pick: axis %d of %s needs %d indices, not %s",
        axis, Shapes.of(array), count, Shapes.of(indices));
  }
}
