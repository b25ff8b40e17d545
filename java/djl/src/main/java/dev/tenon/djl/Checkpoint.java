package dev.tenon.djl;

import ai.djl.MalformedModelException;
import ai.djl.training.Trainer;
import dev.tenon.FileException;
import dev.tenon.Job;
import dev.tenon.Scope;
import dev.tenon.TenonException;
import dev.tenon.UnsupportedException;
import dev.tenon.WeightFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Saves all that a trainer needs to go on as if it had never stopped: the weights, the optimiser's
 * state and step counts, the random generators, and the place in the data.
 *
 * <pre>{@code
 * trainer.initialize(inputShape);
 * if (Checkpoint.exists(trainer, file)) {
 *   Checkpoint.load(trainer, file);
 * }
 * while (Checkpoint.epochsDone(trainer) < 10) {
 *   EasyTrain.fit(trainer, 1, training, validation);
 *   Checkpoint.save(trainer, file);
 * }
 * }</pre>
 *
 * <p>A checkpoint is one safetensors file. If the path is a folder, the file is {@code
 * checkpoint.safetensors} in it. {@link CheckpointListener} saves and resumes by itself.
 *
 * <p>In a {@linkplain Distributed job of several ranks}, all of them call these methods, and only
 * rank 0 touches the file. It can be loaded on any number of ranks.
 */
public final class Checkpoint {
  private Checkpoint() {}

  /** Saves a trainer between two steps. An earlier file is replaced only by a whole one. */
  public static void save(Trainer trainer, Path path) throws IOException {
    TenonTrainer ours = initialized(trainer, "save");
    CheckpointFile contents = new CheckpointFile(ours);
    if (ours.replica() == null) {
      write(contents, path);
      return;
    }
    Job job = ours.replica().job;
    Errors.run(() -> job.barrier("Checkpoint.save, which every rank must call"));
    contents.gatherGenerators(job);
    JobFiles.onFirstRank(job, () -> write(contents, path));
  }

  private static void write(CheckpointFile contents, Path path) throws IOException {
    Path file = fileAt(path);
    if (!Files.isDirectory(file.getParent())) {
      Files.createDirectories(file.getParent());
    }
    try {
      contents.write(file);
    } catch (FileException e) {
      throw new IOException(e.getMessage(), e);
    } catch (TenonException e) {
      throw Errors.translate(e);
    }
  }

  /**
   * Puts an initialised trainer in the saved state. If that was in the middle of an epoch, the
   * trainer's next pass over a dataset gives the rest of that epoch.
   *
   * @throws MalformedModelException if the file is no checkpoint, is damaged, or was saved for
   *     another block or kind of optimiser. Nothing has changed then.
   */
  public static void load(Trainer trainer, Path path) throws IOException, MalformedModelException {
    TenonTrainer ours = initialized(trainer, "load");
    CheckpointFile contents = new CheckpointFile(ours);
    try (LocalFile local = open(ours.replica(), fileAt(path))) {
      try (WeightFile file = WeightFile.open(local.path)) {
        contents.check(file, local.name);
        Scope.run(() -> contents.read(file));
      } catch (FileException | UnsupportedException e) {
        throw new MalformedModelException(local.withName(e.getMessage()), e);
      } catch (TenonException e) {
        throw Errors.translate(e);
      }
    }
  }

  /**
   * How many epochs the trainer has finished, those before its checkpoint included. An epoch is a
   * whole pass of {@link Trainer#iterateDataset} during which a step was taken.
   */
  public static int epochsDone(Trainer trainer) {
    return TenonTrainer.of(trainer).progress().place().epochs;
  }

  /** Whether there is a checkpoint to load. In a job, all ranks ask, and rank 0 looks. */
  public static boolean exists(Trainer trainer, Path path) {
    TenonTrainer ours = TenonTrainer.of(trainer);
    boolean looks = ours.replica() == null || ours.replica().job.rank() == 0;
    return ours.onAnyRank(looks && Files.exists(fileAt(path)));
  }

  private static LocalFile open(Replica replica, Path file) throws IOException {
    if (replica == null) {
      return LocalFile.of(file);
    }
    Errors.run(() -> replica.job.barrier("Checkpoint.load, which every rank must call"));
    return JobFiles.fetch(replica.job, file);
  }

  private static Path fileAt(Path path) {
    return (Files.isDirectory(path) ? path.resolve("checkpoint.safetensors") : path)
        .toAbsolutePath();
  }

  private static TenonTrainer initialized(Trainer trainer, String method) {
    TenonTrainer ours = TenonTrainer.of(trainer);
    if (!trainer.getModel().getBlock().getParameters().values().stream()
        .allMatch(parameter -> parameter.isInitialized())) {
      throw new IllegalStateException("Checkpoint." + method + ": call trainer.initialize first");
    }
    return ours;
  }
}
