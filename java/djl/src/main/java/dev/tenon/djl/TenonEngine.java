package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.engine.StandardCapabilities;
import ai.djl.ndarray.NDManager;
import ai.djl.nn.SymbolBlock;
import ai.djl.training.GradientCollector;
import ai.djl.training.ParameterServer;
import ai.djl.training.optimizer.Optimizer;
import dev.tenon.Generator;
import dev.tenon.Job;
import dev.tenon.Tenon;

/** The engine. Threads and memory are set through {@link Tenon} and {@link dev.tenon.Device}. */
public final class TenonEngine extends Engine {
  /** The name by which DJL knows the engine. */
  public static final String NAME = "Tenon";

  /** The lowest rank wins, and DJL's own engines start at 0. */
  static final int RANK = -1;

  /** DJL compares engines by identity. */
  static final TenonEngine INSTANCE = new TenonEngine();

  private TenonEngine() {}

  /** The engine, with the native library loaded. */
  static TenonEngine get() {
    Errors.get(Tenon::libraryPath);
    return INSTANCE;
  }

  /**
   * Makes Tenon the default engine. This is needed only where the jar arrives after DJL has
   * started, as in a notebook, because DJL looks for engines once. A plug-in calls {@link
   * TenonEngineProvider#register()} instead, as loading this class already starts DJL.
   */
  public static void register() {
    TenonEngineProvider.register();
  }

  /**
   * Chooses when gradients start from zero. By default each collector starts afresh. With {@code
   * true}, a gradient adds up over collectors until an optimiser updates its weight, so that
   * several batches can make one step. {@code -Dtenon.keep.gradients=true} and {@code
   * TENON_KEEP_GRADIENTS=true} start with it on.
   */
  public static void setKeepGradients(boolean untilStep) {
    Gradients.setKeptUntilStep(untilStep);
  }

  /**
   * Chooses whether the trainers that are made from now on use mixed precision: 16-bit products and
   * activations, with float32 weights and results. It is off unless {@code
   * -Dtenon.mixed.precision=true} or {@code TENON_MIXED_PRECISION=true} is set.
   */
  public static void setMixedPrecision(boolean on) {
    MixedTraining.setOn(on);
  }

  @Override
  public Engine getAlternativeEngine() {
    return null;
  }

  @Override
  public String getEngineName() {
    return NAME;
  }

  @Override
  public int getRank() {
    return RANK;
  }

  @Override
  public String getVersion() {
    return Errors.get(Tenon::version);
  }

  @Override
  public boolean hasCapability(String capability) {
    return StandardCapabilities.CUDA.equals(capability) && Devices.gpuCount() > 0;
  }

  // DJL's own probe needs libcudart on the library path, and reports no GPU in silence without it.
  @Override
  public int getGpuCount() {
    return Devices.gpuCountForDefault();
  }

  @Override
  public Device defaultDevice() {
    Job job = Distributed.job();
    int count = getGpuCount();
    return count == 0 ? Device.cpu() : Device.gpu(job == null ? 0 : job.localRank() % count);
  }

  // The machine's other GPUs belong to the other ranks.
  @Override
  public Device[] getDevices(int maxGpus) {
    return Distributed.job() == null || maxGpus <= 0
        ? super.getDevices(maxGpus)
        : new Device[] {defaultDevice()};
  }

  @Override
  public Model newModel(String name, Device device) {
    return new TenonModel(name, device);
  }

  @Override
  public SymbolBlock newSymbolBlock(NDManager manager) {
    return new TenonSymbolBlock(manager, null);
  }

  @Override
  public NDManager newBaseManager() {
    return newBaseManager(null);
  }

  @Override
  public NDManager newBaseManager(Device device) {
    return TenonNDManager.system().newSubManager(device);
  }

  @Override
  public GradientCollector newGradientCollector() {
    return TenonGradientCollector.open();
  }

  @Override
  public ParameterServer newParameterServer(Optimizer optimizer) {
    return TenonTrainer.newParameterServer(optimizer);
  }

  @Override
  public void setRandomSeed(int seed) {
    super.setRandomSeed(seed); // DJL shuffles with a generator of its own.
    Errors.run(() -> Generator.DEFAULT.setSeed(seed));
  }
}
