package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.training.loss.Loss;

/**
 * The loss of connectionist temporal classification, for targets that are not aligned with the
 * steps of the input, as in speech and handwriting. It runs on the Tenon engine alone.
 *
 * <p>The prediction is logits of (batch, steps, classes). The first label array holds the targets,
 * as (batch, labels), and a short target is padded at its end with -1. A second label array may
 * give the number of steps that each sequence has. Each sequence's loss is divided by the length of
 * its target, and the result is the mean of those.
 */
public final class CtcLoss extends Loss {
  private final long blank;
  private final boolean zeroInfinity;

  /** A loss whose blank is class 0, and which is infinite if a target does not fit its steps. */
  public CtcLoss() {
    this("CtcLoss", 0, false);
  }

  /**
   * A loss with other settings.
   *
   * @param name the name under which the trainer reports the loss
   * @param blank the class that stands for no label
   * @param zeroInfinity whether a target that does not fit its steps counts as 0
   */
  public CtcLoss(String name, long blank, boolean zeroInfinity) {
    super(name);
    this.blank = blank;
    this.zeroInfinity = zeroInfinity;
  }

  @Override
  public NDArray evaluate(NDList labels, NDList predictions) {
    NDArray logits = predictions.singletonOrThrow();
    if (labels.isEmpty() || labels.size() > 2) {
      throw Errors.badArgument(
          "CtcLoss: the labels must be the targets and perhaps the steps, but are %d arrays",
          labels.size());
    }
    NDArray targets = labels.head();
    if (logits.getShape().dimension() != 3 || targets.getShape().dimension() != 2) {
      throw Errors.badArgument(
          "CtcLoss: needs (batch, steps, classes) logits and (batch, labels) targets, not %s and %s",
          logits.getShape(), targets.getShape());
    }
    NDArray steps = labels.size() > 1 ? labels.get(1) : null;
    NDManager owner = logits.getManager();
    try (NDManager scratch = owner.newSubManager()) {
      NDArray lengths =
          TenonNDArray.own(scratch, Ops.op("greater_equal", targets, 0)).sum(new int[] {1});
      NDArray logProbs =
          TenonNDArray.own(scratch, Ops.op("log_softmax", logits, 2)).transpose(1, 0, 2);
      return TenonNDArray.own(
          owner,
          Ops.op("ctc_loss", logProbs, targets, steps, lengths, blank, "mean", zeroInfinity));
    }
  }
}
