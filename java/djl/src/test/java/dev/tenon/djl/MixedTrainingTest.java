package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.training.ParameterStore;
import ai.djl.training.initializer.Initializer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.optimizer.Sgd;
import ai.djl.training.tracker.Tracker;
import dev.tenon.LossScale;
import dev.tenon.Switch;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MixedTrainingTest extends EngineFixture {
  private static final Shape ONE = new Shape(1, 1);

  @BeforeEach
  void turnOn() {
    TenonEngine.setMixedPrecision(true);
  }

  @AfterEach
  void turnOff() {
    TenonEngine.setMixedPrecision(false);
    Switch.MIXED_FLOAT16.set(false);
  }

  private static Sgd.Builder sgd(float rate) {
    return Optimizer.sgd().setLearningRateTracker(Tracker.fixed(rate));
  }

  /** One weight of 1. With x = 1, the gradient of the L2 loss is 1 less the label. */
  private static Learner oneWeight(Optimizer optimizer) {
    Block block = Linear.builder().setUnits(1).optBias(false).build();
    Learner learner = new Learner(block, Loss.l2Loss(), optimizer, ONE);
    weightOf(learner).set(new float[] {1});
    LossScale scale = TenonTrainer.of(learner.trainer).lossScale();
    if (scale != null) {
      scale.restore(65536, 0);
    }
    return learner;
  }

  private static NDArray weightOf(Learner learner) {
    return learner.model.getBlock().getParameters().get("weight").getArray();
  }

  private static void stepToward(Learner learner, float label) {
    learner.train(1, step -> new NDList(step.ones(ONE), step.full(ONE, label)));
  }

  @Test
  void activationsAreNarrowInsideAndTheProgramSeesFloat32() {
    List<DataType> seen = new ArrayList<>();
    Block block =
        new SequentialBlock()
            .add(Linear.builder().setUnits(3).build())
            .add(BatchNorm.builder().build())
            .addSingleton(
                x -> {
                  seen.add(x.getDataType());
                  return x;
                });
    try (Learner learner = new Learner(block, Loss.l2Loss(), sgd(0.1f).build(), new Shape(2, 3))) {
      seen.clear();
      learner.train(1, step -> new NDList(counting(2, 3).duplicate(), step.ones(new Shape(2, 3))));
      assertEquals(DataType.FLOAT32, learner.predict(counting(2, 3)).head().getDataType());
      assertEquals(List.of(DataType.BFLOAT16, DataType.BFLOAT16), seen);
      for (var parameter : block.getParameters().values()) {
        assertEquals(DataType.FLOAT32, parameter.getArray().getDataType());
      }
    }
  }

  @Test
  void anOverflowSkipsTheStepWithEveryKindOfOptimizer() {
    Switch.MIXED_FLOAT16.set(true);
    Optimizer own =
        new Sgd(sgd(0.25f)) {
          @Override
          public void update(String id, NDArray weight, NDArray grad) {
            weight.subi(grad.mul(0.25f));
          }
        };
    for (Optimizer optimizer : List.of(sgd(0.25f).optMomentum(0.5f).build(), own)) {
      try (Learner learner = oneWeight(optimizer)) {
        stepToward(learner, 0); // 65,536 is past float16's largest number.
        assertHolds(weightOf(learner), 1);
        stepToward(learner, 0);
        assertHolds(weightOf(learner), 0.75);
      }
    }
  }

  @Test
  void aCheckpointHoldsTheLossScale(@TempDir Path folder)
      throws IOException, MalformedModelException {
    Switch.MIXED_FLOAT16.set(true);
    try (Learner learner = oneWeight(sgd(0.25f).build())) {
      stepToward(learner, 0);
      stepToward(learner, 0);
      Checkpoint.save(learner.trainer, folder);
    }
    try (Learner learner = oneWeight(sgd(0.25f).build())) {
      Checkpoint.load(learner.trainer, folder);
      LossScale scale = TenonTrainer.of(learner.trainer).lossScale();
      assertEquals(32768, scale.value());
      assertEquals(1, scale.goodSteps());
      stepToward(learner, 0);
      assertHolds(weightOf(learner), 0.5625);
    }
  }

  @Test
  void castConvertsTheParameters() {
    Block block = Linear.builder().setUnits(1).build();
    block.setInitializer(Initializer.ONES, parameter -> true);
    try (Model model = Model.newInstance("cast")) {
      model.setBlock(block);
      block.initialize(model.getNDManager(), DataType.FLOAT32, new Shape(1, 2));
      block.getParameters().get("bias").freeze(true);
      model.cast(DataType.FLOAT16);
      assertEquals(DataType.FLOAT16, model.getDataType());
      assertFalse(block.getParameters().get("bias").getArray().hasGradient());
      NDArray weight = block.getParameters().get("weight").getArray();
      assertEquals(DataType.FLOAT16, weight.getGradient().getDataType());
      NDList x = new NDList(vector(2, 3).reshape(1, 2).toType(DataType.FLOAT16, false));
      NDArray y = block.forward(new ParameterStore(manager, false), x, false).head();
      assertEquals(DataType.FLOAT16, y.getDataType());
      assertHolds(y, 6);
      assertRefused(() -> model.cast(DataType.INT8), "floating", "int8");
    }
  }
}
