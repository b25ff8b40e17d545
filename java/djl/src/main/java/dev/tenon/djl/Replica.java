package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.nn.Block;
import ai.djl.nn.LambdaBlock;
import ai.djl.nn.Parameter;
import ai.djl.training.ParameterStore;
import ai.djl.training.dataset.Batch;
import ai.djl.translate.TranslateException;
import ai.djl.util.Pair;
import dev.tenon.Job;
import dev.tenon.NDArray;
import dev.tenon.Scope;
import dev.tenon.djl.workarounds.TrainingState;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.zip.CRC32;

/**
 * Keeps one rank's trainer in step with the others. Every exchange follows the block's order. DJL
 * updates parameters in the order of ids that come from the clock, which differs between ranks.
 */
final class Replica {
  final Job job;

  /** A parameter that blocks share is here once. Empty until the ranks have started together. */
  private final Map<String, Parameter> parameters = new LinkedHashMap<>();

  private ParameterStore store;
  private Device[] devices;
  private boolean hasStepped;

  /** The weight of the batch in hand: see {@link Shares#weight}. */
  private volatile double batchWeight = 1;

  // Of the batches whose gradients have not been averaged yet.
  private double summedWeights;
  private int batches;

  private boolean inUnsharedPass;
  private boolean hasWarned;

  Replica(Job job) {
    this.job = job;
  }

  double batchWeight() {
    return batchWeight;
  }

  /** Checks that all ranks have the same network, and gives them rank 0's weights. */
  void start(TenonTrainer trainer) {
    Block block = trainer.getModel().getBlock();
    store = TrainingState.parameterStore(trainer);
    devices = trainer.getDevices();
    parameters.clear();
    Set<String> ids = new HashSet<>();
    block.getParameters().stream()
        .filter(pair -> ids.add(pair.getValue().getId()))
        .forEach(pair -> parameters.put(pair.getKey(), pair.getValue()));

    StringBuilder setUp = new StringBuilder("the network that they train");
    describe(block, "", setUp);
    parameters.forEach(
        (name, parameter) -> {
          ai.djl.ndarray.NDArray array = parameter.getArray();
          setUp.append('\n').append(name).append(" is ").append(array.getDataType());
          setUp.append(' ').append(array.getShape());
          setUp.append(parameter.requiresGradient() ? "" : ", frozen");
        });
    setUp.append("\nthe optimiser is ").append(trainer.optimizer().getClass().getName());
    setUp.append("\nthe number of devices is ").append(devices.length);
    Errors.run(() -> job.barrier(setUp.toString()));
    broadcast(parameter -> true);
    // Ranks that were given one seed would otherwise all drop out the same units.
    RandomState.now().forRank(job.rank()).restore();
  }

  /** A child's name holds its class, or the name of its activation. */
  private static void describe(Block block, String path, StringBuilder lines) {
    for (Pair<String, Block> child : block.getChildren()) {
      String name = path + child.getKey();
      lines.append("\nthe block ").append(name);
      if (child.getValue() instanceof LambdaBlock) {
        lines.append(" is ").append(((LambdaBlock) child.getValue()).getName());
      }
      describe(child.getValue(), name + "_", lines);
    }
  }

  /** The copies of some parameters on the training devices. */
  private List<NDArray> copies(Predicate<Parameter> wanted) {
    List<NDArray> copies = new ArrayList<>();
    for (Parameter parameter : parameters.values()) {
      if (wanted.test(parameter)) {
        for (Device device : devices) {
          copies.add(Ops.value(store.getValue(parameter, device, true)));
        }
      }
    }
    return copies;
  }

  private void broadcast(Predicate<Parameter> wanted) {
    List<NDArray> copies = copies(wanted);
    if (!copies.isEmpty()) {
      Errors.run(() -> job.broadcast(copies, 0));
    }
  }

  void averageGradients(TenonTrainer trainer) {
    if (store == null) {
      start(trainer);
    }
    if (inUnsharedPass && !hasWarned && job.rank() == 0) {
      hasWarned = true;
      Devices.warn(
          "the training data has no DistributedSampler, so each rank goes through all of its own"
              + " dataset. That is right only if each holds a different part.");
    }
    double weight = batches == 0 ? 1 : summedWeights / batches;
    forgetBatches();
    Errors.run(
        () ->
            Scope.run(
                () -> {
                  List<NDArray> gradients = new ArrayList<>();
                  for (NDArray copy : copies(Parameter::requiresGradient)) {
                    NDArray gradient = copy.grad(Gradients.round());
                    if (weight != 1) {
                      Ops.inPlace("multiply", gradient, weight);
                    }
                    gradients.add(gradient);
                  }
                  job.allReduce(gradients, Job.Reduction.MEAN);
                }));
  }

  /** With the same statistics after every step, any rank may validate or save at any time. */
  void afterStep() {
    broadcast(
        parameter ->
            parameter.getType() == Parameter.Type.RUNNING_MEAN
                || parameter.getType() == Parameter.Type.RUNNING_VAR);
    if (!hasStepped) {
      hasStepped = true;
      compareWeights();
    }
  }

  /** Catches what no description shows, such as different learning rates. */
  void compareWeights() {
    StringBuilder lines =
        new StringBuilder("their weights, which stay equal only if every rank updates them alike");
    parameters.forEach(
        (name, parameter) -> {
          if (parameter.requiresGradient()) {
            CRC32 crc = new CRC32();
            crc.update(store.getValue(parameter, devices[0], true).toByteBuffer());
            lines.append('\n').append(name).append(" has the checksum ").append(crc.getValue());
          }
        });
    Errors.run(() -> job.barrier(lines.toString()));
  }

  /** Whether {@code mine} is true on any rank. */
  boolean onAnyRank(boolean mine) {
    return Errors.get(
        () -> {
          try (NDArray votes = NDArray.of(new long[] {mine ? 1 : 0})) {
            job.allReduce(List.of(votes), Job.Reduction.SUM);
            return votes.toLongArray()[0] > 0;
          }
        });
  }

  void forgetBatches() {
    summedWeights = 0;
    batches = 0;
  }

  /** Opens a dataset and follows the weights of its batches. A shared pass ends with a call. */
  Iterable<Batch> follow(Progress.Source source, Runnable afterSharedPass)
      throws IOException, TranslateException {
    List<Shares> announced = new ArrayList<>();
    Iterable<Batch> opened = Shares.listen(announced::add, source);
    inUnsharedPass = announced.isEmpty();
    batchWeight = 1;
    return inUnsharedPass
        ? opened
        : () -> new SharedPass(opened.iterator(), announced.get(0), afterSharedPass);
  }

  private final class SharedPass implements Iterator<Batch> {
    private final Iterator<Batch> source;
    private final Shares shares;
    private Runnable atEnd;
    private long given;

    SharedPass(Iterator<Batch> source, Shares shares, Runnable atEnd) {
      this.source = source;
      this.shares = shares;
      this.atEnd = atEnd;
    }

    @Override
    public boolean hasNext() {
      boolean more = source.hasNext();
      if (!more && atEnd != null) {
        batchWeight = 1;
        forgetBatches();
        Runnable last = atEnd;
        atEnd = null;
        last.run();
      }
      return more;
    }

    @Override
    public Batch next() {
      Batch batch = source.next();
      inUnsharedPass = false;
      batchWeight = shares.weight(given++);
      summedWeights += batchWeight;
      batches++;
      return batch;
    }
  }
}
