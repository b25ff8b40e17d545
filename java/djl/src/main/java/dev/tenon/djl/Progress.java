package dev.tenon.djl;

import ai.djl.training.dataset.Batch;
import ai.djl.translate.TranslateException;
import java.io.IOException;
import java.util.Iterator;

/**
 * A trainer's place in its data. An epoch is a pass over a dataset during which a step is taken,
 * which tells it from a pass that only validates.
 */
final class Progress {
  /** Opens a dataset, which is when DJL shuffles it. */
  interface Source {
    Iterable<Batch> open() throws IOException, TranslateException;
  }

  /** What a checkpoint records. */
  static final class Place {
    final int epochs;

    /** The batches of the unfinished epoch that have been trained on. */
    final long batches;

    /** The generators as that epoch began, or null if there is none. */
    final RandomState epochStart;

    Place(int epochs, long batches, RandomState epochStart) {
      this.epochs = epochs;
      this.batches = batches;
      this.epochStart = epochStart;
    }
  }

  private Place place = new Place(0, 0, null);
  private boolean resumesNextPass;

  /** The unfinished pass that last gave a batch, and the one that is the present epoch. */
  private Pass latest;

  private Pass epoch;

  synchronized Place place() {
    return place;
  }

  /** Makes the next pass go on from a place that a checkpoint recorded. */
  synchronized void resumeAt(Place recorded) {
    place = recorded;
    resumesNextPass = recorded.epochStart != null;
    latest = null;
    epoch = null;
  }

  synchronized void noteStep() {
    if (latest != null) {
      epoch = latest;
      place = new Place(place.epochs, epoch.given, epoch.start);
    }
  }

  Iterable<Batch> follow(Source source) throws IOException, TranslateException {
    Place resumed = takeResumption();
    if (resumed == null) {
      RandomState start = RandomState.now();
      Iterable<Batch> batches = source.open();
      return () -> new Pass(batches.iterator(), start);
    }
    // The epoch is shuffled as it was, and the batches that were trained on are read and dropped.
    RandomState present = RandomState.now();
    resumed.epochStart.restore();
    try {
      Pass pass = new Pass(source.open().iterator(), resumed.epochStart);
      pass.skip(resumed.batches);
      return () -> pass;
    } finally {
      present.restore();
    }
  }

  private synchronized Place takeResumption() {
    Place resumed = resumesNextPass ? place : null;
    resumesNextPass = false;
    return resumed;
  }

  private final class Pass implements Iterator<Batch> {
    private final Iterator<Batch> batches;
    private final RandomState start;
    private long given;

    Pass(Iterator<Batch> batches, RandomState start) {
      this.batches = batches;
      this.start = start;
    }

    void skip(long count) {
      while (given < count) {
        if (!batches.hasNext()) {
          throw new IllegalStateException(
              String.format(
                  "the checkpoint was saved %d batches into an epoch, but this dataset has only %d."
                      + " After loading, iterate over the same training data first",
                  count, given));
        }
        next().close();
      }
      noteStep();
    }

    @Override
    public boolean hasNext() {
      boolean more = batches.hasNext();
      if (!more) {
        finish();
      }
      return more;
    }

    @Override
    public Batch next() {
      Batch batch = batches.next();
      synchronized (Progress.this) {
        given++;
        latest = this;
      }
      return batch;
    }

    private void finish() {
      synchronized (Progress.this) {
        if (epoch == this) {
          epoch = null;
          place = new Place(place.epochs + 1, 0, null);
        }
        if (latest == this) {
          latest = null;
        }
      }
    }
  }
}
