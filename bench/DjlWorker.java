import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.training.GradientCollector;
import ai.djl.training.ParameterStore;
import java.io.IOException;
import java.util.function.Supplier;

/** Takes a job's steps through DJL. pytorch_worker.py takes the same ones. */
public final class DjlWorker {
  private DjlWorker() {}

  /** Takes the name of a DJL engine, and the job. */
  public static void main(String[] args) throws IOException {
    Engine engine = Engine.getEngine(args[0]);
    Job job = Job.parse(args[1]);
    engine.setRandomSeed(1);
    try (Model model = engine.newModel("bench", Device.cpu())) {
      if (job.network.isEmpty()) {
        Turns.serve(engine.getVersion(), 0, operation(model.getNDManager(), job), job.repeats);
      } else {
        model.setBlock(Networks.create(job.network));
        Turns.Step step = networkStep(model, job);
        Turns.serve(engine.getVersion(), countWeights(model.getBlock()), step, job.repeats);
      }
    }
  }

  static long countWeights(Block block) {
    return block.getParameters().values().stream()
        .filter(Parameter::requiresGradient)
        .mapToLong(parameter -> parameter.getArray().size())
        .sum();
  }

  private static Turns.Step networkStep(Model model, Job job) {
    switch (job.task) {
      case "train":
        return new Training(model, job);
      case "infer":
        return inference(model.getNDManager(), model.getBlock(), job);
      case "gradient":
        return gradient(model.getNDManager(), model.getBlock(), job);
      default:
        throw new IllegalArgumentException("unknown task " + job.task);
    }
  }

  private static Turns.Step inference(NDManager manager, Block block, Job job) {
    NDList inputs = new NDList(manager.randomNormal(new Shape(job.shapes[0])));
    block.initialize(manager, DataType.FLOAT32, inputs.getShapes());
    ParameterStore parameters = new ParameterStore(manager, false);
    return () -> {
      try (NDManager scope = manager.newSubManager()) {
        scope.tempAttachAll(inputs);
        return block.forward(parameters, inputs, false).head().sum().getFloat();
      }
    };
  }

  private static Turns.Step gradient(NDManager manager, Block block, Job job) {
    NDList inputs = new NDList();
    for (long[] shape : job.shapes) {
      NDArray input = activations(manager, shape);
      input.setRequiresGradient(true);
      inputs.add(input);
    }
    block.initialize(manager, DataType.FLOAT32, inputs.getShapes());
    ParameterStore parameters = new ParameterStore(manager, false);
    Engine engine = manager.getEngine();
    return () -> {
      try (NDManager scope = manager.newSubManager();
          GradientCollector collector = engine.newGradientCollector()) {
        scope.tempAttachAll(inputs);
        collector.backward(block.forward(parameters, inputs, true).head());
        return 0;
      }
    };
  }

  /** Images inside a network are channels-last, as the convolution before leaves them. */
  private static NDArray activations(NDManager manager, long[] shape) {
    if (shape.length != 4) {
      return manager.randomNormal(new Shape(shape));
    }
    Shape stored = new Shape(shape[0], shape[2], shape[3], shape[1]);
    return manager.randomNormal(stored).transpose(0, 3, 1, 2);
  }

  private static Turns.Step operation(NDManager manager, Job job) {
    NDList operands = new NDList();
    for (long[] shape : job.shapes) {
      operands.add(
          job.transposed.contains(operands.size())
              ? manager.randomNormal(new Shape(shape[1], shape[0])).transpose()
              : manager.randomNormal(new Shape(shape)));
    }
    Supplier<NDArray> operation = bind(job, operands.head(), operands.get(operands.size() - 1));
    return () -> {
      operation.get().close();
      return 0;
    };
  }

  private static Supplier<NDArray> bind(Job job, NDArray first, NDArray last) {
    int[] axes = {job.axis};
    switch (job.task) {
      case "add":
        return () -> first.add(last);
      case "matmul":
        return () -> first.matMul(last);
      case "sum":
        return () -> first.sum(axes);
      case "max":
        return () -> first.max(axes);
      default:
        throw new IllegalArgumentException("unknown task " + job.task);
    }
  }
}
