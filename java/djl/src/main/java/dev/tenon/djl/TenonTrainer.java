package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Parameter;
import ai.djl.training.ParameterServer;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.Dataset;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.translate.TranslateException;
import dev.tenon.Job;
import dev.tenon.Lifetimes;
import dev.tenon.LossScale;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** DJL's trainer, made safe for absent devices, several devices and a model on another device. */
final class TenonTrainer extends Trainer {
  /** DJL's constructor asks the engine for a parameter server, without saying for whom. */
  private static final ThreadLocal<Mirrors> UNDER_CONSTRUCTION = new ThreadLocal<>();

  /** How many arrays Adam keeps for each weight. */
  private static final int USUAL_STATE_ARRAYS = 2;

  private final Mirrors mirrors;
  private final Optimizer optimizer;
  private final Progress progress = new Progress();
  private final List<CheckpointListener> checkpointers;

  /** Null unless mixed precision was on when the trainer was made. */
  private final MixedTraining mixed;

  // These two are null unless the trainer is one of several ranks'.
  private final Replica replica;
  private final JobMetrics jobMetrics;

  /** About what the optimiser holds, which is nothing before the first step. */
  private long stateBytes;

  private TenonTrainer(
      Model model,
      TrainingConfig config,
      Mirrors mirrors,
      Replica replica,
      JobMetrics jobMetrics,
      MixedTraining mixed) {
    super(model, config);
    this.mixed = mixed;
    this.replica = replica;
    this.jobMetrics = jobMetrics;
    this.mirrors = mirrors;
    optimizer = config.getOptimizer();
    checkpointers =
        config.getTrainingListeners().stream()
            .filter(CheckpointListener.class::isInstance)
            .map(CheckpointListener.class::cast)
            .collect(Collectors.toList());
  }

  static TenonTrainer of(Trainer trainer) {
    if (!(trainer instanceof TenonTrainer)) {
      throw Errors.badArgument(
          "checkpoints and jobs need a trainer that newTrainer made for a model of the Tenon engine");
    }
    return (TenonTrainer) trainer;
  }

  Optimizer optimizer() {
    return optimizer;
  }

  Progress progress() {
    return progress;
  }

  Replica replica() {
    return replica;
  }

  /** Whether {@code mine} is true here or on any other rank. */
  boolean onAnyRank(boolean mine) {
    return replica == null ? mine : replica.onAnyRank(mine);
  }

  static Trainer create(Model model, TrainingConfig asked) {
    TrainingConfig config = Devices.resolve(asked);
    Job job = Distributed.job();
    Replica replica = job == null ? null : new Replica(job);
    JobMetrics metrics = job == null ? null : new JobMetrics(job);
    if (job != null) {
      config =
          new ChangedConfig(
              config,
              config.getDevices(),
              JobListeners.around(config.getTrainingListeners(), replica, metrics));
    }
    MixedTraining mixed = MixedTraining.forDevices(config.getDevices());
    Mirrors mirrors = new Mirrors(config.getDevices());
    UNDER_CONSTRUCTION.set(mirrors);
    try {
      return new TenonTrainer(model, config, mirrors, replica, metrics, mixed);
    } finally {
      UNDER_CONSTRUCTION.remove();
    }
  }

  static ParameterServer newParameterServer(Optimizer optimizer) {
    Mirrors mirrors = UNDER_CONSTRUCTION.get();
    return new TenonParameterServer(optimizer, mirrors == null ? parameter -> {} : mirrors::add);
  }

  @Override
  public void initialize(Shape... shapes) {
    // A failure halfway through copying the parameters leaves DJL's trainer unable to close.
    for (Device device : getDevices()) {
      Errors.run(Types.toTenon(device)::check);
    }
    super.initialize(shapes);
    if (replica != null) {
      replica.start(this);
    }
    checkpointers.forEach(listener -> listener.onInitialized(this));
  }

  /** Null unless the trainer scales its loss. */
  LossScale lossScale() {
    return mixed == null ? null : mixed.scale;
  }

  @Override
  public NDList forward(NDList input) {
    return inPrecision(() -> super.forward(input));
  }

  @Override
  public NDList forward(NDList data, NDList labels) {
    return inPrecision(() -> super.forward(data, labels));
  }

  @Override
  public NDList evaluate(NDList input) {
    return inPrecision(() -> super.evaluate(input));
  }

  private NDList inPrecision(Supplier<NDList> pass) {
    return mixed == null ? pass.get() : mixed.forward(pass);
  }

  @Override
  public Iterable<Batch> iterateDataset(Dataset dataset) throws IOException, TranslateException {
    Progress.Source source = () -> super.iterateDataset(dataset);
    if (replica == null) {
      return progress.follow(() -> Shares.listen(TenonTrainer::refuseShares, source));
    }
    Iterable<Batch> batches =
        progress.follow(() -> replica.follow(source, () -> jobMetrics.sum(this)));
    replica.forgetBatches(); // A resumed pass has read and dropped some.
    return batches;
  }

  private static void refuseShares(Shares shares) {
    throw new IllegalStateException(
        "this trainer was made before the process joined its job, so it would train alone on a part"
            + " of the data. Call Distributed.join() before making the model");
  }

  @Override
  public void step() {
    if (replica != null) {
      replica.averageGradients(this);
    }
    if (mixed == null) {
      update();
    } else {
      // Only DJL's own optimisers are known to update through the ops that heed a flag.
      boolean hasOwnUpdates = optimizer.getClass().getPackage() != Optimizer.class.getPackage();
      mixed.step(this, hasOwnUpdates, this::update);
    }
    if (replica != null) {
      replica.afterStep();
    }
    progress.noteStep();
    checkpointers.forEach(listener -> listener.onStep(this));
  }

  private void update() {
    if (stateBytes > 0) {
      super.step();
      return;
    }
    CheckedGradients.closingThose(super::step);
    for (Parameter parameter : getModel().getBlock().getParameters().values()) {
      if (parameter.requiresGradient() && parameter.getArray() instanceof ManagedArray) {
        stateBytes += USUAL_STATE_ARRAYS * ((ManagedArray) parameter.getArray()).bytes();
      }
    }
  }

  /**
   * Given an executor, EasyTrain starts a task for each device, and neither waits for them nor sees
   * their exceptions. Without one it visits the devices in turn, and GPUs still work at once, as
   * their ops only queue. Datasets get the executor by another way.
   */
  @Override
  public Optional<ExecutorService> getExecutorService() {
    return getDevices().length > 1 ? Optional.empty() : super.getExecutorService();
  }

  @Override
  public void close() {
    try {
      // The finalizer also closes a trainer whose constructor failed.
      if (mirrors != null) {
        mirrors.all.forEach(Mirror::catchUp);
      }
    } finally {
      super.close();
      // Another trainer may take the optimiser over, so only the garbage collector can free that.
      Lifetimes.noteDropped(stateBytes);
      stateBytes = 0;
    }
  }

  /** One mirror for each parameter that is not on the first training device. */
  private static final class Mirrors {
    final Queue<Mirror> all = new ConcurrentLinkedQueue<>();
    private final Device[] devices;

    Mirrors(Device[] devices) {
      this.devices = devices;
    }

    void add(NDArray parameter) {
      Device first = Types.toDjl(Types.toTenon(devices[0]));
      if (parameter instanceof ManagedArray && !parameter.getDevice().equals(first)) {
        ManagedArray array = (ManagedArray) parameter;
        Mirror mirror = new Mirror(array, first);
        array.value(); // It may be behind an earlier trainer's copy.
        array.setMirror(mirror);
        all.add(mirror);
      }
    }
  }
}
