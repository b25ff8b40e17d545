package dev.tenon.djl;

import static dev.tenon.djl.Ops.op;

import ai.djl.ndarray.types.Shape;
import dev.tenon.DType;
import dev.tenon.NDArray;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Arguments that the layers of DJL's other engines take, and the engine's ops do not. Call these in
 * a scope.
 */
final class LayerForms {
  private LayerForms() {}

  /** The weight may be a vector, and the bias anything that broadcasts. */
  static NDArray linear(NDArray x, NDArray weight, NDArray bias) {
    boolean isVector = weight.rank() == 1;
    boolean biasBroadcasts =
        bias != null
            && weight.rank() == 2
            && (bias.rank() != 1 || (bias.size() == 1 && weight.size(0) != 1));
    if (!isVector && !biasBroadcasts) {
      return op("linear", x, weight, bias);
    }
    NDArray product = isVector ? op("matmul", x, weight) : op("linear", x, weight);
    return bias == null ? product : op("add", product, op("broadcast_to", bias, product.shape()));
  }

  /** The input may lack the batch axis, and the arrays may hold integers. */
  static NDArray convolution(
      NDArray x,
      NDArray weight,
      NDArray bias,
      Shape stride,
      Shape padding,
      Shape dilation,
      int groups) {
    if (x.rank() == weight.rank() - 1 && stride.dimension() == x.rank() - 1) {
      NDArray batch = op("expand_dims", x, 0);
      return op("squeeze", convolution(batch, weight, bias, stride, padding, dilation, groups), 0);
    }
    if (isSmallInteger(x)
        && weight.dtype() == x.dtype()
        && (bias == null || bias.dtype() == x.dtype())) {
      NDArray wideBias = bias == null ? null : exact(bias);
      return onIntegersToo(
          x, wide -> convolution(wide, exact(weight), wideBias, stride, padding, dilation, groups));
    }
    return op("convolution", x, weight, bias, stride, padding, dilation, groups);
  }

  /** For a layer whose results on whole numbers are whole. */
  static NDArray onIntegersToo(NDArray x, UnaryOperator<NDArray> layer) {
    return isSmallInteger(x) ? op("astype", layer.apply(exact(x)), x.dtype()) : layer.apply(x);
  }

  /** Whether float64 holds every value of the array's type. */
  private static boolean isSmallInteger(NDArray x) {
    return !x.dtype().isFloating() && x.dtype().bytes() <= Integer.BYTES;
  }

  private static NDArray exact(NDArray x) {
    return op("astype", x, DType.FLOAT64);
  }

  static NDArray floating(NDArray x) {
    return x.dtype().isFloating() ? x : op("astype", x, DType.FLOAT32);
  }

  /** A window may lie wholly in padding that counts, where its mean is 0. */
  static NDArray avgPool(
      NDArray x,
      Shape window,
      Shape stride,
      Shape padding,
      boolean ceilMode,
      boolean countPadding) {
    boolean hasBlankWindows =
        padding.dimension() == window.dimension()
            && IntStream.range(0, window.dimension())
                .anyMatch(i -> padding.get(i) >= window.get(i));
    return countPadding && hasBlankWindows
        ? op("avg_pool", op("pad", x, padding, padding), window, stride, 0, ceilMode)
        : op("avg_pool", x, window, stride, padding, ceilMode, countPadding);
  }

  /** Slopes that are not one for each channel line up with the first axes of the input. */
  static NDArray prelu(NDArray x, NDArray slope) {
    if (slope.size() == 1 || slope.rank() > x.rank() || (slope.rank() == 1 && x.rank() > 1)) {
      return op("prelu", x, slope);
    }
    return op(
        "leaky_relu", x, op("broadcast_to", Shapes.withTrailingAxes(slope, x.rank()), x.shape()));
  }

  /** A 16-bit input stays so, though the statistics that normalise it are wider. */
  static NDArray asNarrowAs(NDArray x, NDArray result) {
    boolean isNarrow = Types.is16BitFloat(x.dtype());
    return isNarrow && result.dtype() != x.dtype() ? op("astype", result, x.dtype()) : result;
  }
}
