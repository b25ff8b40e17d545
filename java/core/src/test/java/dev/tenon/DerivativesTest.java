package dev.tenon;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class DerivativesTest {
  private final NDArray x = variable(1, 2);

  static NDArray variable(float... values) {
    return NDArray.of(values).setRequiresGrad(true);
  }

  static void assertHolds(NDArray array, float... expected) {
    assertArrayEquals(expected, array.toFloatArray(), 1e-4f);
  }

  static void assertFails(Class<? extends Exception> kind, Executable call, String... fragments) {
    String message = assertThrows(kind, call).getMessage();
    for (String fragment : fragments) {
      assertTrue(message.contains(fragment), "\"" + fragment + "\" is missing from: " + message);
    }
  }

  @Test
  void aGradientPenaltyReachesTheWeights() {
    NDArray ones = variable(1, 1);
    NDArray w = variable(3, 4);
    NDArray y = ones.multiply(w).sum();
    NDArray norm = Derivatives.of(y, ones).square().sum().sqrt();
    y.add(norm.subtract(1).square().multiply(10)).backward();
    // x + 20 (|w| - 1) w / |w|
    assertHolds(w.grad(), 49, 65);
    assertHolds(ones.grad(), 3, 4);
  }

  @Test
  void aCubeHasDerivativesOfEveryOrder() {
    NDArray derivative = x.multiply(x).multiply(x);
    for (float[] expected : new float[][] {{3, 12}, {6, 12}, {6, 6}, {0, 0}, {0, 0}}) {
      derivative = Derivatives.of(derivative, x);
      assertHolds(derivative, expected);
    }
    assertHolds(x.grad(), 0, 0);
  }

  @Test
  void theSecondDerivativeOfALinearPieceIsZeros() {
    assertHolds(Derivatives.of(Derivatives.of(x.relu(), x), x), 0, 0);
  }

  @Test
  void aGradientOfZerosIsNotTakenForAMissingOne() {
    assertHolds(Derivatives.of(x.negative().relu(), x), 0, 0);
    assertHolds(Derivatives.of(x.multiply(0), x), 0, 0);
  }

  @Test
  void anIntermediateResultMayBeAnInput() {
    NDArray h = x.square();
    List<NDArray> gradients = Derivatives.of(h.square(), List.of(h, x, h));
    assertHolds(gradients.get(0), 2, 8);
    assertHolds(gradients.get(1), 4, 32);
    assertHolds(gradients.get(2), 2, 8);
    // The first is 2 x^2.
    assertHolds(Derivatives.of(gradients.get(0), x), 4, 8);
  }

  @Test
  void aSeedWeightsTheOutputAndMayHaveAGradientItself() {
    NDArray constant = NDArray.of(new int[] {10, 100});
    assertHolds(Derivatives.of(x.square(), List.of(x), constant).get(0), 20, 400);
    NDArray seed = variable(10, 100);
    assertHolds(Derivatives.of(Derivatives.of(x.square(), List.of(x), seed).get(0), seed), 2, 4);
    assertFails(
        InvalidArgumentException.class,
        () -> Derivatives.of(x.square(), List.of(x), NDArray.ones(3)),
        "seed",
        "(3");
  }

  @Test
  void aGradientHasTheTypeOfItsInput() {
    NDArray half = x.stopGradient().to(DType.FLOAT16).setRequiresGrad(true);
    NDArray gradient = Derivatives.of(half.to(DType.FLOAT64).square(), half);
    assertEquals(DType.FLOAT16, gradient.dtype());
    assertHolds(gradient, 2, 4);
  }

  @Test
  void anInputThatNoGradientReachesIsRefusedUnlessZerosAreAskedFor() {
    NDArray late = NDArray.ones(2);
    NDArray y = x.multiply(late);
    assertFails(InvalidStateException.class, () -> Derivatives.of(y, late), "setRequiresGrad");
    List<NDArray> inputs = List.of(x, late.setRequiresGrad(true));
    assertFails(InvalidArgumentException.class, () -> Derivatives.of(y, inputs), "input 1");
    List<Integer> unreached = new ArrayList<>();
    assertHolds(Derivatives.of(y, inputs, null, unreached::add).get(1), 0, 0);
    assertEquals(List.of(1), unreached);
    assertFails(
        InvalidStateException.class, () -> Derivatives.of(y.stopGradient(), x), "the output");
  }

  @Test
  void anOpWithNoSecondDerivativeSaysSoByName() {
    NDArray digamma = Derivatives.of(Op.named("gammaln").invoke(x), x);
    assertHolds(digamma, -0.5772157f, 0.4227843f);
    assertFails(UnsupportedException.class, () -> Derivatives.of(digamma, x), "gammaln");
    assertFails(UnsupportedException.class, digamma::backward, "gammaln");
  }

  @Test
  void onlyTheResultsStayOpen() throws InterruptedException {
    NDArray y = x.square();
    NDArray unused = variable(1);
    long before = LifetimeTest.settledLiveArrays();
    assertThrows(InvalidArgumentException.class, () -> Derivatives.of(y, List.of(x, unused)));
    Scope.run(() -> Derivatives.of(y, x));
    assertEquals(before, Tenon.liveArrays());
    try (NDArray gradient = Derivatives.of(y, x)) {
      assertEquals(before + 1, Tenon.liveArrays());
      assertHolds(gradient, 2, 4);
    }
    y.close();
    unused.close();
  }
}
