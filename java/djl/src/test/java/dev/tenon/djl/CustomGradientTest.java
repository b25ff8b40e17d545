package dev.tenon.djl;

import static dev.tenon.djl.AutogradTest.grad;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import dev.tenon.Op;
import dev.tenon.Tenon;
import dev.tenon.TenonException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CustomGradientTest extends EngineFixture {
  private static final Autograd.Backward CUBE =
      (inputs, outputs, gradients) ->
          new NDList(gradients.head().mul(inputs.head().square()).mul(3));

  private static NDArray cube(NDArray input, Autograd.Backward backward) {
    return Autograd.function("cube", inputs -> new NDList(inputs.head().pow(3)), backward)
        .apply(new NDList(input))
        .head();
  }

  @Test
  void aBlockTrainsThroughARoundingWithAStraightThroughGradient() {
    Block linear = Linear.builder().setUnits(1).optBias(false).build();
    Block network =
        new SequentialBlock()
            .add(linear)
            .add(
                Autograd.function("round", in -> new NDList(in.head().round()), (in, out, g) -> g));
    Optimizer sgd = Optimizer.sgd().setLearningRateTracker(Tracker.fixed(0.1f)).build();
    try (Learner learner = new Learner(network, Loss.l2Loss(), sgd, new Shape(1, 1))) {
      NDArray weight = linear.getParameters().get("weight").getArray();
      weight.set(new float[] {0.6f});
      learner.train(
          1, step -> new NDList(step.full(new Shape(1, 1), 2f), step.full(new Shape(1, 1), 5f)));
      // The output is round(1.2) = 1, so the gradient is (1 - 5) * 2.
      assertHolds(weight, 1.4);
      assertHolds(learner.predict(manager.full(new Shape(1, 1), 2f)).head(), 3);
    }
  }

  @Test
  void oneWrittenInOpsIsDifferentiatedAgain() {
    NDArray x = variable(1, 2);
    // The penalty is 9 x^4.
    differentiate(() -> grad(cube(x, CUBE), x).square());
    assertHolds(x.getGradient(), 36, 288);
  }

  @Test
  void oneComputedInJavaRefusesASecondDerivative() {
    NDArray x = variable(2);
    Autograd.Backward inJava =
        (in, out, g) -> new NDList(g.head().mul(3 * Math.pow(in.head().getFloat(0), 2)));
    differentiate(() -> cube(x, inJava));
    assertHolds(x.getGradient(), 12);
    assertFails(
        UnsupportedOperationException.class,
        () -> differentiate(() -> grad(cube(x, inJava), x).square()),
        "cube has no second derivative");
  }

  @Test
  void readyValuesTakeSeveralInputsAndNullForZeros() {
    NDArray x = variable(1, 2);
    NDArray w = variable(3, 4);
    NDArray value = vector(7, 8);
    value.setName("measured");
    Autograd.Backward backward =
        (in, out, g) -> new NDList(null, g.head().mul(in.head()).mul(out.head()));
    differentiate(
        () ->
            Autograd.attach("outside", new NDList(x, w), new NDList(value), backward)
                .get("measured"));
    assertHolds(x.getGradient(), 0, 0);
    assertHolds(w.getGradient(), 7, 16);
  }

  @Test
  void nothingIsRecordedOutsideACollector() {
    NDArray y = cube(variable(1, 2), CUBE);
    assertHolds(y, 1, 8);
    assertFalse(Ops.value(y).isTracked());
  }

  @Test
  void aForwardFunctionMayNotHideAParameter() {
    NDArray w = variable(3, 4);
    assertRefused(
        () ->
            differentiate(
                () ->
                    Autograd.function("scale", in -> new NDList(in.head().mul(w)), CUBE)
                        .apply(new NDList(vector(1, 2)))
                        .head()),
        "scale",
        "not among the inputs");
  }

  @Test
  void theVeryExceptionSurfacesAtTheBackwardCall() {
    NDArray x = variable(1, 2);
    RuntimeException tenons = assertThrows(TenonException.class, () -> Op.named("no such op"));
    for (RuntimeException mine : List.of(new ArithmeticException("mine"), tenons)) {
      Autograd.Backward throwing =
          (in, out, g) -> {
            throw mine;
          };
      assertSame(mine, assertThrows(Throwable.class, () -> differentiate(() -> cube(x, throwing))));
      assertSame(
          mine,
          assertThrows(Throwable.class, () -> differentiate(() -> grad(cube(x, throwing), x))));
    }
    assertRefused(
        () -> differentiate(() -> cube(x, (in, out, g) -> new NDList())), "cube", "gave 0");
  }

  @Test
  void stepsLeaveNoArrayBehind() throws InterruptedException {
    NDArray x = variable(1, 2);
    long before = settledLiveArrays();
    try (NDManager step = manager.newSubManager()) {
      NDArray input = step.ones(new Shape(2));
      differentiate(() -> grad(cube(input.mul(x), CUBE), x));
    }
    try (NDScope scope = new NDScope()) {
      scope.suppressNotUsedWarning();
      differentiate(() -> grad(cube(x, CUBE), x));
    }
    assertEquals(before, Tenon.liveArrays());
    assertHolds(x.getGradient(), 6, 12);
  }

  /** Ends while a graph still holds a custom gradient. */
  static final class EndsEarly {
    private static NDArray held;

    public static void main(String[] args) {
      NDArray x = NDManager.newBaseManager().ones(new Shape(1));
      x.setRequiresGradient(true);
      Engine.getInstance().newGradientCollector();
      held = cube(x.add(1), CUBE);
      System.out.print(held.getFloat());
    }
  }

  @Test
  void aProgramMayEndWithAGraphStillOpen(@TempDir Path folder) throws Exception {
    String output = OwnJvm.run(folder, EndsEarly.class);
    assertTrue(output.endsWith("8.0"), output);
  }
}
