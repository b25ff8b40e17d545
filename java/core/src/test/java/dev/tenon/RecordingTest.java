package dev.tenon;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Scopes without recording. */
class RecordingTest {
  private static final UnaryOperator<List<NDArray>> CUBE =
      CustomGradient.function(
          "cube",
          inputs -> List.of(inputs.get(0).power(3)),
          (inputs, outputs, gradients) ->
              List.of(gradients.get(0).multiply(inputs.get(0).square()).multiply(3)));

  private final NDArray weight = NDArray.of(new float[] {2}).setRequiresGrad(true);

  @AfterEach
  void closeWeight() {
    weight.close();
  }

  private boolean isRecorded() {
    return Scope.call(() -> weight.exp().isTracked());
  }

  @Test
  void resultsAreConstants() {
    Scope.run(
        () -> {
          NDArray constant = Scope.callWithoutRecording(weight::square);
          weight.multiply(constant).backward();
          assertEquals(4, weight.grad().item());
        });
  }

  @Test
  void coversNestedScopesButNoOtherThreadAndEndsWithAnException() {
    assertThrows(
        IllegalStateException.class,
        () ->
            Scope.runWithoutRecording(
                () -> {
                  assertFalse(isRecorded());
                  assertTrue(CompletableFuture.supplyAsync(this::isRecorded).join());
                  throw new IllegalStateException();
                }));
    assertTrue(isRecorded());
  }

  @Test
  void aWeightThatIsChangedInPlaceStaysAWeight() {
    Scope.runWithoutRecording(() -> Op.named("multiply").inPlace().invoke(weight, 3));
    Scope.run(() -> weight.square().backward());
    assertEquals(12, Scope.call(() -> weight.grad().item()));
  }

  @Test
  void aCustomGradientIsNotAttached() {
    Scope.runWithoutRecording(
        () -> {
          NDArray cube = CUBE.apply(List.of(weight)).get(0);
          assertEquals(8, cube.item());
          assertFalse(cube.isTracked());
        });
  }

  @Test
  void aDerivativeOfAnEarlierGraphIsAConstant() {
    Scope.run(
        () -> {
          NDArray cube = CUBE.apply(List.of(weight)).get(0);
          NDArray slope = Scope.callWithoutRecording(() -> Derivatives.of(cube, weight));
          assertEquals(12, slope.item());
          assertFalse(slope.isTracked());
        });
  }

  @Test
  void aBackwardFunctionMayStillRecordAGraphOfItsOwn() {
    CustomGradient.Backward recomputing =
        (inputs, outputs, gradients) -> {
          NDArray x = inputs.get(0).setRequiresGrad(true);
          return Derivatives.of(x.square(), List.of(x), gradients.get(0));
        };
    Scope.run(
        () -> {
          List<NDArray> square =
              CustomGradient.attach("f", List.of(weight), List.of(weight.square()), recomputing);
          Scope.runWithoutRecording(square.get(0)::backward);
          assertEquals(4, weight.grad().item());
        });
  }
}
