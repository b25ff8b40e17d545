package dev.tenon.djl;

import ai.djl.MalformedModelException;
import ai.djl.training.Trainer;
import ai.djl.training.listener.TrainingListenerAdapter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;

/**
 * Saves a {@link Checkpoint} every so often and after each epoch. If the checkpoint is there
 * already, {@code trainer.initialize} loads it, so a program that was killed is simply run again.
 *
 * <pre>{@code
 * config.addTrainingListeners(CheckpointListener.every(Duration.ofMinutes(5), file));
 * ...
 * trainer.initialize(inputShape);
 * EasyTrain.fit(trainer, 10 - Checkpoint.epochsDone(trainer), training, validation);
 * }</pre>
 */
public final class CheckpointListener extends TrainingListenerAdapter {
  private final Path path;
  private final long stepsBetween;
  private final Duration timeBetween;

  private boolean started;
  private long stepsSinceSave;
  private long savedAtNanos;

  private CheckpointListener(Path path, long stepsBetween, Duration timeBetween) {
    this.path = Objects.requireNonNull(path, "path");
    this.stepsBetween = stepsBetween;
    this.timeBetween = timeBetween;
  }

  /** Saves after the first step that ends at least {@code interval} after the last save. */
  public static CheckpointListener every(Duration interval, Path path) {
    if (interval.isNegative()) {
      throw Errors.badArgument("the interval is %s, but it cannot be negative", interval);
    }
    return new CheckpointListener(path, Long.MAX_VALUE, interval);
  }

  /** Saves once {@code steps} steps have been taken since the last save. */
  public static CheckpointListener everySteps(int steps, Path path) {
    if (steps < 1) {
      throw Errors.badArgument("the number of steps is %d, but must be at least 1", steps);
    }
    return new CheckpointListener(path, steps, Duration.ofSeconds(Long.MAX_VALUE));
  }

  @Override
  public void onTrainingBegin(Trainer trainer) {
    TenonTrainer.of(trainer);
    started = false;
  }

  @Override
  public void onEpoch(Trainer trainer) {
    requireStarted();
    save(trainer);
  }

  void onInitialized(Trainer trainer) {
    if (!started && Checkpoint.exists(trainer, path)) {
      try {
        Checkpoint.load(trainer, path);
      } catch (IOException e) {
        throw new UncheckedIOException("cannot resume: " + e.getMessage(), e);
      } catch (MalformedModelException e) {
        throw new IllegalStateException(
            "cannot resume; move the checkpoint away to start afresh. " + e.getMessage(), e);
      }
    }
    started = true;
    savedAtNanos = System.nanoTime();
  }

  void onStep(Trainer trainer) {
    requireStarted();
    if (++stepsSinceSave >= stepsBetween || (stepsBetween == Long.MAX_VALUE && isTime(trainer))) {
      save(trainer);
    }
  }

  /** The ranks' clocks differ, but they must save together. */
  private boolean isTime(Trainer trainer) {
    Duration passed = Duration.ofNanos(System.nanoTime() - savedAtNanos);
    return TenonTrainer.of(trainer).onAnyRank(passed.compareTo(timeBetween) >= 0);
  }

  /** A run that has not resumed would write over the checkpoint of the one that it should go on. */
  private void requireStarted() {
    if (!started) {
      throw new IllegalStateException(
          "a CheckpointListener resumes in trainer.initialize, so call that before training");
    }
  }

  private void save(Trainer trainer) {
    try {
      Checkpoint.save(trainer, path);
    } catch (IOException e) {
      throw new UncheckedIOException("cannot save a checkpoint: " + e.getMessage(), e);
    }
    stepsSinceSave = 0;
    savedAtNanos = System.nanoTime();
  }
}
