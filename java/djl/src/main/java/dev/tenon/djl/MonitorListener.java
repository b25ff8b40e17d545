package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.nn.AbstractBlock;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.training.ParameterStore;
import ai.djl.training.Trainer;
import ai.djl.training.listener.TrainingListenerAdapter;
import ai.djl.util.Pair;
import dev.tenon.Monitor;
import dev.tenon.djl.workarounds.TappedChildren;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * Reports the RMS, range and NaN count of each layer's output, each parameter and each gradient, in
 * every so many batches. It serves one trainer at a time.
 *
 * <pre>{@code
 * config.addTrainingListeners(new MonitorListener(100, "*.output|*weight.grad"));
 * }</pre>
 *
 * <p>Names are DJL's: "01Conv2d.output", "01Conv2d_weight" and "01Conv2d_weight.grad". The model's
 * own output is "output". A custom block that calls a child through a field hides that child's
 * output; {@link #withOps()} shows it.
 */
public final class MonitorListener extends TrainingListenerAdapter {
  private final long interval;
  private final String pattern;
  private final List<Runnable> detachments = new ArrayList<>();
  private Consumer<Monitor.Report> sink = report -> System.out.print(report);
  private boolean readsOps;

  private volatile Monitor monitor;
  private volatile long batches;

  /** Whether this step has read ops of initialisation or validation, which shift the numbers. */
  private volatile boolean hasStrayOps;

  /** Holds the copies that are trained, where the trainer's device is not the model's. */
  private volatile ParameterStore store;

  /** Reports on everything, in the first batch and every {@code interval} batches after it. */
  public MonitorListener(long interval) {
    this(interval, "*");
  }

  /** Reports on the names that match a pattern: see {@link Monitor#Monitor(long, String)}. */
  public MonitorListener(long interval, String pattern) {
    if (interval < 1) {
      throw Errors.badArgument("interval is %d, but must be at least 1", interval);
    }
    this.interval = interval;
    this.pattern = pattern;
  }

  /** Also reads each op's result and its gradient: see {@link Monitor#withOps}. */
  public MonitorListener withOps() {
    readsOps = true;
    return this;
  }

  /** Hands each report to {@code sink}, instead of printing it. */
  public MonitorListener reportTo(Consumer<Monitor.Report> sink) {
    this.sink = sink;
    return this;
  }

  @Override
  public void onTrainingBegin(Trainer trainer) {
    onTrainingEnd(trainer);
    batches = 0;
    monitor = Errors.get(this::newMonitor);
    hasStrayOps = readsOps;
    tap(trainer.getModel().getBlock(), "");
  }

  /** DJL calls this after the backward pass, and before the optimiser's step. */
  @Override
  public void onTrainingBatch(Trainer trainer, BatchData batch) {
    if (monitor == null) {
      onTrainingBegin(trainer);
    }
    if (isDue()) {
      batch.getPredictions().values().forEach(outputs -> observe("output", outputs));
      for (Pair<String, Parameter> entry : trainer.getModel().getBlock().getParameters()) {
        observe(entry.getKey(), entry.getValue(), trainer);
      }
    }
    Monitor.Report report = Errors.get(monitor::step);
    batches++;
    hasStrayOps = false;
    if (!report.readings().isEmpty()) {
      sink.accept(report);
    }
  }

  @Override
  public void onValidationBatch(Trainer trainer, BatchData batch) {
    hasStrayOps = readsOps && isDue();
  }

  @Override
  public void onTrainingEnd(Trainer trainer) {
    detachments.forEach(Runnable::run);
    detachments.clear();
    store = null;
    if (monitor != null) {
      monitor.close();
      monitor = null;
    }
  }

  private Monitor newMonitor() {
    return readsOps ? Monitor.withOps(interval, pattern) : new Monitor(interval, pattern);
  }

  private synchronized void dropStrayOps() {
    if (hasStrayOps) {
      hasStrayOps = false;
      monitor.close();
      monitor = newMonitor();
      for (long step = 0; step < batches; step++) {
        monitor.step();
      }
    }
  }

  private boolean isDue() {
    return batches % interval == 0;
  }

  private void tap(Block block, String prefix) {
    if (block instanceof AbstractBlock && !block.getChildren().isEmpty()) {
      detachments.add(TappedChildren.attach((AbstractBlock) block, new LayerTap(prefix)));
    }
    for (Pair<String, Block> child : block.getChildren()) {
      tap(child.getValue(), prefix + child.getKey() + "_");
    }
  }

  private void observe(String name, NDList arrays) {
    for (int i = 0; i < arrays.size(); i++) {
      String numbered = arrays.size() == 1 ? name : name + "." + i;
      dev.tenon.NDArray value = Ops.value(arrays.get(i));
      if (value != null) {
        Errors.run(() -> monitor.observe(numbered, value));
      }
    }
  }

  private void observe(String name, Parameter parameter, Trainer trainer) {
    if (!parameter.isInitialized()) {
      return;
    }
    NDArray array =
        store == null
            ? parameter.getArray()
            : store.getValue(parameter, trainer.getDevices()[0], true);
    dev.tenon.NDArray value = Ops.value(array);
    Errors.run(
        () -> {
          monitor.observe(name, value);
          if (value.requiresGrad()) {
            try (dev.tenon.NDArray gradient = value.grad(Gradients.round())) {
              monitor.observe(name + ".grad", gradient);
            }
          }
        });
  }

  private final class LayerTap implements TappedChildren.Tap {
    private final String prefix;

    LayerTap(String prefix) {
      this.prefix = prefix;
    }

    @Override
    public boolean isOpen() {
      return isDue();
    }

    @Override
    public void childStarts() {
      Errors.run(MonitorListener.this::dropStrayOps);
    }

    @Override
    public void accept(String child, NDList outputs, ParameterStore used) {
      store = used;
      observe(prefix + child + ".output", outputs);
    }
  }
}
