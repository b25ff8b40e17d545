package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.ParameterStore;
import ai.djl.training.Trainer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.translate.NoopTranslator;
import ai.djl.util.PairList;
import dev.tenon.Device;
import dev.tenon.MemoryStat;
import dev.tenon.Tenon;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Programs that close little, and whose memory must stay in proportion to what they can reach. */
class RunawayMemoryTest extends EngineFixture {
  private static final long MIB = 1 << 20;

  @Test
  void rowsThatAreReadAndWrittenInTurnTakeLinearMemory() {
    NDArray x = manager.zeros(new Shape(1024, 1024));
    List<NDArray> rows = new ArrayList<>();
    long before = Device.CPU.memory(MemoryStat.BYTES_IN_USE);
    long copies = Device.CPU.memory(MemoryStat.COPIES_ON_WRITE);
    for (int i = 1; i < 1024; i++) {
      rows.add(x.get(i - 1));
      x.set(new NDIndex(i), rows.get(i - 1).add(1));
    }
    assertTrue(Device.CPU.memory(MemoryStat.COPIES_ON_WRITE) - copies <= 2);
    assertTrue(Device.CPU.memory(MemoryStat.BYTES_IN_USE) - before < 20 * MIB);
    assertEquals(1023, x.getFloat(1023, 0));
    assertEquals(500, rows.get(500).getFloat(0));
  }

  @Test
  void aCacheOfKeysIsWrittenInPlace() {
    NDArray cache = manager.zeros(new Shape(12, 1024, 64));
    List<NDArray> prefixes = new ArrayList<>();
    long before = Device.CPU.memory(MemoryStat.BYTES_IN_USE);
    for (int token = 0; token < 200; token++) {
      cache.set(new NDIndex(":, {}", token), 1);
      prefixes.add(cache.get(":, :{}", token + 1));
    }
    assertTrue(Device.CPU.memory(MemoryStat.BYTES_IN_USE) - before < 4 * MIB);
    assertEquals(12 * 100 * 64, prefixes.get(99).sum().getFloat());
  }

  @Test
  void aManagerThatHoldsWeaklyStillListsAndClosesWhatIsReachable() throws InterruptedException {
    long before = settledLiveArrays();
    NDManager busy = manager.newSubManager();
    NDArray early = busy.create(1f);
    for (int i = 0; i < 10_000; i++) {
      early.add(i);
    }
    NDArray late = busy.create(2f);
    NDArray lent = busy.create(3f);
    try (NDManager borrower = manager.newSubManager()) {
      lent.tempAttach(borrower);
    }
    NDArray moved = busy.create(4f);
    moved.attach(manager);
    assertEquals(before + 4, settledLiveArrays());
    assertEquals(6, busy.getManagedArrays().stream().mapToDouble(NDArray::getFloat).sum());
    assertEquals(4, manager.getManagedArrays().size());
    busy.close();
    assertTrue(early.isReleased() && late.isReleased() && lent.isReleased());
    assertEquals(4, moved.getFloat());
    assertEquals(before + 1, Tenon.liveArrays());
  }

  @Test
  void aPredictorHeedsSequencesThatDoMoreThanChain() throws Exception {
    SequentialBlock doubling =
        new SequentialBlock() {
          @Override
          protected NDList forwardInternal(
              ParameterStore store, NDList inputs, boolean training, PairList<String, Object> map) {
            return new NDList(super.forwardInternal(store, inputs, training, map).head().mul(2));
          }
        }.addSingleton(x -> x.add(1));
    SequentialBlock telling =
        new SequentialBlock().addSingleton(NDArray::neg).addSingleton(NDArray::square);
    try (Model model = Model.newInstance("chain")) {
      model.setBlock(new SequentialBlock().add(doubling).add(telling.setReturnIntermediate(true)));
      try (Predictor<NDList, NDList> predictor = model.newPredictor(new NoopTranslator())) {
        assertHolds(NDArrays.concat(predictor.predict(new NDList(vector(2)))), -6, 36);
      }
    }
  }

  @Test
  void aClosedTrainerLeavesNoArrayOnTheModel() {
    try (Model model = Model.newInstance("wide")) {
      model.setBlock(Linear.builder().setUnits(2).build());
      Optimizer shared = Optimizer.adam().build();
      for (int i = 0; i < 3; i++) {
        stepWithANewTrainer(model, 2, shared);
        assertEquals(2, model.getNDManager().getManagedArrays().size());
      }
    }
  }

  private static void stepWithANewTrainer(Model model, int width, Optimizer optimizer) {
    try (Trainer trainer =
        model.newTrainer(new DefaultTrainingConfig(Loss.l2Loss()).optOptimizer(optimizer))) {
      trainer.initialize(new Shape(1, width));
      NDList x = new NDList(trainer.getManager().ones(new Shape(1, width)));
      differentiate(() -> trainer.forward(x).head());
      trainer.step();
    }
  }

  /** The collector's habits depend on what the process has held before, so each has its own. */
  @Test
  void whatNobodyCanReachIsFreedOnTheWay(@TempDir Path folder) throws Exception {
    assertPeakIsUnder(300, "loop", folder);
    assertPeakIsUnder(400, "predictor", folder);
    assertPeakIsUnder(90, "trainers", folder);
  }

  private static void assertPeakIsUnder(long mebibytes, String program, Path folder)
      throws Exception {
    String output = OwnJvm.run(folder, Careless.class, "-Dprogram=" + program);
    long peak = Long.parseLong(output.substring(output.indexOf("peak ") + 5).strip());
    assertTrue(peak < mebibytes * MIB, program + " took " + peak / MIB + " MiB");
  }

  /** Each of its programs makes over a gigabyte of arrays. */
  static final class Careless {
    private Careless() {}

    public static void main(String[] args) throws Exception {
      String program = System.getProperty("program");
      try (Model model = Model.newInstance(program)) {
        if (program.equals("loop")) {
          NDArray x = model.getNDManager().zeros(new Shape(MIB));
          for (int i = 0; i < 300; i++) {
            x = x.add(1);
          }
          assertEquals(300, x.min().getFloat());
        } else if (program.equals("predictor")) {
          predict(model);
        } else {
          model.setBlock(Linear.builder().setUnits(1024).build());
          for (int i = 0; i < 130; i++) {
            stepWithANewTrainer(model, 1024, Optimizer.adam().build());
          }
        }
      }
      System.out.println("peak " + Device.CPU.memory(MemoryStat.PEAK_BYTES));
    }

    private static void predict(Model model) throws Exception {
      SequentialBlock network = new SequentialBlock();
      for (int i = 0; i < 40; i++) {
        network.add(Activation.reluBlock());
      }
      model.setBlock(network);
      try (Predictor<NDList, NDList> predictor = model.newPredictor(new NoopTranslator())) {
        NDArray x = model.getNDManager().ones(new Shape(8 * MIB));
        assertEquals(1, predictor.predict(new NDList(x)).head().min().getFloat());
      }
    }
  }
}
