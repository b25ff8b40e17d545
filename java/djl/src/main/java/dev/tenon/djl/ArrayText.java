package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.internal.NDFormat;
import dev.tenon.DType;
import dev.tenon.Scope;

/** An array as DJL prints it, which programs and their tests expect of every engine. */
final class ArrayText {
  /** DJL shows this many elements of a larger array, but first boxes every one of them. */
  private static final int MOST_SHOWN = 100;

  private ArrayText() {}

  static String of(ManagedArray array) {
    if (array.isReleased()) {
      return array.toDebugString();
    }
    String bare = NDFormat.format(array, 0, 0, 0, 0, false);
    String heading = bare.substring(0, bare.lastIndexOf('\n', bare.length() - 2));
    dev.tenon.NDArray value = array.value();
    if (value.dtype() == DType.COMPLEX64) {
      return heading + System.lineSeparator() + Errors.get(value::toString);
    }
    // DJL makes arrays as it prints, and the array's own manager may be capped.
    try (NDManager scratch = TenonNDManager.system().newSubManager(array.getDevice())) {
      NDArray shown = TenonNDArray.own(scratch, Scope.call(() -> shownPart(value)));
      String elements = shown.toDebugString().replaceFirst("[^\\r\\n]*", "");
      return heading
          + elements.replace("... 1 more}", "... " + (value.size() - MOST_SHOWN) + " more}");
    }
  }

  private static dev.tenon.NDArray shownPart(dev.tenon.NDArray value) {
    dev.tenon.NDArray constant = Ops.op("stop_gradient", value);
    if (value.size() <= MOST_SHOWN) {
      return constant;
    }
    // The last axes give the first elements, so only so much of each is kept as they need.
    long[] stops = value.shape();
    long needed = MOST_SHOWN + 1;
    for (int axis = stops.length - 1; axis >= 0; axis--) {
      stops[axis] = Math.min(stops[axis], needed);
      needed = (needed + stops[axis] - 1) / stops[axis];
    }
    dev.tenon.NDArray corner = Ops.op("slice", constant, new long[stops.length], stops);
    return Ops.op("slice", Ops.op("reshape", corner, -1), 0, MOST_SHOWN + 1);
  }
}
