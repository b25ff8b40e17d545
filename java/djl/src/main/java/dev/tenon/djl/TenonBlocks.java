package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.nn.Block;
import ai.djl.nn.LambdaBlock;

/**
 * Layers that DJL lacks, as ordinary blocks. They run on the Tenon engine alone.
 *
 * <pre>{@code
 * new SequentialBlock()
 *     .add(Conv2d.builder().setFilters(64).setKernelShape(new Shape(3, 3)).build())
 *     .add(TenonBlocks.groupNorm(8))
 *     .add(TenonBlocks.silu())
 *     .add(TenonBlocks.adaptiveAvgPool(7, 7));
 * }</pre>
 */
public final class TenonBlocks {
  private static final float USUAL_EPSILON = 1e-5f;

  private TenonBlocks() {}

  /** {@code x * sigmoid(x)}. */
  public static Block silu() {
    return LambdaBlock.singleton(x -> apply(x, "silu", x), "silu");
  }

  /** GELU by its approximation with tanh, as in GPT-2. */
  public static Block geluTanh() {
    return LambdaBlock.singleton(x -> apply(x, "gelu_tanh", x), "geluTanh");
  }

  /** {@link #groupNorm(int, float)} with an epsilon of 1e-5. */
  public static Block groupNorm(int groups) {
    return groupNorm(groups, USUAL_EPSILON);
  }

  /**
   * Normalises each group of channels of each image, and then scales and shifts each channel by the
   * parameters "gamma" and "beta". The input is (batch, channels, ...).
   */
  public static Block groupNorm(int groups, float epsilon) {
    if (groups < 1) {
      throw Errors.badArgument("groupNorm: there are %d groups, but must be at least 1", groups);
    }
    return new GroupNorm(groups, epsilon);
  }

  /** {@link #groupNorm(int)} with a group for each channel. */
  public static Block instanceNorm() {
    return new GroupNorm(GroupNorm.EACH_CHANNEL, USUAL_EPSILON);
  }

  /** Averages the spatial axes down to the given sizes, or to one size for them all. */
  public static Block adaptiveAvgPool(long... size) {
    long[] sizes = size.clone();
    return LambdaBlock.singleton(x -> apply(x, "adaptive_avg_pool", x, sizes), "adaptiveAvgPool");
  }

  /** The maxima of the windows of {@link #adaptiveAvgPool}. */
  public static Block adaptiveMaxPool(long... size) {
    long[] sizes = size.clone();
    return LambdaBlock.singleton(x -> apply(x, "adaptive_max_pool", x, sizes), "adaptiveMaxPool");
  }

  private static NDArray apply(NDArray input, String op, Object... arguments) {
    return TenonNDArray.own(input.getManager(), Ops.op(op, arguments));
  }
}
