import ai.djl.Model;
import ai.djl.ModelException;
import ai.djl.inference.Predictor;
import ai.djl.modality.Classifications;
import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.ImageFactory;
import ai.djl.modality.cv.translator.ImageClassificationTranslatorFactory;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.SymbolBlock;
import ai.djl.nn.core.Linear;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.ParameterStore;
import ai.djl.training.Trainer;
import ai.djl.training.initializer.ConstantInitializer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import ai.djl.translate.TranslateException;
import com.google.gson.Gson;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A program that names the engines "MXNet" and "OnnxRuntime", and knows nothing of Tenon. Each
 * argument is a task and its subject, as in "load=FOLDER" or "classify=URL@ENGINE". The results go
 * to report.json.
 */
public final class AnyEngine {
  private static final Shape BATCH = new Shape(4, 3, 16, 16);

  private AnyEngine() {}

  /** Does the tasks in order. */
  public static void main(String[] args) throws IOException, ModelException, TranslateException {
    Map<String, Object> report = new LinkedHashMap<>();
    for (String argument : args) {
      String[] task = argument.split("=", 2);
      report.put(argument, perform(task[0], task[1]));
    }
    Files.writeString(Path.of("report.json"), new Gson().toJson(report));
  }

  private static Map<String, Object> perform(String task, String subject)
      throws IOException, ModelException, TranslateException {
    if (task.equals("classify")) {
      String[] parts = subject.split("@");
      return classify(parts[0], parts.length > 1 ? parts[1] : null);
    }
    try (Model model = Model.newInstance("net", "MXNet")) {
      if (task.equals("tune")) {
        tune(model, Path.of(subject));
      } else {
        if (task.equals("load-tuned")) {
          model.setBlock(withHead(SymbolBlock.newInstance(model.getNDManager())));
        }
        model.load(Path.of(subject));
      }
      ParameterStore store = new ParameterStore(model.getNDManager(), false);
      NDList outputs = model.getBlock().forward(store, batch(model), false);
      return result(model, outputs.head().toFloatArray());
    }
  }

  private static Map<String, Object> classify(String place, String engine)
      throws IOException, ModelException, TranslateException {
    BufferedImage picture = new BufferedImage(16, 16, BufferedImage.TYPE_INT_RGB);
    for (int pixel = 0; pixel < 16 * 16; pixel++) {
      picture.setRGB(pixel % 16, pixel / 16, pixel * 0x9e3779);
    }
    Criteria.Builder<Image, Classifications> criteria =
        Criteria.builder().setTypes(Image.class, Classifications.class).optEngine(engine);
    if (place.startsWith("djl:")) {
      criteria.optModelUrls(place);
    } else {
      criteria
          .optModelPath(Path.of(place))
          .optTranslatorFactory(new ImageClassificationTranslatorFactory());
    }
    try (ZooModel<Image, Classifications> model = criteria.build().loadModel();
        Predictor<Image, Classifications> predictor = model.newPredictor()) {
      Image image = ImageFactory.getInstance().fromImage(picture);
      return result(model, predictor.predict(image).getProbabilities());
    }
  }

  /** Saves the network as it came, and then after it has been given a new head and trained. */
  private static void tune(Model model, Path folder) throws IOException, ModelException {
    model.load(Path.of("start"));
    SymbolBlock backbone = (SymbolBlock) model.getBlock();
    backbone.initialize(model.getNDManager(), DataType.FLOAT32, BATCH);
    model.save(folder.resolve("whole"), "net");

    model.setBlock(null);
    model.load(Path.of("start"));
    backbone = (SymbolBlock) model.getBlock();
    backbone.removeLastBlock();
    model.setBlock(withHead(backbone));
    Optimizer sgd = Optimizer.sgd().setLearningRateTracker(Tracker.fixed(0.05f)).build();
    try (Trainer trainer =
        model.newTrainer(new DefaultTrainingConfig(Loss.l2Loss()).optOptimizer(sgd))) {
      trainer.initialize(BATCH);
      NDList labels = new NDList(model.getNDManager().arange(8f).reshape(4, 2));
      for (int step = 0; step < 3; step++) {
        try (GradientCollector collector = trainer.newGradientCollector()) {
          collector.backward(trainer.getLoss().evaluate(labels, trainer.forward(batch(model))));
        }
        trainer.step();
      }
    }
    model.save(folder.resolve("tuned"), "net");
  }

  private static Block withHead(Block backbone) {
    Block head = Linear.builder().setUnits(2).build();
    head.setInitializer(new ConstantInitializer(0.3f), Parameter.Type.WEIGHT);
    return new SequentialBlock().add(backbone).add(head);
  }

  private static NDList batch(Model model) {
    float[] pixels = new float[(int) BATCH.size()];
    for (int place = 0; place < pixels.length; place++) {
      pixels[place] = (float) Math.sin(place * place * 1e-4);
    }
    return new NDList(model.getNDManager().create(pixels, BATCH));
  }

  private static Map<String, Object> result(Model model, Object values) {
    return Map.of("engine", model.getNDManager().getEngine().getEngineName(), "values", values);
  }
}
