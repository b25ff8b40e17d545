package dev.tenon;

import java.lang.ref.Reference;
import java.util.List;

/**
 * The processes that one MPI launcher started, which are called ranks.
 *
 * <p>Every rank must make the same calls in the same order, on arrays of the same shapes and
 * dtypes. If the ranks disagree, or one does not answer within {@code TENON_JOB_TIMEOUT}, the call
 * throws {@link InvalidStateException}, and all ranks are ended within five seconds.
 */
public final class Job {
  /** How {@link #allReduce} combines the ranks' elements. */
  public enum Reduction {
    SUM,
    MEAN,
    MIN,
    MAX
  }

  private final String library;
  private final int rank;
  private final int size;
  private final int localRank;
  private final int localSize;

  private Job(Frame info) {
    library = info.stringAt(0);
    rank = info.bytes.getInt(CApi.JOB_RANK);
    size = info.bytes.getInt(CApi.JOB_SIZE);
    localRank = info.bytes.getInt(CApi.JOB_LOCAL_RANK);
    localSize = info.bytes.getInt(CApi.JOB_LOCAL_SIZE);
  }

  /**
   * Gives this process's job. The first call loads MPI and waits for the other ranks. Without a
   * launcher, the process is rank 0 of 1 and needs no MPI. It leaves the job as it exits.
   */
  public static Job join() {
    Frame frame = Frame.open();
    CApi.check(CApi.LIB.tn_job_join(frame.address));
    return new Job(frame);
  }

  /** This process's number, from 0. */
  public int rank() {
    return rank;
  }

  /** The number of ranks. */
  public int size() {
    return size;
  }

  /** This process's number among the ranks on its machine. */
  public int localRank() {
    return localRank;
  }

  /** The number of ranks on this machine. */
  public int localSize() {
    return localSize;
  }

  /** The MPI library's version and file, or "" if none is needed. */
  public String library() {
    return library;
  }

  /** Replaces each array with its combination over the ranks. All ranks get the same bits. */
  public void allReduce(List<NDArray> arrays, Reduction reduction) {
    List<NDArray> held = List.copyOf(arrays);
    int status = CApi.LIB.tn_job_all_reduce(addressOf(held), held.size(), reduction.ordinal());
    Reference.reachabilityFence(held);
    CApi.check(status);
  }

  /** Replaces each array with that of the rank {@code root}. */
  public void broadcast(List<NDArray> arrays, int root) {
    List<NDArray> held = List.copyOf(arrays);
    int status = CApi.LIB.tn_job_broadcast(addressOf(held), held.size(), root);
    Reference.reachabilityFence(held);
    CApi.check(status);
  }

  /** Stacks the arrays of all ranks, in their order, along a new first axis. */
  public NDArray allGather(NDArray array) {
    Frame frame = Frame.open();
    int status = CApi.LIB.tn_job_all_gather(array.handle(), frame.address);
    Reference.reachabilityFence(array);
    CApi.check(status);
    return NDArray.adoptAll(frame.longsAt(0, 1)).get(0);
  }

  /** Waits for all ranks. */
  public void barrier() {
    barrier("");
  }

  /** Waits for all ranks, and fails with the first line that differs unless their labels match. */
  public void barrier(String label) {
    CApi.check(CApi.LIB.tn_job_barrier(Frame.open(Frame.sizeOf(label)).put(label)));
  }

  private static long addressOf(List<NDArray> arrays) {
    long[] handles = NDArray.handles(arrays);
    return Frame.open((long) Long.BYTES * handles.length).put(handles);
  }

  @Override
  public String toString() {
    return "rank " + rank + " of " + size;
  }
}
