package dev.tenon;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.api.Test;

class SliceTest {
  private static NDArray cube() {
    return NDArray.arange(0, 12).reshape(2, 2, 3);
  }

  @Test
  void cutsAnyAxisByPythonsRules() {
    Scope.run(
        () -> {
          assertArrayEquals(new long[] {2, 1, 3}, cube().slice(1, 1, 2).shape());
          assertArrayEquals(new int[] {3, 4, 5, 9, 10, 11}, cube().slice(1, 1, 99).toIntArray());
          assertArrayEquals(new int[] {2, 5, 8, 11}, cube().slice(-1, -1, 3).toIntArray());
          assertArrayEquals(
              new int[] {2, 0, 5, 3, 8, 6, 11, 9},
              cube().slice(2, -1, Long.MIN_VALUE, -2).toIntArray());
          assertArrayEquals(new long[] {2, 2, 0}, cube().slice(2, 2, 1).shape());
        });
  }

  @Test
  void passesGradientsToTheChosenElements() {
    Scope.run(
        () -> {
          NDArray x = NDArray.ones(2, 3).setRequiresGrad(true);
          x.slice(1, 0, 3, 2).sum().backward();
          assertArrayEquals(new float[] {1, 0, 1, 1, 0, 1}, x.grad().toFloatArray());
        });
  }

  @Test
  void refusesAMissingAxisAndAStepOfZero() {
    Scope.run(
        () -> {
          assertThrows(InvalidArgumentException.class, () -> cube().slice(3, 0, 1));
          assertThrows(InvalidArgumentException.class, () -> cube().slice(-4, 0, 1));
          assertThrows(InvalidArgumentException.class, () -> cube().slice(1, 0, 1, 0));
        });
  }
}
