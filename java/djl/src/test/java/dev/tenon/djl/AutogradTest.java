package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.training.GradientCollector;
import ai.djl.util.PairList;
import dev.tenon.Tenon;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class AutogradTest extends EngineFixture {
  private GradientCollector collector;
  private NDArray x;

  @BeforeEach
  void openCollector() {
    x = variable(1, 2);
    collector = Engine.getInstance().newGradientCollector();
  }

  @AfterEach
  void closeCollector() {
    collector.close();
  }

  static NDArray grad(NDArray output, NDArray input) {
    return Autograd.grad(output, new NDList(input)).singletonOrThrow();
  }

  @Test
  void aGradientPenaltyReachesTheWeights() {
    NDArray ones = variable(1, 1);
    NDArray w = variable(3, 4);
    NDArray y = ones.mul(w).sum();
    NDArray slope = grad(y, ones);
    assertHolds(slope, 3, 4);
    assertHolds(ones.getGradient(), 0, 0);
    collector.backward(y.add(slope.norm().sub(1).square().mul(10)));
    // x + 20 (|w| - 1) w / |w|
    assertHolds(w.getGradient(), 49, 65);
    assertHolds(ones.getGradient(), 3, 4);
  }

  @Test
  void derivativesGoToAnyOrder() {
    NDArray derivative = x.pow(4);
    for (double[] expected : new double[][] {{4, 32}, {12, 48}, {24, 48}, {24, 24}, {0, 0}}) {
      derivative = grad(derivative, x);
      assertHolds(derivative, expected);
    }
    assertHolds(grad(grad(Activation.relu(x), x), x), 0, 0);
  }

  @Test
  void aSeedWeightsTheOutputAndAnIntermediateResultMayBeAnInput() {
    NDArray h = x.square();
    NDList gradients = Autograd.grad(h.square(), new NDList(h, x), vector(10, 100));
    assertHolds(gradients.get(0), 20, 800);
    assertHolds(gradients.get(1), 40, 3200);
    assertRefused(() -> Autograd.grad(h, new NDList(x), vector(1, 2, 3)), "seed");
  }

  @Test
  void resultsBelongToTheOutputsManager() throws InterruptedException {
    long before = settledLiveArrays();
    NDArray gradient;
    try (NDManager step = manager.newSubManager()) {
      gradient = grad(step.create(3f).mul(x), x);
      assertSame(step, gradient.getManager());
      assertFalse(gradient.hasGradient());
    }
    assertTrue(gradient.isReleased());
    assertEquals(before, Tenon.liveArrays());
  }

  @Test
  void aGraphStillServesAfterABackwardPass() {
    NDArray y = x.mul(5);
    collector.backward(y);
    assertHolds(grad(y, x), 5, 5);
  }

  @Test
  void misuseIsExplainedInDjlsTerms() {
    Class<IllegalStateException> kind = IllegalStateException.class;
    NDArray y = x.square();
    NDArray constant = vector(1, 2);
    constant.setName("images");
    assertFails(kind, () -> grad(y, constant), "images", "setRequiresGradient(true)");
    assertFails(kind, () -> grad(constant, x), "nothing was recorded", "GradientCollector");
    collector.close();
    assertFails(kind, () -> grad(x.square(), x), "Open a GradientCollector");
  }

  @Test
  void anInputThatWasMarkedTooLateIsRefusedUnlessZerosAreAskedFor() {
    NDArray late = vector(3, 4);
    NDArray y = x.mul(late);
    late.setRequiresGradient(true);
    NDList inputs = new NDList(x, late);
    assertRefused(() -> Autograd.grad(y, inputs), "no gradient reaches input 1", "gradOrZeros");
    NDList gradients = Autograd.gradOrZeros(y, inputs);
    assertHolds(gradients.get(0), 3, 4);
    assertHolds(gradients.get(1), 0, 0);
  }

  @Test
  void anOpWithNoSecondDerivativeSaysSoByName() {
    NDArray digamma = grad(x.gammaln(), x);
    assertHolds(digamma, -0.5772157, 0.4227843);
    assertFails(UnsupportedOperationException.class, () -> collector.backward(digamma), "gammaln");

    NDArray logProbs = variable(-1, -2);
    NDList given = new NDList(logProbs.reshape(1, 1, 2), vector(1).reshape(1, 1));
    NDArray slope = grad(manager.invoke("ctc_loss", given, new PairList<>()).head(), logProbs);
    assertHolds(slope, new Shape(2), 0, -1);
    assertFails(UnsupportedOperationException.class, () -> grad(slope, logProbs), "ctc_loss");
  }
}
