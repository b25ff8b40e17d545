package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.training.ParameterStore;
import ai.djl.training.loss.Loss;
import org.junit.jupiter.api.Test;

class TenonBlocksTest extends EngineFixture {
  private static final Shape COLUMN = new Shape(2, 1);

  private NDArray through(Block block, NDArray... arrays) {
    NDList inputs = new NDList(arrays);
    block.initialize(manager, DataType.FLOAT32, inputs.getShapes());
    NDArray y = block.forward(new ParameterStore(manager, false), inputs, true).head();
    assertEquals(y.getShape(), block.getOutputShapes(inputs.getShapes())[0]);
    return y;
  }

  @Test
  void activations() {
    assertHolds(through(TenonBlocks.silu(), vector(0, 1, -2)), 0, 0.731059, -0.238406);
    assertHolds(through(TenonBlocks.geluTanh(), vector(0, 1, -2)), 0, 0.841192, -0.045402);
  }

  @Test
  void adaptivePoolingTakesOverlappingWindows() {
    assertHolds(through(TenonBlocks.adaptiveAvgPool(3), counting(1, 1, 5)), 0.5, 2, 3.5);
    assertHolds(through(TenonBlocks.adaptiveMaxPool(1, 3), counting(1, 1, 2, 5)), 6, 8, 9);
  }

  @Test
  void groupNormHasParametersThatTrain() {
    NDArray x = vector(0, 0, 4, 4, 1, 7, 1, 7).reshape(1, 4, 2);
    Block groups = TenonBlocks.groupNorm(2);
    assertHolds(through(groups, x), -1, -1, 1, 1, -1, 1, -1, 1);
    assertHolds(through(TenonBlocks.instanceNorm(), x), 0, 0, 0, 0, -1, 1, -1, 1);
    differentiate(() -> through(groups, x));
    assertHolds(groups.getParameters().get("gamma").getArray().getGradient(), -2, 2, 0, 0);
    assertHolds(groups.getParameters().get("beta").getArray().getGradient(), 2, 2, 2, 2);
    assertRefused(() -> through(TenonBlocks.groupNorm(3), x), "4 channels", "3 groups");
  }

  @Test
  void rmsNormHasAScaleThatTrains() {
    NDArray x = vector(1, 7, -2, 2).reshape(2, 2);
    Block norm = TenonBlocks.rmsNorm(0);
    assertHolds(through(norm, x), 0.2, 1.4, -1, 1);
    differentiate(() -> through(norm, x));
    assertHolds(norm.getParameters().get("gamma").getArray().getGradient(), -0.8, 2.4);
  }

  @Test
  void attentionAveragesTheValuesThatEachQuerySees() {
    NDArray queries = manager.zeros(new Shape(2, 4));
    NDArray keys = counting(3, 4);
    NDArray values = vector(1, 3, 8).reshape(3, 1);
    assertHolds(through(TenonBlocks.attention(false, 0), queries, keys, values), 4, 4);
    Block causal = TenonBlocks.attention(true, 0);
    assertHolds(through(causal, queries, keys, values), 2, 4);
    NDArray mask = manager.create(new boolean[] {false, true, true});
    assertHolds(through(causal, queries, keys, values, mask), 3, 5.5);
    assertRefused(() -> through(causal, queries, keys), "attention", "values");
  }

  @Test
  void attentionDropsWeightsOnlyInTraining() {
    NDArray x = vector(2).reshape(1, 1);
    Block dropsAll = TenonBlocks.attention(false, 1);
    assertHolds(through(dropsAll, x, x, x), 0);
    ParameterStore store = new ParameterStore(manager, false);
    assertHolds(dropsAll.forward(store, new NDList(x, x, x), false).head(), 2);
  }

  @Test
  void rotaryEmbeddingTurnsEachPairByItsPosition() {
    NDArray x = vector(1, 1, 0, 0).tile(2).reshape(1, 2, 4);
    NDArray y = through(TenonBlocks.rotaryEmbedding(100), x);
    assertHolds(y, 1, 1, 0, 0, Math.cos(1), Math.cos(0.1), Math.sin(1), Math.sin(0.1));
    assertRefused(() -> through(TenonBlocks.rotaryEmbedding(100), counting(2, 3)), "even");
  }

  @Test
  void gridSampleHasAGradientInItsGrid() {
    NDArray image = counting(1, 1, 2, 2);
    NDArray grid = variable(0, 0);
    assertHolds(through(TenonBlocks.gridSample(), image, grid.reshape(1, 1, 1, 2)), 1.5);
    Block corners = TenonBlocks.gridSample("linear", "border", true);
    differentiate(() -> through(corners, image, grid.reshape(1, 1, 1, 2)));
    assertHolds(grid.getGradient(), 0.5, 1);
    assertRefused(() -> through(corners, image), "gridSample", "grid");
  }

  @Test
  void roiAlignAveragesEachBin() {
    NDArray box = vector(0, 0, 8, 8).reshape(1, 4);
    Block pool = TenonBlocks.roiAlign(1, 2, 0.5f, 2, true);
    assertHolds(through(pool, counting(2, 1, 4, 4), box, vector(1)), 22.5, 24.5);
  }

  @Test
  void nmsKeepsTheBestBoxOfEachClass() {
    NDArray boxes = vector(0, 0, 10, 10, 1, 0, 10, 10, 20, 20, 30, 30).reshape(3, 4);
    NDArray scores = vector(0.5f, 0.9f, 0.7f);
    Block nms = TenonBlocks.nms(0.5f);
    ParameterStore store = new ParameterStore(manager, false);
    assertHolds(nms.forward(store, new NDList(boxes, scores), false).head(), 1, 2);
    NDList byClass = new NDList(boxes, scores, manager.create(new int[] {0, 1, 1}));
    assertHolds(nms.forward(store, byClass, false).head(), 1, 2, 0);
  }

  /** The stem's running mean after one more step on inputs whose mean is 2. */
  private NDArray meanAfterAStep(Learner learner, Block stem) {
    learner.train(1, step -> new NDList(step.create(new float[][] {{1}, {3}}), step.ones(COLUMN)));
    return stem.getParameters().get("runningMean").getArray();
  }

  private Learner learnerOn(Block stem) {
    Block network = new SequentialBlock().add(stem).add(Linear.builder().setUnits(1).build());
    return new Learner(network, Loss.l2Loss(), Learner.adam(0.1f, 10), COLUMN);
  }

  @Test
  void freezingParametersAloneLetsTheStatisticsMove() {
    Block stem = BatchNorm.builder().build();
    stem.freezeParameters(true);
    try (Learner learner = learnerOn(stem)) {
      assertHolds(meanAfterAStep(learner, stem), 0.2);
    }
  }

  @Test
  void aFrozenBlockKeepsItsStatisticsUntilItIsUnfrozen() {
    Block stem = BatchNorm.builder().build();
    Block frozen = TenonBlocks.frozen(stem);
    try (Learner learner = learnerOn(frozen)) {
      assertHolds(meanAfterAStep(learner, stem), 0);
      assertHolds(stem.getParameters().get("runningVar").getArray(), 1);
      NDArray gamma = stem.getParameters().get("gamma").getArray();
      assertHolds(gamma, 1);

      NDArray x = variable(1, 3);
      differentiate(() -> through(frozen, x.reshape(COLUMN)));
      assertHolds(x.getGradient(), 1, 1);

      frozen.freezeParameters(false);
      assertHolds(meanAfterAStep(learner, stem), 0.2);
      assertNotEquals(1, gamma.getFloat(0));
    }
  }
}
