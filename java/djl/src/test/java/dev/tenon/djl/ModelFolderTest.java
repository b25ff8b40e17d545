package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;

import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.core.Linear;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.Trainer;
import ai.djl.training.initializer.Initializer;
import ai.djl.training.loss.Loss;
import ai.djl.translate.TranslateException;
import dev.tenon.NDArray;
import dev.tenon.Scope;
import dev.tenon.WeightFile;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Models' folders as Hugging Face's libraries write them. Each holds 3 x + 4 y + 5. */
class ModelFolderTest extends EngineFixture {
  private static final List<String> SHARDED =
      List.of(
          "model-00001-of-00002.safetensors",
          "model-00002-of-00002.safetensors",
          "model.safetensors.index.json");

  @TempDir Path folder;

  private static Block freshBlock() {
    return Linear.builder().setUnits(1).build();
  }

  private static NDArray weight() {
    return NDArray.of(new float[] {3, 4}, 1, 2);
  }

  private static NDArray bias() {
    return NDArray.of(new float[] {5});
  }

  private void saveWhole(String name) {
    Scope.run(
        () -> WeightFile.save(folder.resolve(name), Map.of("weight", weight(), "bias", bias())));
  }

  private void saveSharded() throws IOException {
    Scope.run(
        () -> {
          WeightFile.save(folder.resolve(SHARDED.get(0)), Map.of("weight", weight()));
          WeightFile.save(folder.resolve(SHARDED.get(1)), Map.of("bias", bias()));
        });
    Files.writeString(
        folder.resolve(SHARDED.get(2)),
        String.format(
            "{\"weight_map\": {\"weight\": \"%s\", \"bias\": \"%s\"}}", SHARDED.toArray()));
  }

  private void assertLoads(Path path, String prefix) throws Exception {
    try (Model model = Model.newInstance("net")) {
      model.setBlock(freshBlock());
      model.getBlock().initialize(manager, DataType.FLOAT32, new Shape(1, 2));
      model.load(path, prefix);
      assertHolds(model.getBlock().getParameters().get("weight").getArray(), 3, 4);
      assertHolds(model.getBlock().getParameters().get("bias").getArray(), 5);
    }
  }

  private ZooModel<NDList, NDList> loadFresh() throws Exception {
    return Criteria.builder()
        .setTypes(NDList.class, NDList.class)
        .optModelPath(folder)
        .optBlock(freshBlock())
        .build()
        .loadModel();
  }

  @Test
  void shardsLoadThroughTheirIndex() throws Exception {
    saveSharded();
    assertLoads(folder, null);
    assertLoads(folder.resolve(SHARDED.get(2)), null);
  }

  @Test
  void shardsLoadFromInsideAnArchive() throws Exception {
    saveSharded();
    Path archive = folder.resolve("model.zip");
    try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(archive))) {
      for (String name : SHARDED) {
        out.putNextEntry(new ZipEntry(name));
        Files.copy(folder.resolve(name), out);
      }
    }
    try (FileSystem zip = FileSystems.newFileSystem(archive, (ClassLoader) null)) {
      assertLoads(zip.getPath("/"), null);
      Block block = freshBlock();
      block.initialize(manager, DataType.FLOAT32, new Shape(1, 2));
      Weights.at(zip.getPath(SHARDED.get(2))).loadInto(block);
      assertHolds(block.getParameters().get("bias").getArray(), 5);
    }
  }

  @Test
  void aVariantLoadsByItsFullNameOrWhenItIsAlone() throws Exception {
    saveWhole("model.fp16.safetensors");
    assertLoads(folder, null);
    assertFails(FileNotFoundException.class, () -> assertLoads(folder, "other"), "fp16");
    saveWhole("model.ema.safetensors");
    assertLoads(folder, "model.fp16.safetensors");
    assertFails(FileNotFoundException.class, () -> assertLoads(folder, null), "ema", "fp16");
  }

  @Test
  void aFailureSaysWhatTheFolderHolds() throws Exception {
    assertFails(FileNotFoundException.class, () -> assertLoads(folder, null), "holds nothing");
    Files.write(folder.resolve("pytorch_model.bin"), new byte[] {(byte) 0x80, 2});
    assertFails(FileNotFoundException.class, () -> assertLoads(folder, null), "pytorch_model.bin");
  }

  @Test
  void aFreshBlockTakesItsValuesAtTheFirstPrediction() throws Exception {
    saveWhole("model.safetensors");
    try (ZooModel<NDList, NDList> model = loadFresh();
        Predictor<NDList, NDList> predictor = model.newPredictor()) {
      assertFails(
          TranslateException.class,
          () -> predictor.predict(new NDList(counting(1, 3))),
          "\"weight\" is (1, 2) in the file, but (1, 3)");
      assertHolds(predictor.predict(new NDList(counting(2, 2))).head(), 9, 23);
    }
  }

  @Test
  void aTrainersInitializerLeavesLoadedValuesAlone() throws Exception {
    saveWhole("model.safetensors");
    DefaultTrainingConfig config =
        new DefaultTrainingConfig(Loss.l2Loss())
            .optInitializer(Initializer.ONES, Parameter.Type.WEIGHT);
    try (ZooModel<NDList, NDList> model = loadFresh();
        Trainer trainer = model.newTrainer(config)) {
      trainer.initialize(new Shape(1, 2));
      assertHolds(trainer.evaluate(new NDList(counting(1, 2))).head(), 9);
    }
  }

  @Test
  void aFreshBlockStillNeedsEveryName() {
    Scope.run(() -> WeightFile.save(folder.resolve("model.safetensors"), Map.of("w", weight())));
    assertFails(
        MalformedModelException.class, this::loadFresh, "missing: \"bias\"", "extra: \"w\"");
  }

  @Test
  void aGraphFileThatNoEngineRunsIsNamed() throws IOException {
    Files.writeString(folder.resolve("net.pt"), "");
    try (Model model = Model.newInstance("net")) {
      assertFails(
          MalformedModelException.class,
          () -> model.load(folder),
          "a TorchScript model",
          "PyTorch engine");
      assertEquals(TenonEngine.NAME, model.getNDManager().getEngine().getEngineName());
    }
  }
}
