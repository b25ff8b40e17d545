package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.core.Linear;
import ai.djl.training.loss.Loss;
import ai.djl.util.PairList;
import org.junit.jupiter.api.Test;

class LossesTest extends EngineFixture {
  private static NDArray lossOf(Loss loss, NDArray logits, NDArray... labels) {
    return loss.evaluate(new NDList(labels), new NDList(logits));
  }

  @Test
  void crossEntropyAgreesWithDjlsOwn() {
    NDArray logits = manager.randomNormal(new Shape(4, 3));
    logits.setRequiresGradient(true);
    NDArray labels = vector(2, 0, 1, 1);
    Loss own = Loss.softmaxCrossEntropyLoss();
    differentiate(() -> lossOf(own, logits, labels));
    double[] gradient = values(logits.getGradient());

    Loss fused = CrossEntropyLoss.builder().build();
    differentiate(() -> lossOf(fused, logits, labels));
    assertHolds(logits.getGradient(), gradient);
    assertHolds(lossOf(fused, logits, labels.reshape(4, 1)), values(lossOf(own, logits, labels)));
    assertRefused(() -> lossOf(fused, logits, vector(0, 1)), "cross_entropy", "(4, 3)");
  }

  @Test
  void crossEntropyWeighsIgnoresAndSmooths() {
    Loss loss =
        CrossEntropyLoss.builder()
            .optName("pixels")
            .optClassAxis(1)
            .optClassWeights(1, 2)
            .optIgnoreIndex(255)
            .optLabelSmoothing(0.5f)
            .build();
    // The first pixel's chances are 1/4 and 3/4, and so are its smoothed targets.
    NDArray logits = vector(1, 5, 3, 7).log().reshape(1, 2, 2);
    double expected = -(0.25 * Math.log(0.25) + 2 * 0.75 * Math.log(0.75)) / 2;
    assertHolds(lossOf(loss, logits, vector(1, 255).reshape(1, 2)), expected);
    assertEquals("pixels", loss.getName());
  }

  @Test
  void ctcReadsPaddingAndSteps() {
    // Of the 9 paths of two steps, 3 spell "1". Of the 27 of three steps, 5 spell "1 2".
    NDArray logits = manager.zeros(new Shape(2, 3, 3));
    NDArray targets = vector(1, -1, 1, 2).reshape(2, 2);
    double expected = (Math.log(9.0 / 3) + Math.log(27.0 / 5) / 2) / 2;
    assertHolds(lossOf(new CtcLoss(), logits, targets, vector(2, 3)), expected);
    assertHolds(
        lossOf(new CtcLoss("ctc", 0, true), logits, targets, vector(2, 1)), Math.log(3) / 2);
    assertRefused(() -> lossOf(new CtcLoss(), logits, vector(1, 2)), "CtcLoss", "(2)");
  }

  @Test
  void aTrainerLearnsAnAlignmentThroughCtc() {
    // Two equal labels in three steps leave only one alignment.
    Shape input = new Shape(1, 3, 3);
    Linear layer = Linear.builder().setUnits(2).build();
    try (Learner learner = new Learner(layer, new CtcLoss(), Learner.adam(0.3f, 40), input)) {
      learner.train(40, step -> new NDList(step.eye(3).reshape(input), step.ones(new Shape(1, 2))));
      assertHolds(learner.predict(manager.eye(3).reshape(input)).head().argMax(2), 1, 0, 1);
    }
  }

  @Test
  void factorisationsAreReachedByName() {
    NDArray matrix = vector(0, 2, 3, 0).reshape(2, 2);
    assertHolds(manager.invoke("svd", new NDList(matrix), new PairList<>()).get(1), 3, 2);
  }
}
