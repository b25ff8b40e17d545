import ai.djl.Device;
import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.SequentialBlock;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.ParameterStore;
import ai.djl.training.Trainer;
import ai.djl.training.loss.SingleShotDetectionLoss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import dev.tenon.djl.TenonSymbolBlock;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;

/**
 * Takes the symbol file of GluonCV's SSD, and then "tune FOLDER" to fine-tune it through DJL and
 * save it there, or "gpu" to compare it on a GPU with the CPU.
 */
public final class TuneSsd {
  /** Classes, offsets and anchors. An exported SSD gives only the detections made from them. */
  private static final String[] PREDICTIONS = {
    "ssd0_reshape6_output", "ssd0_reshape7_output", "ssd0_reshape8_output"
  };

  private static final String ANCHORS = "ssd0_ssdanchorgenerator0_anchor_0";
  private static final int SIDE = 64;
  private static final int STEPS = 8;

  private TuneSsd() {}

  /** Fails with an exception. */
  public static void main(String[] args) throws Exception {
    System.setProperty("OPT_OUT_TRACKING", "true");
    if (args[1].equals("gpu")) {
      compareDevices(Path.of(args[0]));
    } else {
      tune(Path.of(args[0]), Path.of(args[2]));
    }
  }

  private static void tune(Path file, Path folder) throws Exception {
    try (Model model = Model.newInstance("ssd", Device.cpu())) {
      model.load(file);
      TenonSymbolBlock detector = (TenonSymbolBlock) model.getBlock();
      model.setBlock(
          new SequentialBlock().add(detector.selectOutputs(PREDICTIONS)).add(TuneSsd::forLoss));
      NDManager manager = model.getNDManager();
      NDList images = new NDList(images(manager));
      NDList boxes =
          new NDList(
              manager.create(
                  new float[] {0, 0.125f, 0.125f, 0.75f, 0.75f, 2, 0.25f, 0.375f, 1, 1},
                  new Shape(2, 1, 5)));
      float[] anchors = detector.getParameters().get(ANCHORS).getArray().toFloatArray();
      float[] scores = run(detector, images).get(1).toFloatArray();

      Optimizer adam =
          Optimizer.adam()
              .optLearningRateTracker(Tracker.fixed(5e-5f))
              .optWeightDecays(1e-4f)
              .build();
      DefaultTrainingConfig config =
          new DefaultTrainingConfig(new SingleShotDetectionLoss())
              .optOptimizer(adam)
              .optDevices(new Device[] {Device.cpu()});
      float[] losses = new float[STEPS];
      try (Trainer trainer = model.newTrainer(config)) {
        trainer.initialize(images.getShapes());
        for (int step = 0; step < STEPS; step++) {
          try (GradientCollector collector = trainer.newGradientCollector()) {
            NDArray loss = trainer.getLoss().evaluate(boxes, trainer.forward(images));
            collector.backward(loss);
            losses[step] = loss.getFloat();
          }
          trainer.step();
        }
      }
      System.out.printf(
          Locale.ROOT,
          "SSD fine-tuned through DJL: loss %.3f, and %.3f after %d steps%n",
          losses[0],
          losses[STEPS - 1],
          STEPS - 1);
      check(
          losses[STEPS - 1] < losses[0] / 2, "the loss did not halve: " + Arrays.toString(losses));
      check(
          Arrays.equals(anchors, detector.getParameters().get(ANCHORS).getArray().toFloatArray()),
          "training moved the anchors");
      check(
          !Arrays.equals(scores, run(detector, images).get(1).toFloatArray()),
          "the whole detector does not share the tuned weights");

      model.setBlock(detector);
      model.save(folder, file.getFileName().toString());
      check(
          Arrays.deepEquals(
              outputsOf(detector, manager),
              outputsOn(Device.cpu(), folder.resolve(file.getFileName()))),
          "the saved files do not give what the tuned detector gives");
    }
  }

  /** DJL's loss wants the anchors first, as corners in shares of the image, and flat offsets. */
  private static NDList forLoss(NDList predictions) {
    NDArray centres = predictions.get(2).get("..., :2");
    NDArray reach = predictions.get(2).get("..., 2:").div(2);
    NDArray anchors = centres.sub(reach).concat(centres.add(reach), -1).div(SIDE);
    NDArray offsets = predictions.get(1);
    return new NDList(anchors, predictions.get(0), offsets.reshape(offsets.size(0), -1));
  }

  /** Two dark images, each with a box of one colour. */
  private static NDArray images(NDManager manager) {
    NDArray images = manager.full(new Shape(2, 3, SIDE, SIDE), -0.5f);
    images.set(new NDIndex("0, 0, 8:48, 8:48"), 2);
    images.set(new NDIndex("1, 2, 24:, 16:"), 2);
    return images;
  }

  private static NDList run(Block block, NDList inputs) {
    return block.forward(new ParameterStore(inputs.getManager(), false), inputs, false);
  }

  private static void compareDevices(Path file) throws Exception {
    float[][] wanted = outputsOn(Device.cpu(), file);
    float[][] found = outputsOn(Device.gpu(), file);
    double worst = 0;
    for (int output = 0; output < wanted.length; output++) {
      check(
          wanted[output].length == found[output].length, "output " + output + " has another size");
      double largest = 0;
      double difference = 0;
      for (int i = 0; i < wanted[output].length; i++) {
        largest = Math.max(largest, Math.abs(wanted[output][i]));
        difference = Math.max(difference, Math.abs(wanted[output][i] - found[output][i]));
      }
      check(difference <= 1e-4 * largest, "output " + output + " is off by " + difference);
      worst = Math.max(worst, difference / largest);
    }
    System.out.printf(Locale.ROOT, "SSD on gpu(0) is within %.1e of the CPU%n", worst);
  }

  private static float[][] outputsOn(Device device, Path file) throws Exception {
    try (Model model = Model.newInstance("ssd", device)) {
      model.load(file);
      return outputsOf((TenonSymbolBlock) model.getBlock(), model.getNDManager());
    }
  }

  /** The predictions, and then the detections' scores, in which near ties make no difference. */
  private static float[][] outputsOf(TenonSymbolBlock detector, NDManager manager) {
    String scores = detector.describeOutput().keyAt(1);
    Block block = detector.selectOutputs(PREDICTIONS[0], PREDICTIONS[1], PREDICTIONS[2], scores);
    NDList outputs = run(block, new NDList(images(manager).get(":1")));
    Device device = manager.getDevice();
    outputs.forEach(output -> check(output.getDevice().equals(device), "it left " + device));
    return outputs.stream().map(NDArray::toFloatArray).toArray(float[][]::new);
  }

  private static void check(boolean condition, String failure) {
    if (!condition) {
      throw new IllegalStateException(failure);
    }
  }
}
