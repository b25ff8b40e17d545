package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.MalformedModelException;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Parameter;
import ai.djl.training.ParameterStore;
import dev.tenon.Job;
import dev.tenon.NDArray;
import dev.tenon.WeightFile;
import dev.tenon.djl.workarounds.TrainingState;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** One save or load of a trainer's state. docs/checkpoints.md describes the format. */
final class CheckpointFile {
  private static final String VERSION_KEY = "tenon_checkpoint";
  private static final String VERSION = "1";
  private static final String WEIGHT = "weight/";
  private static final String UPDATES = "updates/";
  private static final String LOSS_SCALE = "loss_scale";
  private static final String GOOD_STEPS = "loss_scale_steps";
  private static final int MOST_LISTED = 20;

  private final TenonTrainer trainer;
  private final ParameterStore store;
  private final Map<String, Map<String, Map<Device, ai.djl.ndarray.NDArray>>> states;

  /** A parameter that blocks share is here once, under its first name. */
  private final Map<String, Parameter> parameters = new LinkedHashMap<>();

  private final Map<String, String> otherGenerators = new LinkedHashMap<>();

  // What check() has read from the metadata.
  private final Map<String, Integer> counts = new HashMap<>();
  private RandomState random;
  private Progress.Place place;
  private float lossScale; // 0 if the file has none
  private int goodSteps;

  CheckpointFile(TenonTrainer trainer) {
    this.trainer = trainer;
    store = TrainingState.parameterStore(trainer);
    states = TrainingState.arrays(trainer.optimizer());
    Set<String> ids = new HashSet<>();
    trainer.getModel().getBlock().getParameters().stream()
        .filter(pair -> ids.add(pair.getValue().getId()))
        .forEach(pair -> parameters.put(pair.getKey(), pair.getValue()));
  }

  private static String stateName(String field, String parameter) {
    return "optimizer/" + field + "/" + parameter;
  }

  /** The copy that the optimiser updates. */
  private ai.djl.ndarray.NDArray trained(Parameter parameter) {
    return store.getValue(parameter, trainer.getDevices()[0], true);
  }

  /** Collects the generators of the other ranks, all of which must call this too. */
  void gatherGenerators(Job job) {
    Progress.Place now = trainer.progress().place();
    RandomState present = RandomState.now();
    List<RandomState> presents = present.ofAllRanks(job);
    List<RandomState> starts = (now.epochStart == null ? present : now.epochStart).ofAllRanks(job);
    for (int rank = 1; rank < job.size(); rank++) {
      otherGenerators.put("random/" + rank, presents.get(rank).toString());
      if (now.epochStart != null) {
        otherGenerators.put("epoch_random/" + rank, starts.get(rank).toString());
      }
    }
  }

  /** This rank's state under a key. A rank that the saved job lacked derives one from rank 0's. */
  private RandomState generator(Map<String, String> metadata, String key) {
    int rank = trainer.replica() == null ? 0 : trainer.replica().job.rank();
    String own = metadata.get(key + "/" + rank);
    return own != null
        ? RandomState.parse(own)
        : RandomState.parse(metadata.getOrDefault(key, "")).forRank(rank);
  }

  void write(Path file) {
    Map<String, NDArray> arrays = new LinkedHashMap<>();
    Map<String, String> metadata = new LinkedHashMap<>();
    Progress.Place now = trainer.progress().place();
    metadata.put(VERSION_KEY, VERSION);
    metadata.put("optimizer", trainer.optimizer().getClass().getName());
    metadata.put("random", RandomState.now().toString());
    metadata.put("epochs", Integer.toString(now.epochs));
    metadata.put("batches", Long.toString(now.batches));
    if (now.epochStart != null) {
      metadata.put("epoch_random", now.epochStart.toString());
    }
    if (trainer.lossScale() != null) {
      metadata.put(LOSS_SCALE, Float.toString(trainer.lossScale().value()));
      metadata.put(GOOD_STEPS, Long.toString(trainer.lossScale().goodSteps()));
    }
    metadata.putAll(otherGenerators);
    Map<String, Integer> updates = TrainingState.updateCounts(trainer.optimizer());
    parameters.forEach(
        (name, parameter) -> {
          ai.djl.ndarray.NDArray weight = trained(parameter);
          arrays.put(WEIGHT + name, Ops.value(weight));
          if (updates.containsKey(parameter.getId())) {
            metadata.put(UPDATES + name, updates.get(parameter.getId()).toString());
          }
          states.forEach(
              (field, byId) -> {
                Map<Device, ai.djl.ndarray.NDArray> copies = byId.get(parameter.getId());
                if (copies != null) {
                  ai.djl.ndarray.NDArray any = copies.values().iterator().next();
                  arrays.put(
                      stateName(field, name),
                      Ops.value(copies.getOrDefault(weight.getDevice(), any)));
                }
              });
        });
    WeightFile.save(file, arrays, metadata);
  }

  /** Reads the metadata, and refuses a file that does not fit, from its headers alone. */
  void check(WeightFile file, String name) throws MalformedModelException {
    String version = file.metadata().get(VERSION_KEY);
    if (version == null) {
      throw new MalformedModelException(
          name + " holds weights, but is not a checkpoint; load it with Model.load");
    }
    if (!version.equals(VERSION)) {
      throw new MalformedModelException(
          name + " is a checkpoint of version " + version + ", which needs a newer Tenon");
    }
    List<String> faults = faults(file);
    if (!faults.isEmpty()) {
      int more = faults.size() - MOST_LISTED;
      throw new MalformedModelException(
          name
              + " does not fit this trainer:\n  "
              + String.join("\n  ", faults.subList(0, Math.min(faults.size(), MOST_LISTED)))
              + (more > 0 ? "\n  and " + more + " more" : ""));
    }
    try {
      readMetadata(file.metadata());
    } catch (NumberFormatException e) {
      throw new MalformedModelException(name + " has damaged metadata: " + e.getMessage(), e);
    }
  }

  private List<String> faults(WeightFile file) {
    List<String> faults = new ArrayList<>();
    String optimizer = trainer.optimizer().getClass().getName();
    if (!optimizer.equals(file.metadata().get("optimizer"))) {
      return List.of("its optimiser is " + file.metadata().get("optimizer") + ", not " + optimizer);
    }
    Set<String> unused = new HashSet<>(file.entries().keySet());
    parameters.forEach(
        (name, parameter) -> {
          NDArray weight = Ops.value(trained(parameter));
          WeightFile.Entry entry = file.entries().get(WEIGHT + name);
          if (entry == null) {
            faults.add("it lacks " + name);
          } else if (!Arrays.equals(entry.shape(), weight.shape())
              || entry.dtype().orElse(null) != weight.dtype()) {
            faults.add(
                String.format(
                    "%s is %s %s there, but %s %s in the block",
                    name,
                    entry.dtype().map(Object::toString).orElse("of an unknown type"),
                    new Shape(entry.shape()),
                    weight.dtype(),
                    Shapes.of(weight)));
          }
          unused.remove(WEIGHT + name);
          states.keySet().forEach(field -> unused.remove(stateName(field, name)));
        });
    unused.stream().sorted().forEach(name -> faults.add("the trainer has no place for " + name));
    return faults;
  }

  private void readMetadata(Map<String, String> metadata) {
    random = generator(metadata, "random");
    if (metadata.containsKey(LOSS_SCALE)) {
      lossScale = Float.parseFloat(metadata.get(LOSS_SCALE));
      if (!(lossScale > 0) || Float.isInfinite(lossScale)) {
        throw new NumberFormatException(LOSS_SCALE + " is " + lossScale);
      }
      goodSteps = count(metadata, GOOD_STEPS);
    }
    place =
        new Progress.Place(
            count(metadata, "epochs"),
            count(metadata, "batches"),
            metadata.containsKey("epoch_random") ? generator(metadata, "epoch_random") : null);
    parameters.forEach(
        (name, parameter) -> {
          if (metadata.containsKey(UPDATES + name)) {
            counts.put(parameter.getId(), count(metadata, UPDATES + name));
          }
        });
  }

  private static int count(Map<String, String> metadata, String key) {
    int count = Integer.parseInt(metadata.getOrDefault(key, ""));
    if (count < 0) {
      throw new NumberFormatException(key + " is " + count);
    }
    return count;
  }

  /** Reads every array before it changes anything. Call it in a scope, after {@link #check}. */
  void read(WeightFile file) {
    List<Runnable> changes = new ArrayList<>();
    parameters.forEach(
        (name, parameter) -> {
          List<ai.djl.ndarray.NDArray> copies = new ArrayList<>(List.of(parameter.getArray()));
          for (Device device : trainer.getDevices()) {
            copies.add(store.getValue(parameter, device, true));
          }
          NDArray loaded = file.load(WEIGHT + name, Ops.value(trained(parameter)).device());
          for (ai.djl.ndarray.NDArray copy : copies) {
            NDArray target = Ops.value(copy);
            NDArray value = loaded.to(target.device());
            changes.add(() -> target.assign(value));
          }
          states.forEach(
              (field, byId) -> {
                String key = stateName(field, name);
                NDArray state =
                    file.entries().containsKey(key) ? file.load(key, loaded.device()) : null;
                changes.add(() -> replaceState(byId, parameter.getId(), state));
              });
        });
    changes.forEach(Runnable::run);
    TrainingState.setUpdateCounts(trainer.optimizer(), counts);
    trainer.progress().resumeAt(place);
    random.restore();
    if (lossScale > 0 && trainer.lossScale() != null) {
      trainer.lossScale().restore(lossScale, goodSteps);
    }
  }

  /** As DJL's optimisers do, this leaves the array to the garbage collector. */
  private static void replaceState(
      Map<String, Map<Device, ai.djl.ndarray.NDArray>> byId, String id, NDArray state) {
    Map<Device, ai.djl.ndarray.NDArray> old = byId.remove(id);
    if (old != null) {
      old.values().forEach(ai.djl.ndarray.NDArray::close);
    }
    if (state != null) {
      TenonNDArray array = TenonNDArray.own(TenonNDManager.system(), state);
      NDScope.unregister(array);
      byId.put(id, new ConcurrentHashMap<>(Map.of(array.getDevice(), array)));
    }
  }
}
