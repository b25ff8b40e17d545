package dev.tenon;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;

/**
 * Summarises named arrays in every so many steps of training, and costs nothing in the others.
 *
 * <pre>{@code
 * try (Monitor monitor = Monitor.withOps(100, "relu*|weight*").watch("weight", weight)) {
 *   for (int step = 0; step < 1000; step++) {
 *     trainOneBatch();
 *     System.out.print(monitor.step());
 *   }
 * }
 * }</pre>
 */
public final class Monitor implements AutoCloseable {
  private final Handle handle;

  /**
   * Makes a monitor that reads in steps 0, {@code interval}, 2 * {@code interval} and so on.
   *
   * @param pattern what a whole name must match to be read: {@code *} is any text, {@code ?} is any
   *     byte, and {@code |} separates alternatives
   */
  public Monitor(long interval, String pattern) {
    this(interval, pattern, 0);
  }

  private Monitor(long interval, String pattern, int flags) {
    Frame frame = Frame.open(Frame.sizeOf(pattern));
    CApi.check(CApi.LIB.tn_monitor_create(interval, frame.put(pattern), flags, frame.address));
    handle = new Handle(this, frame.bytes.getLong(0), CApi.LIB::tn_monitor_free);
  }

  /**
   * Makes a monitor that also reads the result of every op, on all threads. A step's second relu is
   * named "relu#2", and the gradient of its result "relu#2.grad".
   */
  public static Monitor withOps(long interval, String pattern) {
    return new Monitor(interval, pattern, CApi.MONITOR_OPS);
  }

  /**
   * Has an array read at the end of each step that is due, until it is closed. Its gradient, if it
   * has one, is read as {@code name + ".grad"}.
   */
  public Monitor watch(String name, NDArray array) {
    check(CApi.LIB.tn_monitor_watch(handle(), text(name), array.handle()), array);
    return this;
  }

  /** Reads an array once, now, if this step is due and the name matches. */
  public void observe(String name, NDArray array) {
    check(CApi.LIB.tn_monitor_observe(handle(), text(name), array.handle()), array);
  }

  /** Ends a step and begins the next. The report is empty unless the step that ended was due. */
  public synchronized Report step() {
    Frame frame = Frame.open();
    check(CApi.LIB.tn_monitor_step(handle(), frame.address), null);
    int count = frame.bytes.getInt(0);
    if (count == 0) {
      return Report.EMPTY;
    }
    List<Reading> readings = new ArrayList<>(count);
    for (int index = 0; index < count; index++) {
      check(CApi.LIB.tn_monitor_reading(handle(), index, frame.address), null);
      readings.add(new Reading(frame));
    }
    return new Report(
        readings,
        Frame.text(
            (text, capacity, length) ->
                check(CApi.LIB.tn_monitor_report(handle(), text, capacity, length), null)));
  }

  /** Stops the monitor. Closing it again does nothing. */
  @Override
  public synchronized void close() {
    handle.close();
  }

  private static long text(String name) {
    return Frame.open(Frame.sizeOf(name)).put(name);
  }

  private long handle() {
    if (handle.isClosed()) {
      throw new InvalidHandleException("the monitor is closed");
    }
    return handle.value;
  }

  /** Checks a call, and keeps the Cleaner away from what it used until it is over. */
  private void check(int status, NDArray used) {
    Reference.reachabilityFence(this);
    Reference.reachabilityFence(used);
    CApi.check(status);
  }

  /** One array at one moment. */
  public static final class Reading {
    private final String name;
    private final long step;
    private final Summary summary;

    private Reading(Frame frame) {
      name = frame.stringAt(0);
      step = frame.bytes.getLong(CApi.READING_STEP);
      summary = new Summary(frame.bytes, CApi.READING_SUMMARY);
    }

    /** The name that the pattern matched. */
    public String name() {
      return name;
    }

    /** The step, from 0. */
    public long step() {
      return step;
    }

    /** What the array held. */
    public Summary summary() {
      return summary;
    }

    @Override
    public String toString() {
      return name + " in step " + step + ": " + summary;
    }
  }

  /** The readings of one step. As text it is a table, or empty if there are none. */
  public static final class Report {
    private static final Report EMPTY = new Report(List.of(), "");

    private final List<Reading> readings;
    private final String table;

    private Report(List<Reading> readings, String table) {
      this.readings = List.copyOf(readings);
      this.table = table;
    }

    /** In the order in which they were taken. */
    public List<Reading> readings() {
      return readings;
    }

    @Override
    public String toString() {
      return table;
    }
  }
}
