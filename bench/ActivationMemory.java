import ai.djl.Device;
import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.loss.Loss;
import dev.tenon.MemoryStat;

/** Prints how far a forward and backward pass of resnet20 raise the CPU's memory in use. */
public final class ActivationMemory {
  private static final Shape BATCH = new Shape(32, 3, 32, 32);

  private ActivationMemory() {}

  /** Takes no arguments. Run it with and without mixed precision. */
  public static void main(String[] args) {
    dev.tenon.Device cpu = dev.tenon.Device.CPU;
    try (Model model = Model.newInstance("resnet20", Device.cpu())) {
      model.setBlock(Networks.create("resnet20"));
      DefaultTrainingConfig config =
          new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss())
              .optDevices(new Device[] {Device.cpu()});
      try (Trainer trainer = model.newTrainer(config);
          NDManager step = trainer.getManager().newSubManager();
          GradientCollector collector = trainer.newGradientCollector()) {
        trainer.initialize(BATCH);
        NDList images = new NDList(step.randomNormal(BATCH));
        NDList labels = new NDList(step.zeros(BATCH.slice(0, 1)));
        long before = cpu.memory(MemoryStat.BYTES_IN_USE);
        cpu.resetPeakMemory();
        NDArray loss = trainer.getLoss().evaluate(labels, trainer.forward(images));
        collector.backward(loss);
        System.out.printf("%.1f MB%n", (cpu.memory(MemoryStat.PEAK_BYTES) - before) / 1e6);
      }
    }
  }
}
