import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.core.Linear;
import ai.djl.nn.transformer.BertMaskedLanguageModelLoss;
import ai.djl.nn.transformer.BertNextSentenceLoss;
import ai.djl.nn.transformer.BertPretrainingLoss;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.loss.ElasticNetWeightDecay;
import ai.djl.training.loss.IndexLoss;
import ai.djl.training.loss.L1WeightDecay;
import ai.djl.training.loss.L2WeightDecay;
import ai.djl.training.loss.Loss;
import ai.djl.training.loss.SimpleCompositeLoss;
import ai.djl.training.loss.SingleShotDetectionLoss;
import ai.djl.training.loss.TabNetClassificationLoss;
import ai.djl.training.loss.TabNetRegressionLoss;
import ai.djl.training.loss.YOLOv3Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.optimizer.Optimizer.OptimizerBuilder;
import ai.djl.training.tracker.Tracker;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** Each loss with its gradient, each optimiser over three steps, and the collector's habits. */
final class TrainingCases {
  static final List<String> FLOATS = List.of("f32", "f64", "f16", "bf16");
  private static final Tracker RATE = Tracker.fixed(0.1f);

  private final List<Case> cases = new ArrayList<>();

  private TrainingCases() {}

  static List<Case> all() {
    TrainingCases training = new TrainingCases();
    training.addLosses();
    for (String form : List.of("plain", "decayed", "clipped")) {
      training.addOptimizers(form);
    }
    training.addHabits();
    return training.cases;
  }

  private void addLosses() {
    String scores = "F(2,3)";
    loss("", Loss::l1Loss, scores, "F(2,3)=1,0", "F(6)=1,0", "f32(2,3)=1,0", "i32(2,3)=1,0");
    loss("", Loss::l2Loss, scores, "F(2,3)=1,0", "F(6)=1,0", "f32(2,3)=1,0", "i32(2,3)=1,0");
    loss("", Loss::hingeLoss, scores, "F(2,3)=1,-1");
    loss("", () -> Loss.quantileL1Loss(0.3f), scores, "F(2,3)=1,0");
    loss("", Loss::sigmoidBinaryCrossEntropyLoss, scores, "F(2,3)=1,0");
    loss(
        "from-sigmoid",
        () -> Loss.sigmoidBinaryCrossEntropyLoss("", 1, true),
        "F(3)=0.25,0.5,0.75",
        "F(3)=1,0");
    loss(
        "",
        Loss::softmaxCrossEntropyLoss,
        scores,
        "F(2)=2,0",
        "f32(2,1)=2,0",
        "i64(2)=2,0",
        "i32(2)=2,0",
        "u8(2)=2,0");
    loss(
        "dense",
        () -> Loss.softmaxCrossEntropyLoss("", 1, -1, false, true),
        scores,
        "F(2,3)=1,0,0");
    loss(
        "",
        Loss::maskedSoftmaxCrossEntropyLoss,
        "F(2,3,4)",
        "F(2,3)=1,3,0&F(2)=2,3",
        "i32(2,3)=1,3,0&i32(2)=2,3");
    loss("", () -> new IndexLoss(Loss.l2Loss(), 0), scores, "F(2,3)=1,0");
    loss(
        "",
        () -> new SimpleCompositeLoss().addLoss(Loss.l1Loss()).addLoss(Loss.l2Loss()),
        scores,
        "F(2,3)=1,0");
    loss("", TabNetRegressionLoss::new, "F(2,3)&F(1)", "F(2,3)=1,0");
    loss("", TabNetClassificationLoss::new, "F(2,3)&F(1)", "F(2)=2,0");
    loss("", () -> new BertNextSentenceLoss(0, 0), "F(2,2)", "i32(2)=1,0");
    loss(
        "",
        () -> new BertMaskedLanguageModelLoss(0, 1, 0),
        "F(4,3)",
        "i32(2,2)=1,2,0&i32(2,2)=1,1,0");
    loss("", BertPretrainingLoss::new, "F(2,2)&F(4,3)", "i32(2)=1,0&i32(2,2)=1,2,0&i32(2,2)=1,1,0");
    loss(
        "",
        SingleShotDetectionLoss::new,
        "F(1,2,4)=0,0,0.5,0.5,0.5,0.5,1,1&F(1,2,3)&F(1,8)",
        "F(1,1,5)=1,0.125,0,0.5,0.625");
    loss(
        "",
        () ->
            YOLOv3Loss.builder()
                .setNumClasses(1)
                .setInputShape(new Shape(64, 64))
                .setAnchorsArray(YOLOv3Loss.getPresetAnchors())
                .build(),
        "F(1,18,2,2)&F(1,18,4,4)&F(1,18,8,8)",
        "F(1,1,5)=0,0.25,0.25,0.25,0.375");
    loss(L1WeightDecay.class, "", Loss::l1WeightedDecay, scores, "F(1)");
    loss(L2WeightDecay.class, "", Loss::l2WeightedDecay, scores, "F(1)");
    loss(ElasticNetWeightDecay.class, "", Loss::elasticNetWeightedDecay, scores, "F(1)");
  }

  private void loss(String form, Supplier<Loss> maker, String predictions, String... labels) {
    loss(maker.get().getClass(), form, unused -> maker.get(), predictions, labels);
  }

  private void loss(
      Class<?> type,
      String form,
      Function<NDList, Loss> maker,
      String predictions,
      String... labels) {
    for (String dtype : FLOATS) {
      for (String label : labels) {
        String name =
            String.join(
                " ", "loss", type.getSimpleName(), form.isEmpty() ? "plain" : form, dtype, label);
        Case.Body body =
            (manager, unused) -> {
              NDList outputs = BlockCases.arrays(manager, predictions.replace("F", dtype));
              NDList targets = BlockCases.arrays(manager, label.replace("F", dtype));
              // Anchors have no gradient, and MXNet leaves theirs unwritten.
              NDList variables = outputs.subNDList(type == SingleShotDetectionLoss.class ? 1 : 0);
              variables.forEach(each -> each.setRequiresGradient(true));
              NDList results = new NDList();
              try (GradientCollector collector = manager.getEngine().newGradientCollector()) {
                results.add(maker.apply(outputs).evaluate(targets, outputs));
                collector.backward(results.head().sum());
              }
              variables.forEach(each -> results.add(each.getGradient()));
              return Outcome.of(results);
            };
        cases.add(new Case(name, type, body));
      }
    }
  }

  private void addOptimizers(String form) {
    optimizer(form, () -> tuned(Optimizer.sgd(), form).setLearningRateTracker(RATE).build());
    optimizer(
        form + "-momentum",
        () -> tuned(Optimizer.sgd(), form).setLearningRateTracker(RATE).optMomentum(0.9f).build());
    optimizer(
        form,
        () -> tuned(Optimizer.nag(), form).setLearningRateTracker(RATE).setMomentum(0.9f).build());
    optimizer(form, () -> tuned(Optimizer.adam(), form).optLearningRateTracker(RATE).build());
    optimizer(form, () -> tuned(Optimizer.adamW(), form).optLearningRateTracker(RATE).build());
    optimizer(form, () -> tuned(Optimizer.adagrad(), form).optLearningRateTracker(RATE).build());
    optimizer(form, () -> tuned(Optimizer.adadelta(), form).optEpsilon(1e-3f).build());
    optimizer(form, () -> tuned(Optimizer.rmsprop(), form).optLearningRateTracker(RATE).build());
    optimizer(
        form + "-centered",
        () ->
            tuned(Optimizer.rmsprop(), form)
                .optLearningRateTracker(RATE)
                .optCentered(true)
                .build());
  }

  private static <T extends OptimizerBuilder<T>> T tuned(T builder, String form) {
    if (form.equals("decayed")) {
      return builder.optWeightDecays(0.25f).setRescaleGrad(0.5f);
    }
    return form.equals("clipped") ? builder.optClipGrad(0.05f) : builder;
  }

  private void optimizer(String form, Supplier<Optimizer> maker) {
    Class<?> type = maker.get().getClass();
    for (String dtype : FLOATS) {
      String name = String.join(" ", "steps", type.getSimpleName(), form, dtype);
      cases.add(new Case(name, type, (manager, unused) -> steps(manager, maker.get(), dtype)));
    }
  }

  private static String steps(NDManager manager, Optimizer optimizer, String dtype) {
    Block block = Linear.builder().setUnits(2).build();
    BlockCases.fill(block);
    NDList batch = BlockCases.arrays(manager, "F(4,3)&F(4,2)".replace("F", dtype));
    try (Model model = Model.newInstance("steps")) {
      model.setBlock(block);
      model.setDataType(Samples.type(dtype));
      try (Trainer trainer =
          model.newTrainer(new DefaultTrainingConfig(Loss.l2Loss()).optOptimizer(optimizer))) {
        trainer.initialize(batch.head().getShape());
        for (int step = 0; step < 3; step++) {
          try (GradientCollector collector = trainer.newGradientCollector()) {
            NDList outputs = trainer.forward(batch.subNDList(0, 1));
            collector.backward(trainer.getLoss().evaluate(batch.subNDList(1), outputs));
          }
          trainer.step();
        }
        NDList weights = new NDList();
        block.getParameters().values().forEach(each -> weights.add(each.getArray()));
        return Outcome.of(weights);
      }
    }
  }

  private void addHabits() {
    habit(
        "backward-after-close",
        x -> {
          GradientCollector collector = x.getManager().getEngine().newGradientCollector();
          NDArray loss = x.square().sum();
          collector.close();
          collector.backward(loss);
        });
    habit("vector-loss", x -> collecting(x, collector -> collector.backward(x.square())));
    habit(
        "two-losses",
        x ->
            collecting(
                x,
                collector -> {
                  NDArray trunk = x.square();
                  collector.backward(trunk.sum());
                  collector.backward(trunk.mul(2).sum());
                }));
    habit(
        "carried-state",
        x -> {
          NDArray[] state = {x.onesLike()};
          for (int round = 0; round < 3; round++) {
            collecting(
                x,
                collector -> {
                  state[0] = state[0].mul(x);
                  collector.backward(state[0].mul(2).sum());
                });
          }
        });
    habit(
        "marked-intermediate",
        x ->
            collecting(
                x,
                collector -> {
                  NDArray square = x.square();
                  square.setRequiresGradient(true);
                  collector.backward(square.mul(2).sum());
                }));
    habit(
        "in-place-on-result",
        x -> collecting(x, collector -> collector.backward(x.mul(2).addi(1).muli(3).sum())));
    habit(
        "update-by-hand",
        x -> {
          collecting(x, collector -> collector.backward(x.square().sum()));
          x.subi(x.getGradient().mul(0.25f));
        });
    habit(
        "zeroed",
        x ->
            collecting(
                x,
                collector -> {
                  collector.backward(x.square().sum());
                  collector.zeroGradients();
                }));
    habit(
        "constant-loss",
        x -> collecting(x, collector -> collector.backward(x.stopGradient().sum())));
  }

  private static void collecting(NDArray x, Consumer<GradientCollector> work) {
    try (GradientCollector collector = x.getManager().getEngine().newGradientCollector()) {
      work.accept(collector);
    }
  }

  private void habit(String name, Consumer<NDArray> program) {
    Case.Body body =
        (manager, unused) -> {
          NDArray x = Samples.array(manager, "f32(3)", 0);
          x.setRequiresGradient(true);
          program.accept(x);
          return Outcome.of(List.of(x, x.getGradient()));
        };
    cases.add(new Case("habit " + name, GradientCollector.class, body));
  }
}
