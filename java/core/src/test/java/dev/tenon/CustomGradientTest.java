package dev.tenon;

import static dev.tenon.DerivativesTest.assertFails;
import static dev.tenon.DerivativesTest.assertHolds;
import static dev.tenon.DerivativesTest.variable;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.tenon.CustomGradient.Backward;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CustomGradientTest {
  private static final Backward CUBE =
      (inputs, outputs, gradients) ->
          List.of(gradients.get(0).multiply(inputs.get(0).square()).multiply(3));

  private final NDArray x = variable(1, 2);

  private static NDArray cube(NDArray input, Backward backward) {
    return CustomGradient.function("cube", in -> List.of(in.get(0).power(3)), backward)
        .apply(List.of(input))
        .get(0);
  }

  @Test
  void theBackwardFunctionReplacesTheValuesOwnGradient() {
    NDArray y =
        CustomGradient.attach("through", List.of(x), List.of(x.square()), (i, o, g) -> g).get(0);
    assertHolds(y, 1, 4);
    y.multiply(5).backward();
    assertHolds(x.grad(), 5, 5);
  }

  @Test
  void oneWrittenInOpsHasDerivativesOfItsOwn() {
    NDArray first = Derivatives.of(cube(x, CUBE), x);
    assertHolds(first, 3, 12);
    NDArray second = Derivatives.of(first, x);
    assertHolds(second, 6, 12);
    second.backward();
    assertHolds(x.grad(), 6, 6);
  }

  @Test
  void oneWrittenInItsOutputsHasThemToo() {
    // The derivative of y = 1 / x is -y^2, and its own is 2 / x^3.
    NDArray y =
        CustomGradient.function(
                "reciprocal",
                in -> List.of(in.get(0).power(-1)),
                (in, out, g) -> List.of(g.get(0).multiply(out.get(0).square()).negative()))
            .apply(List.of(x))
            .get(0);
    assertHolds(Derivatives.of(Derivatives.of(y, x), x), 2, 0.25f);
  }

  @Test
  void anUnusedOutputGetsZerosAndNullStandsForThem() {
    NDArray w = variable(3, 4);
    List<NDArray> outputs =
        CustomGradient.attach(
            "pair",
            List.of(x, w),
            List.of(x.add(w), x.multiply(w)),
            (in, out, g) -> {
              assertHolds(g.get(0), 0, 0);
              assertHolds(out.get(1), 3, 8);
              return Arrays.asList(g.get(1).multiply(in.get(1)), null);
            });
    w.assign(NDArray.zeros(2));
    outputs.get(1).backward();
    assertHolds(x.grad(), 3, 4);
    assertHolds(w.grad(), 0, 0);
  }

  @Test
  void oneThatLeavesTheGraphHasAFirstDerivativeAndRefusesASecond() {
    Backward inJava =
        (in, out, g) -> {
          double[] slopes = Arrays.stream(in.get(0).toDoubleArray()).map(v -> 3 * v * v).toArray();
          return List.of(g.get(0).multiply(NDArray.of(slopes)));
        };
    Backward recomputing =
        (in, out, g) -> {
          NDArray again = in.get(0).stopGradient().setRequiresGrad(true);
          return Derivatives.of(again.power(3), List.of(again), g.get(0));
        };
    for (Backward backward : List.of(inJava, recomputing)) {
      cube(x, backward).backward();
      assertHolds(x.grad(), 3, 12);
      NDArray first = Derivatives.of(cube(x, backward), x);
      assertHolds(first, 3, 12);
      assertFails(UnsupportedException.class, first::backward, "cube has no second derivative");
    }
  }

  @Test
  void aValueThatIsReadAsAConstantHindersNothing() {
    Backward checking =
        (in, out, g) -> {
          assertHolds(in.get(0).stopGradient(), 1, 2);
          return CUBE.apply(in, out, g);
        };
    assertHolds(Derivatives.of(Derivatives.of(cube(x, checking), x), x), 6, 12);
  }

  @Test
  void theVeryExceptionSurfacesAtTheBackwardCall() {
    RuntimeException exception = new ArithmeticException("mine");
    Error error = new StackOverflowError();
    Backward throwing =
        (in, out, g) -> {
          throw exception;
        };
    Backward erring =
        (in, out, g) -> {
          throw error;
        };
    Backward nesting = (in, out, g) -> List.of(Derivatives.of(cube(x, throwing), x));
    assertSame(exception, assertThrows(Throwable.class, cube(x, throwing)::backward));
    assertSame(exception, assertThrows(Throwable.class, cube(x, nesting)::backward));
    assertSame(error, assertThrows(Throwable.class, () -> Derivatives.of(cube(x, erring), x)));
    cube(x, CUBE).backward();
    assertHolds(x.grad(), 3, 12);
  }

  @Test
  void aWrongAnswerIsRefusedByName() {
    Class<InvalidArgumentException> kind = InvalidArgumentException.class;
    assertFails(kind, cube(x, (in, out, g) -> null)::backward, "cube", "gave null");
    assertFails(kind, cube(x, (in, out, g) -> List.of())::backward, "cube", "gave 0");
    assertFails(kind, cube(x, (in, out, g) -> List.of(NDArray.ones(3)))::backward, "cube", "(3");
  }

  @Test
  void aForwardFunctionMayNotHideAWeight() {
    NDArray w = variable(3, 4);
    assertFails(
        InvalidArgumentException.class,
        () ->
            CustomGradient.function("scale", in -> List.of(in.get(0).multiply(w)), CUBE)
                .apply(List.of(x)),
        "scale",
        "not among the inputs");
  }

  @Test
  void callsInsideTheFunctionLeaveTheOuterCallsArgumentsAlone() {
    Backward busy =
        (in, out, g) -> {
          // These overwrite a frame, outgrow one, and nest a pass with a function of its own.
          NDArray.stack(Collections.nCopies(100, x), 0);
          NDArray.stack(Collections.nCopies(5000, x), 0);
          return Derivatives.of(cube(in.get(0), CUBE), in, g.get(0));
        };
    NDArray w = variable(3, 4);
    List<NDArray> gradients = Derivatives.of(cube(x, busy).multiply(w), List.of(w, x));
    assertHolds(gradients.get(0), 1, 8);
    assertHolds(gradients.get(1), 9, 48);
    assertHolds(Derivatives.of(gradients.get(1), x), 18, 48);
  }

  @Test
  void theFunctionMayCloseKeepOrWriteToItsArguments() {
    List<NDArray> kept = new ArrayList<>();
    NDArray y =
        cube(
            x,
            (in, out, g) -> {
              kept.add(out.get(0).keep());
              in.get(0).assign(g.get(0)).close();
              return List.of(kept.get(0));
            });
    Scope.run(y::backward);
    assertHolds(x, 1, 2);
    assertHolds(x.grad(), 1, 8);
    assertHolds(kept.get(0), 1, 8);
  }

  @Test
  void aPassThatRunsOutOfMemoryDoesNotRunTheFunctionAgain() {
    AtomicInteger runs = new AtomicInteger();
    NDArray large = NDArray.ones(1 << 20).setRequiresGrad(true);
    Backward tightening =
        (in, out, g) -> {
          runs.incrementAndGet();
          Device.CPU.setMemoryLimit(1);
          return g;
        };
    NDArray y = cube(large.exp(), tightening);
    try {
      assertThrows(OutOfMemoryException.class, () -> Derivatives.of(y, large));
    } finally {
      Device.CPU.setMemoryLimit(0);
    }
    assertEquals(1, runs.get());
  }

  @Test
  void threadsRunTheirOwnFunctionsAtOnce() {
    IntStream.range(0, 4)
        .mapToObj(
            value ->
                CompletableFuture.runAsync(
                    () -> {
                      NDArray own = variable(value);
                      for (int i = 0; i < 50; i++) {
                        Scope.run(
                            () ->
                                assertHolds(
                                    Derivatives.of(cube(own, CUBE), own), 3 * value * value));
                      }
                    },
                    task -> new Thread(task).start()))
        .collect(Collectors.toList())
        .forEach(CompletableFuture::join);
  }

  @Test
  void noHandleContextOrThreadIsLeftBehind() throws InterruptedException {
    long arrays = LifetimeTest.settledLiveArrays();
    int contexts = GradientCallback.liveCount();
    int threads = Thread.activeCount();
    Scope.run(
        () -> {
          assertFalse(cube(NDArray.ones(2), CUBE).isTracked());
          assertEquals(contexts, GradientCallback.liveCount());
          Derivatives.of(cube(x, CUBE), x).backward();
          assertThrows(
              RuntimeException.class, cube(x, (in, out, g) -> List.of(g.get(9)))::backward);
          cube(x, CUBE);
        });
    assertEquals(arrays, Tenon.liveArrays());
    assertEquals(contexts, GradientCallback.liveCount());

    // Nobody closes this one, so its context is released on the cleaner's thread.
    List<NDArray> holder = new ArrayList<>(List.of(cube(x, CUBE)));
    assertEquals(contexts + 1, GradientCallback.liveCount());
    holder.clear();
    assertEquals(arrays, LifetimeTest.settledLiveArrays());
    assertEquals(contexts, GradientCallback.liveCount());
    assertTrue(Thread.activeCount() <= threads);
    assertHolds(x, 1, 2);
  }
}
