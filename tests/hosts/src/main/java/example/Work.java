package example;

import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Parameter;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.initializer.Initializer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import dev.tenon.djl.Autograd;
import dev.tenon.djl.TenonEngineProvider;

/** One step of training, which takes a weight from 1 to 0.5 through a custom gradient. */
public final class Work {
  private Work() {}

  /** With an argument, it registers the engine first. */
  public static void main(String[] args) {
    if (args.length > 0) {
      TenonEngineProvider.register();
    }
    System.out.println(step());
  }

  static String step() {
    DefaultTrainingConfig config =
        new DefaultTrainingConfig(Loss.l1Loss())
            .optInitializer(Initializer.ONES, Parameter.Type.WEIGHT)
            .optOptimizer(Optimizer.sgd().setLearningRateTracker(Tracker.fixed(0.25f)).build());
    try (Model model = Model.newInstance("line")) {
      model.setBlock(Linear.builder().setUnits(1).optBias(false).build());
      try (Trainer trainer = model.newTrainer(config)) {
        trainer.initialize(new Shape(1, 1));
        NDArray x = trainer.getManager().full(new Shape(1, 1), 2f);
        try (GradientCollector collector = trainer.newGradientCollector()) {
          NDList y = trainer.forward(new NDList(x));
          collector.backward(Autograd.attach("same", y, y, (in, out, grads) -> grads).head());
        }
        trainer.step();
      }
      float weight = model.getBlock().getParameters().valueAt(0).getArray().getFloat();
      return Engine.getInstance().getEngineName() + " gave " + weight;
    }
  }
}
