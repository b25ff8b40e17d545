package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.training.loss.Loss;

/**
 * The mean softmax cross-entropy of logits with class numbers, in one op that keeps no array of
 * probabilities. It runs on the Tenon engine alone.
 *
 * <pre>{@code
 * Loss loss = CrossEntropyLoss.builder().optIgnoreIndex(0).optLabelSmoothing(0.1f).build();
 * }</pre>
 *
 * <p>The labels have the logits' shape, without the class axis or with 1 for it. The mean is over
 * the weights of the labels that are not ignored, so it is NaN if a batch has none.
 */
public final class CrossEntropyLoss extends Loss {
  private final float[] classWeights;
  private final long ignoreIndex;
  private final float labelSmoothing;
  private final int classAxis;

  private CrossEntropyLoss(Builder builder) {
    super(builder.name);
    classWeights = builder.classWeights;
    ignoreIndex = builder.ignoreIndex;
    labelSmoothing = builder.labelSmoothing;
    classAxis = builder.classAxis;
  }

  /** A builder with every setting at its default. */
  public static Builder builder() {
    return new Builder();
  }

  @Override
  public NDArray evaluate(NDList labels, NDList predictions) {
    NDArray logits = predictions.singletonOrThrow();
    NDArray classes = labels.singletonOrThrow();
    try (NDManager scratch = logits.getManager().newSubManager(logits.getDevice())) {
      if (classes.getShape().dimension() == logits.getShape().dimension()) {
        classes = TenonNDArray.own(scratch, Ops.op("squeeze", classes, classAxis));
      }
      NDArray weights = classWeights == null ? null : scratch.create(classWeights);
      return TenonNDArray.own(
          logits.getManager(),
          Ops.op(
              "cross_entropy",
              logits,
              classes,
              weights,
              ignoreIndex,
              labelSmoothing,
              "mean",
              classAxis));
    }
  }

  /** The settings of a {@link CrossEntropyLoss}. */
  public static final class Builder {
    private String name = "CrossEntropyLoss";
    private float[] classWeights;
    private long ignoreIndex = -100;
    private float labelSmoothing;
    private int classAxis = -1;

    private Builder() {}

    /** The name under which the trainer reports the loss. */
    public Builder optName(String name) {
      this.name = name;
      return this;
    }

    /** A factor for each class. By default all are 1. */
    public Builder optClassWeights(float... weights) {
      classWeights = weights.clone();
      return this;
    }

    /** The label that counts for nothing, such as that of padding. The default is -100. */
    public Builder optIgnoreIndex(long label) {
      ignoreIndex = label;
      return this;
    }

    /** The share of each target that is spread over all classes, from the default of 0 to 1. */
    public Builder optLabelSmoothing(float share) {
      labelSmoothing = share;
      return this;
    }

    /** The axis of the logits that holds the classes. The default is the last. */
    public Builder optClassAxis(int axis) {
      classAxis = axis;
      return this;
    }

    /** A loss with these settings. */
    public CrossEntropyLoss build() {
      return new CrossEntropyLoss(this);
    }
  }
}
