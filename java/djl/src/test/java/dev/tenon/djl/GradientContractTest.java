package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.engine.Engine;
import ai.djl.engine.EngineException;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.nn.recurrent.LSTM;
import ai.djl.training.GradientCollector;
import ai.djl.training.ParameterServer;
import ai.djl.training.ParameterStore;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class GradientContractTest extends EngineFixture {
  private static GradientCollector newCollector() {
    return Engine.getInstance().newGradientCollector();
  }

  private static Optimizer sgd(float rate) {
    return Optimizer.sgd().setLearningRateTracker(Tracker.fixed(rate)).build();
  }

  @AfterEach
  void restoreTheDefault() {
    TenonEngine.setKeepGradients(false);
  }

  @Test
  void gradientsAddWithinACollectorAndRestartInTheNext() {
    NDArray x = variable(0, 1, 2, 3);
    assertHolds(x.getGradient(), 0, 0, 0, 0);
    for (int i = 0; i < 4; i++) {
      try (GradientCollector collector = newCollector()) {
        collector.backward(x.dot(x));
        collector.backward(x.square());
      }
      assertHolds(x.getGradient(), 0, 4, 8, 12);
    }
  }

  @Test
  void anArrayThatACollectorDoesNotReachHasZeroGradient() {
    NDArray x = variable(1);
    NDArray y = variable(1);
    differentiate(() -> x.mul(3).add(y));
    NDArray held = x.getGradient();
    assertHolds(held, 3);
    differentiate(() -> y.mul(2));
    assertHolds(held, 0);
    assertHolds(x.getGradient(), 0);
    differentiate(() -> x.mul(5));
    assertHolds(held, 5);
    assertHolds(y.getGradient(), 0);
  }

  @Test
  void zeroGradientsRestartsWithinACollector() {
    NDArray x = variable(1);
    try (GradientCollector collector = newCollector()) {
      collector.backward(x.mul(3));
      collector.zeroGradients();
      assertHolds(x.getGradient(), 0);
      collector.backward(x.mul(2));
    }
    assertHolds(x.getGradient(), 2);
  }

  @Test
  void eachGradientHandleSharesTheOneGradient() {
    NDArray x = variable(1, 2);
    differentiate(x::square);
    try (NDArray clipped = x.getGradient()) {
      clipped.muli(0.5);
    }
    assertHolds(x.getGradient(), 1, 2);
  }

  @Test
  void theSwitchKeepsEachGradientUntilItsOwnStep() {
    TenonEngine.setKeepGradients(true);
    NDArray stepped = variable(1);
    NDArray waiting = variable(1);
    differentiate(() -> stepped.add(waiting).mul(3));
    differentiate(() -> stepped.add(waiting).mul(4));
    sgd(1).update("stepped", stepped, stepped.getGradient());
    assertHolds(stepped, -6);
    differentiate(() -> stepped.add(waiting));
    assertHolds(stepped.getGradient(), 1);
    assertHolds(waiting.getGradient(), 8);
  }

  @Test
  void aValueFromAnEarlierCollectorIsAConstant() {
    NDArray w = variable(3);
    NDArray state = vector(1);
    for (double expected : new double[] {2, 6, 18}) {
      try (GradientCollector collector = newCollector()) {
        state = state.mul(w);
        collector.backward(state.mul(2).sum());
        sgd(0).update("w", w, w.getGradient());
      }
      assertHolds(w.getGradient(), expected);
    }
  }

  @Test
  void aRecurrentBlocksStatesCarryOverAsIfTheyWereCutOff() {
    LSTM lstm = LSTM.builder().setNumLayers(1).setStateSize(2).optReturnState(true).build();
    NDArray x = counting(1, 3, 2).div(5);
    lstm.initialize(manager, DataType.FLOAT32, x.getShape());
    ParameterStore store = new ParameterStore(manager, false);
    NDArray weight = lstm.getParameters().valueAt(0).getArray();
    NDList first;
    try (GradientCollector collector = newCollector()) {
      first = lstm.forward(store, new NDList(x), true);
      collector.backward(first.head());
    }
    NDList cutOff = new NDList(x, first.get(1).stopGradient(), first.get(2).stopGradient());
    differentiate(() -> lstm.forward(store, cutOff, true).head());
    double[] expected = values(weight.getGradient());
    differentiate(
        () -> lstm.forward(store, new NDList(x, first.get(1), first.get(2)), true).head());
    assertHolds(weight.getGradient(), expected);
  }

  @Test
  void aValueThatNoPassWentThroughKeepsItsHistoryInTheNextCollector() {
    NDArray generator = variable(3);
    NDArray critic = variable(5);
    NDArray madeUp;
    try (GradientCollector collector = newCollector()) {
      madeUp = generator.square();
      collector.backward(madeUp.stopGradient().mul(critic));
    }
    differentiate(() -> madeUp.mul(critic));
    assertHolds(generator.getGradient(), 30);
  }

  @Test
  void twoLossesShareATrunkUntilAStepIsTaken() {
    NDArray x = variable(1, 2);
    try (GradientCollector collector = newCollector()) {
      NDArray trunk = x.square();
      collector.backward(trunk.sum());
      collector.backward(trunk.mul(10).sum());
      assertHolds(x.getGradient(), 22, 44);
      sgd(1).update("x", x, x.getGradient());
      assertFails(
          IllegalStateException.class, () -> collector.backward(trunk), "step", "stopGradient()");
    }
  }

  @Test
  void askingForAHiddenValuesGradientLeavesTheGraphWhole() {
    NDArray x = variable(1, 2);
    try (GradientCollector collector = newCollector()) {
      NDArray hidden = x.square();
      hidden.setRequiresGradient(true);
      collector.backward(hidden.mul(2).sum());
      assertHolds(hidden.getGradient(), 2, 2);
    }
    assertHolds(x.getGradient(), 4, 8);
  }

  @Test
  void aMarkedCopyOfAParameterStandsAlone() {
    NDArray parameter = variable(3);
    try (GradientCollector collector = newCollector()) {
      NDArray copy = parameter.toDevice(parameter.getDevice(), true);
      copy.setRequiresGradient(true);
      collector.backward(copy.square());
      assertHolds(copy.getGradient(), 6);
    }
    assertHolds(parameter.getGradient(), 0);
  }

  @Test
  void nothingIsRecordedOutsideACollector() {
    NDArray x = variable(2);
    NDArray constant = x.square();
    differentiate(() -> x.mul(constant));
    assertHolds(x.getGradient(), 4);
    assertFails(
        IllegalStateException.class, () -> differentiate(() -> constant), "GradientCollector");
  }

  @Test
  void everyThreadRecordsWhileACollectorIsOpen() {
    NDArray x = variable(3);
    GradientCollector collector = newCollector();
    CompletableFuture.runAsync(() -> collector.backward(x.square()))
        .whenComplete((result, failure) -> collector.close())
        .join();
    assertHolds(x.getGradient(), 6);
  }

  @Test
  void onlyOneCollectorIsOpenAtATime() {
    GradientCollector first = newCollector();
    first.close();
    try (GradientCollector second = newCollector()) {
      first.close();
      assertFails(IllegalStateException.class, GradientContractTest::newCollector, "already open");
      NDArray y = variable(1).square();
      second.backward(y);
    }
  }

  @Test
  void anInterruptStopsTheLoopAndLeavesNoCollectorOpen() {
    Thread.currentThread().interrupt();
    try {
      assertFails(EngineException.class, GradientContractTest::newCollector, "interrupted");
    } finally {
      assertTrue(Thread.interrupted());
    }
    newCollector().close();
  }

  @Test
  void aHandWrittenUpdateKeepsTheWeightALeaf() {
    NDArray x = variable(8);
    for (int step = 0; step < 3; step++) {
      differentiate(x::square);
      x.subi(x.getGradient().mul(0.25));
    }
    assertHolds(x, 1);
  }

  @Test
  void anInPlaceWriteCannotCorruptASavedValue() {
    NDArray x = variable(3);
    NDArray factor = vector(2);
    differentiate(
        () -> {
          NDArray y = x.mul(factor);
          factor.muli(100);
          return y.muli(x);
        });
    assertHolds(x.getGradient(), 12);
  }

  @Test
  void weightDecayLossesHaveGradients() {
    NDList weights = new NDList(variable(1, -2), variable(3));
    assertDecay(Loss.l1WeightedDecay("l1", 0.5f, weights), weights, 3, 0.5, -0.5, 0.5);
    assertDecay(Loss.l2WeightedDecay("l2", 0.5f, weights), weights, 7, 1, -2, 3);
    assertDecay(Loss.elasticNetWeightedDecay("both", 2, 0.5f, weights), weights, 19, 3, -4, 5);
  }

  private static void assertDecay(Loss loss, NDList weights, double value, double... gradients) {
    differentiate(
        () -> {
          NDArray penalty = loss.evaluate(null, null);
          assertHolds(penalty, value);
          return penalty;
        });
    assertHolds(weights.get(0).getGradient().concat(weights.get(1).getGradient()), gradients);
  }

  @Test
  void aUsersOptimiserIsNotRecordedEvenInsideACollector() {
    NDArray x = variable(3);
    Optimizer halving =
        new Optimizer(Optimizer.sgd()) {
          @Override
          public void update(String id, NDArray weight, NDArray gradient) {
            weight.muli(0.5);
          }
        };
    try (ParameterServer server = Engine.getInstance().newParameterServer(halving)) {
      differentiate(
          () -> {
            server.update("x", new NDArray[] {x});
            return x.square();
          });
    }
    assertHolds(x, 1.5);
    assertHolds(x.getGradient(), 3);
  }

  @Test
  void theServerSumsTheGradientsOfReplicas() {
    NDArray[] replicas = {variable(10), variable(10)};
    differentiate(() -> replicas[0].add(replicas[1].mul(2)));
    try (ParameterServer server = Engine.getInstance().newParameterServer(sgd(1))) {
      server.update("x", replicas);
    }
    assertHolds(replicas[0].concat(replicas[1]), 7, 7);
  }
}
