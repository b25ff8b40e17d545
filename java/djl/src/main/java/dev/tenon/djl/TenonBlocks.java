package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.LambdaBlock;
import ai.djl.nn.Parameter;
import java.util.function.Function;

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

  /** {@link #rmsNorm(float)} with an epsilon of 1e-5. */
  public static Block rmsNorm() {
    return rmsNorm(USUAL_EPSILON);
  }

  /**
   * Divides the features of (..., features) by the root of their mean square, and then scales each
   * by the parameter "gamma".
   */
  public static Block rmsNorm(float epsilon) {
    return new RmsNorm(epsilon);
  }

  /**
   * Scaled dot-product attention, in memory that grows with the steps and not their square. It
   * takes queries, keys and values of (..., heads, steps, width), and perhaps a mask, as the op
   * "attention" does. It has no parameters, so the projections are blocks of their own.
   *
   * @param causal whether a query sees no later key. If there are more keys than queries, the first
   *     of them count as a cache of earlier steps.
   * @param dropout the share of the weights that training drops
   */
  public static Block attention(boolean causal, float dropout) {
    return new Attention(causal, dropout);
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

  /**
   * Turns each pair of features of (..., positions, features) through an angle that grows with the
   * position. Pair i is the features i and i + features / 2, as in Llama, and its angle is {@code
   * position * pow(base, -2 i / features)}. The usual base is 10,000.
   */
  public static Block rotaryEmbedding(double base) {
    if (!(base > 0)) {
      throw Errors.badArgument("rotaryEmbedding: the base is %s, but must be positive", base);
    }
    return LambdaBlock.singleton(x -> rotate(x, base), "rotaryEmbedding");
  }

  private static NDArray rotate(NDArray x, double base) {
    Shape shape = x.getShape();
    if (shape.dimension() < 2 || shape.tail() % 2 != 0) {
      throw Errors.badArgument(
          "rotaryEmbedding: the input must be (..., positions, an even number), but is %s", shape);
    }
    double[] rates = new double[Math.toIntExact(shape.tail() / 2)];
    for (int i = 0; i < rates.length; i++) {
      rates[i] = Math.pow(base, -(double) i / rates.length);
    }
    int count = Math.toIntExact(shape.get(shape.dimension() - 2));
    try (NDManager scratch = x.getManager().newSubManager(x.getDevice())) {
      NDArray positions = scratch.arange(0, count, 1, DataType.FLOAT64).expandDims(1);
      NDArray angles = positions.mul(scratch.create(rates));
      NDArray cos = angles.cos().toType(x.getDataType(), false);
      NDArray sin = angles.sin().toType(x.getDataType(), false);
      return apply(x, "rotary_embedding", x, cos, sin);
    }
  }

  /** {@link #gridSample(String, String, boolean)} that is linear, with zeros beyond the edges. */
  public static Block gridSample() {
    return gridSample("linear", "zeros", false);
  }

  /**
   * Takes images and a grid of (batch, height, width, 2), and samples the images at the grid's
   * points. A point is x and then y, each from -1 to 1.
   *
   * @param mode "nearest", "linear" or "cubic"
   * @param padding "zeros", "border" or "reflection"
   * @param alignCorners whether -1 and 1 are the centres of the outer pixels, and not their edges
   */
  public static Block gridSample(String mode, String padding, boolean alignCorners) {
    return new LambdaBlock(
        taking(
            "gridSample: takes the images and the grid",
            2,
            2,
            in ->
                apply(in.head(), "grid_sample", in.head(), in.get(1), mode, padding, alignCorners)),
        "gridSample");
  }

  /**
   * Takes images, boxes of (count, 4) and the number of each box's image, and averages each box
   * down to (channels, height, width). A box is its left, top, right and bottom edges.
   *
   * @param spatialScale what turns the boxes' units into pixels of these images
   * @param samplingRatio the samples along each side of a bin, or 0 for about one a pixel
   * @param aligned whether to move the boxes by half a pixel, as Detectron2 does
   */
  public static Block roiAlign(
      long height, long width, float spatialScale, int samplingRatio, boolean aligned) {
    long[] size = {height, width};
    return new LambdaBlock(
        taking(
            "roiAlign: takes the images, the boxes and the boxes' image numbers",
            3,
            3,
            in ->
                apply(
                    in.head(),
                    "roi_align",
                    in.head(),
                    in.get(1),
                    in.get(2),
                    size,
                    spatialScale,
                    samplingRatio,
                    aligned)),
        "roiAlign");
  }

  /**
   * Non-maximum suppression. It takes boxes of (count, 4), their scores and perhaps their classes,
   * and gives the indices of the boxes that are kept, best first.
   */
  public static Block nms(float iouThreshold) {
    Function<NDList, NDList> suppress =
        taking(
            "nms: takes the boxes, the scores and perhaps the classes",
            2,
            3,
            in -> {
              NDArray classes = in.size() > 2 ? in.get(2) : null;
              return apply(in.head(), "nms", in.head(), in.get(1), iouThreshold, classes);
            });
    return new LambdaBlock(suppress, "nms") {
      @Override
      public Shape[] getOutputShapes(Shape[] shapes) {
        return new Shape[] {new Shape(-1)};
      }
    };
  }

  /**
   * Freezes a block, and runs it in training as in prediction: its batch norms use their running
   * statistics and leave them still, and its dropout does nothing. Gradients still pass through it.
   * Once any of its parameters is unfrozen, all of it trains as usual.
   *
   * <p>The result has the block as its child, so load weights that were saved without it first.
   */
  public static Block frozen(Block block) {
    return new Frozen(block);
  }

  /**
   * Converts the floating parameters that a block has so far. It stands in for {@link Block#cast},
   * which DJL's own blocks refuse on every engine. Call it before making a trainer.
   */
  public static void cast(Block block, DataType type) {
    if (!type.isFloating()) {
      throw Errors.badArgument("cast: parameters need a floating type, but got %s", type);
    }
    for (Parameter parameter : block.getParameters().values()) {
      NDArray array = parameter.isInitialized() ? parameter.getArray() : null;
      if (array == null || !array.getDataType().isFloating() || array.getDataType() == type) {
        continue;
      }
      boolean collects = array.hasGradient();
      try (NDArray constant = array.stopGradient()) {
        array.intern(constant.toType(type, true));
      }
      array.setRequiresGradient(collects);
    }
  }

  private static Function<NDList, NDList> taking(
      String rule, int fewest, int most, Function<NDList, NDArray> layer) {
    return inputs -> {
      if (inputs.size() < fewest || inputs.size() > most) {
        throw Errors.badArgument("%s, but the list has %d", rule, inputs.size());
      }
      return new NDList(layer.apply(inputs));
    };
  }

  private static NDArray apply(NDArray input, String op, Object... arguments) {
    return TenonNDArray.own(input.getManager(), Ops.op(op, arguments));
  }
}
