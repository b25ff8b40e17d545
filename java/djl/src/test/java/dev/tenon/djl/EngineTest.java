package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.engine.EngineException;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.loss.Loss;
import ai.djl.util.PairList;
import dev.tenon.DeviceUnavailableException;
import dev.tenon.OutOfMemoryException;
import dev.tenon.Tenon;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class EngineTest extends EngineFixture {
  @Test
  void runsOnTheIntendedDjl() {
    assertEquals(System.getProperty("expected.djl.version"), Engine.getDjlVersion());
  }

  @Test
  void djlFindsTheEngineByItself() {
    Engine engine = Engine.getInstance();
    assertEquals("Tenon", engine.getEngineName());
    assertTrue(engine.getRank() < 0);
    assertSame(engine, manager.getEngine());
    assertSame(engine, new TenonEngineProvider().getEngine());
    assertEquals(Tenon.version(), engine.getVersion());
    assertEquals(SEED, engine.getSeed());
  }

  @Test
  void registeringMakesItTheDefault() {
    System.setProperty("ai.djl.default_engine", "Another");
    try {
      TenonEngine.register();
      assertEquals("Tenon", Engine.getInstance().getEngineName());
    } finally {
      System.clearProperty("ai.djl.default_engine");
    }
  }

  @Test
  void everyMethodOfThisDjlIsImplemented() {
    for (Class<?> type :
        List.of(
            TenonNDArray.class,
            TenonNDArrayEx.class,
            TenonNDManager.class,
            TenonModel.class,
            TenonEngine.class,
            TenonIndexer.class)) {
      assertEquals(
          List.of(),
          Stream.of(type.getMethods())
              .filter(method -> Modifier.isAbstract(method.getModifiers()))
              .collect(Collectors.toList()));
    }
  }

  @Test
  void trainingOnAnAbsentGpuFailsWithTheCause() {
    int absent = Engine.getInstance().getGpuCount();
    TrainingConfig config =
        new DefaultTrainingConfig(Loss.l2Loss()).optDevices(new Device[] {Device.gpu(absent)});
    try (Model model = Model.newInstance("model", Device.cpu())) {
      model.setBlock(Linear.builder().setUnits(1).build());
      try (Trainer trainer = model.newTrainer(config)) {
        EngineException failure =
            assertThrows(EngineException.class, () -> trainer.initialize(new Shape(1, 2)));
        assertInstanceOf(DeviceUnavailableException.class, failure.getCause());
        assertTrue(failure.getMessage().matches("(?s).*(CUDA|GPU).*"), failure.getMessage());
      }
    }
  }

  @Test
  void errorsHaveTheClassesThatDjlProgramsCatch() {
    assertRefused(() -> counting(2, 3).matMul(counting(4, 5)), "(2, 3)", "(4, 5)");
    assertFails(IllegalStateException.class, vector(1)::getGradient, "gradient");
    assertFails(
        UnsupportedOperationException.class,
        () -> manager.zeros(new Shape(1), DataType.STRING),
        "string");
    assertFails(
        UnsupportedOperationException.class,
        () -> vector(1).toDevice(Device.of("mps", 0), false),
        "mps");
    assertFails(
        UnsupportedOperationException.class,
        () -> manager.createCoo(null, null, null),
        "NDManager.createCoo");
    assertFails(
        UnsupportedOperationException.class,
        () -> vector(1).toSparse(SparseFormat.CSR),
        "toSparse");

    dev.tenon.Device.CPU.setMemoryLimit(1 << 20);
    try {
      Exception failure =
          assertThrows(EngineException.class, () -> manager.create(new float[1 << 20]));
      assertInstanceOf(OutOfMemoryException.class, failure.getCause());
    } finally {
      dev.tenon.Device.CPU.setMemoryLimit(0);
    }
    assertHolds(vector(1).add(1), 2);
  }

  @Test
  void invokeReachesOpsByName() {
    PairList<String, Object> named = new PairList<>();
    named.add("keepdims", true);
    named.add("axes", new Shape(1));
    assertHolds(
        manager.invoke("sum", new NDList(counting(2, 2)), named).head(), new Shape(2, 1), 1, 5);
    assertHolds(
        manager.invoke("stack", new NDList(vector(1), vector(2)), null).head(),
        new Shape(2, 1),
        1,
        2);
    PairList<String, Object> listed = new PairList<>(List.of("axes"), List.of(List.of(0, 1)));
    assertHolds(manager.invoke("sum", new NDList(counting(2, 2)), listed).head(), new Shape(), 6);
    PairList<String, Object> box =
        new PairList<>(List.of("size", "sizes"), List.of(new Shape(1, 1), List.of(0.5f)));
    assertHolds(manager.invoke("multibox_prior", null, box).head(), 0.25, 0.25, 0.75, 0.75);
    NDArray[] outputs = {vector(0)};
    manager.invoke("expm1", new NDArray[] {vector(1)}, outputs, null);
    assertHolds(outputs[0], Math.E - 1);
    assertRefused(() -> manager.invoke("exp", new NDList(vector(1)), named), "keepdims", "exp(");
    assertRefused(() -> manager.invoke("exp", new NDList(vector(1), vector(1)), null), "2 inputs");
  }
}
