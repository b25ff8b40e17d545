package dev.tenon.djl;

import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.ParameterStore;
import ai.djl.training.Trainer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** For tests of models that are loaded from graph files. It closes the models that it makes. */
abstract class GraphFixture extends EngineFixture {
  @TempDir Path folder;

  private final List<Model> models = new ArrayList<>();

  @AfterEach
  void closeModels() {
    models.forEach(Model::close);
  }

  Model newModel() {
    Model model = Model.newInstance("net");
    models.add(model);
    return model;
  }

  Model load(Path path) throws IOException, MalformedModelException {
    return load(path, null, null);
  }

  Model load(Path path, String prefix, Map<String, ?> options)
      throws IOException, MalformedModelException {
    Model model = newModel();
    model.load(path, prefix, options);
    return model;
  }

  static TenonSymbolBlock blockOf(Model model) {
    return (TenonSymbolBlock) model.getBlock();
  }

  /** The rows (1, 1) and (2, 1). */
  NDArray batch() {
    return vector(1, 1, 2, 1).reshape(2, 2);
  }

  NDList predict(Block block, NDArray... inputs) {
    return block.forward(new ParameterStore(manager, false), new NDList(inputs), false);
  }

  NDArray predict(Model model) {
    return predict(model.getBlock(), batch()).head();
  }

  static NDArray parameter(Block block, String name) {
    return block.getParameters().get(name).getArray();
  }

  static List<String> trainable(Block block) {
    return block.getParameters().values().stream()
        .filter(Parameter::requiresGradient)
        .map(Parameter::getName)
        .collect(Collectors.toList());
  }

  /** One step of SGD at the rate 0.1 on the sum of the outputs for {@link #batch()}. */
  void takeStep(Model model, float weightDecay) {
    Optimizer sgd =
        Optimizer.sgd()
            .setLearningRateTracker(Tracker.fixed(0.1f))
            .optWeightDecays(weightDecay)
            .build();
    try (Trainer trainer =
        model.newTrainer(new DefaultTrainingConfig(Loss.l2Loss()).optOptimizer(sgd))) {
      trainer.initialize(new Shape(2, 2));
      differentiate(() -> trainer.forward(new NDList(batch())).head().sum());
      trainer.step();
    }
  }
}
