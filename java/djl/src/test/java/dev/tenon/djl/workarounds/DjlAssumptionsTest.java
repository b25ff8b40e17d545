package dev.tenon.djl.workarounds;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.modality.nlp.DefaultVocabulary;
import ai.djl.modality.nlp.embedding.TrainableWordEmbedding;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import ai.djl.nn.AbstractBlock;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.BlockList;
import ai.djl.nn.ParallelBlock;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.ParameterStore;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** A failure here means that DJL has changed under a work-around, which must follow it or go. */
class DjlAssumptionsTest {
  private static final float[] VALUES = {1.5f, -2};
  private static final int HUGE = 1 << 25;

  private final NDManager manager = NDManager.newBaseManager();

  @AfterEach
  void closeManager() {
    manager.close();
  }

  /** Turns an encoding that ends with the two floats of VALUES into a big-endian one. */
  private static byte[] bigEndian(byte[] encoded) {
    // Before the elements come the order's mark and the count of bytes.
    ByteBuffer tail = ByteBuffer.wrap(encoded).position(encoded.length - 13);
    tail.put((byte) '>').putInt(8).asFloatBuffer().put(VALUES);
    return encoded;
  }

  private static byte[] bigEndianNpy() {
    byte[] header =
        "{'descr': '>f4', 'fortran_order': False, 'shape': (2,), }\n"
            .getBytes(StandardCharsets.US_ASCII);
    ByteBuffer file = ByteBuffer.allocate(10 + header.length + 8);
    file.put(new byte[] {(byte) 0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (byte) header.length, 0});
    file.put(header).asFloatBuffer().put(VALUES);
    return file.array();
  }

  @Test
  void everyReaderOfDjlIsRecognisedAsOne() throws Exception {
    Class.forName(Callers.FILE_READER);
    NDArray zeros = manager.zeros(new Shape(2));
    byte[] array = bigEndian(zeros.encode());
    byte[] list = bigEndian(new NDList(zeros).encode());
    Map.of(
            "an array's bytes", manager.decode(array),
            "an array's stream", manager.decode(new ByteArrayInputStream(array)),
            "a list's bytes", NDList.decode(manager, list).head(),
            "a list's stream", NDList.decode(manager, new ByteArrayInputStream(list)).head(),
            "NumPy's bytes", NDList.decode(manager, bigEndianNpy()).head())
        .forEach(
            (source, read) ->
                assertArrayEquals(
                    VALUES, read.toFloatArray(), "Callers.isFileReader misses " + source));
  }

  @Test
  void aProgramIsNotTakenForAReader() {
    ByteBuffer raw = ByteBuffer.allocate(8).order(ByteOrder.nativeOrder());
    raw.asFloatBuffer().put(VALUES);
    raw.order(ByteOrder.BIG_ENDIAN);
    assertArrayEquals(VALUES, manager.create(raw, new Shape(2), DataType.FLOAT32).toFloatArray());
  }

  private static Optimizer adagrad() {
    return Optimizer.adagrad().optLearningRateTracker(Tracker.fixed(0.5f)).build();
  }

  @Test
  void adagradRunsWithoutATrainerButProgramsGetNoSparseArray() {
    NDArray weight = manager.create(VALUES);
    // The first step is the rate times the gradient's sign.
    adagrad().update("weight", weight, manager.create(new float[] {3, -4}));
    assertArrayEquals(new float[] {1, -1.5f}, weight.toFloatArray(), 1e-6f);
    assertThrows(
        UnsupportedOperationException.class, () -> weight.toSparse(SparseFormat.ROW_SPARSE));
  }

  @Test
  void adagradStillAsksForASparseGradient() {
    Object gradient =
        Proxy.newProxyInstance(
            NDArray.class.getClassLoader(),
            new Class<?>[] {NDArray.class},
            (proxy, method, arguments) -> {
              throw new IllegalStateException(method.getName());
            });
    Executable step = () -> adagrad().update("weight", manager.create(VALUES), (NDArray) gradient);
    assertEquals(
        "toSparse",
        assertThrows(IllegalStateException.class, step).getMessage(),
        "Callers.isAdagrad may no longer be needed");
  }

  private static DataInputStream guarded(ByteBuffer bytes) {
    return CountGuard.around(new ByteArrayInputStream(bytes.array()));
  }

  private static void assertStopped(String reader, Executable read) {
    String advice = "CountGuard no longer stops a count in " + reader;
    String message = assertThrows(IllegalArgumentException.class, read, advice).getMessage();
    assertTrue(message.startsWith("a count is " + HUGE), advice + ": " + message);
  }

  @Test
  void eachReaderThatAllocatesByACountIsGuarded() {
    assertStopped("a shape", () -> Shape.decode(guarded(ByteBuffer.allocate(4).putInt(HUGE))));
    assertStopped(
        "a shape's layout",
        () -> Shape.decode(guarded(ByteBuffer.allocate(8).putInt(0).putInt(HUGE))));

    Block sequence = new SequentialBlock();
    ByteBuffer inputs = ByteBuffer.allocate(5).put((byte) 3).putInt(HUGE);
    assertStopped("a block's inputs", () -> sequence.loadParameters(manager, guarded(inputs)));

    // Version 4 has no input shapes here, a flag, an empty dtype and one key, whose size is huge.
    ByteBuffer keys = ByteBuffer.allocate(16).put((byte) 4).putInt(0).put((byte) 0);
    keys.putShort((short) 0).putInt(1).putInt(HUGE);
    Block embedding = new TrainableWordEmbedding(new DefaultVocabulary(List.of("word")), 2);
    assertStopped("an embedding's keys", () -> embedding.loadParameters(manager, guarded(keys)));
  }

  @Test
  void aBlockOfTheProgramMayReadAnyInt() throws IOException {
    assertEquals(HUGE, guarded(ByteBuffer.allocate(4).putInt(HUGE)).readInt());
  }

  @Test
  void djlStillAllocatesByACountThatItHasNotChecked() {
    byte[] rank = ByteBuffer.allocate(4).putInt(-1).array();
    assertThrows(
        NegativeArraySizeException.class,
        () -> Shape.decode(new DataInputStream(new ByteArrayInputStream(rank))),
        "CountGuard may no longer be needed");
  }

  private Block linear(int units) {
    Block block = Linear.builder().setUnits(units).build();
    block.initialize(manager, DataType.FLOAT32, new Shape(1, 2));
    return block;
  }

  @Test
  void restoringTheFieldsUndoesALoad() throws Exception {
    ByteArrayOutputStream file = new ByteArrayOutputStream();
    linear(5).saveParameters(new DataOutputStream(file));
    Block block = linear(3);
    Parameter weight = block.getParameters().get("weight");
    NDArray array = weight.getArray();
    Shape[] inputs = {new Shape(1, 2)};
    List<SavedField> fields = new ArrayList<>(SavedField.allOf(block));
    fields.addAll(SavedField.allOf(weight));

    block.loadParameters(
        manager, new DataInputStream(new ByteArrayInputStream(file.toByteArray())));
    assertEquals(new Shape(1, 5), block.getOutputShapes(inputs)[0], "SavedField may not be needed");
    fields.forEach(SavedField::restore);
    String advice = "a load changes something that SavedField does not put back";
    assertEquals(new Shape(1, 3), block.getOutputShapes(inputs)[0], advice);
    assertEquals(new Shape(3, 2), weight.getShape(), advice);
    assertSame(array, weight.getArray(), advice);
  }

  /** Notes each child's name and first output. */
  private static final class Notes implements TappedChildren.Tap {
    final List<String> seen = new ArrayList<>();

    @Override
    public boolean isOpen() {
      return true;
    }

    @Override
    public void childStarts() {
      seen.add("start");
    }

    @Override
    public void accept(String child, NDList outputs, ParameterStore store) {
      seen.add(child.substring(0, 2) + "=" + outputs.head().getFloat());
    }
  }

  private List<String> tappedPasses(AbstractBlock block) {
    Notes notes = new Notes();
    Runnable detach = TappedChildren.attach(block, notes);
    ParameterStore store = new ParameterStore(manager, false);
    NDList input = new NDList(manager.create(-3f));
    block.forward(store, input, true);
    block.forward(store, input, false);
    detach.run();
    block.forward(store, input, true);
    return notes.seen;
  }

  @Test
  void containersRunTheChildrenThatTheTappedListGives() {
    String advice = "TappedChildren no longer sees exactly the training passes";
    SequentialBlock sequence = new SequentialBlock().addSingleton(NDArray::neg);
    sequence.addSingleton(NDArray::square);
    assertEquals(List.of("start", "01=3.0", "start", "02=9.0"), tappedPasses(sequence), advice);
    ParallelBlock branches = new ParallelBlock(outputs -> outputs.get(0));
    branches.add(Activation.reluBlock());
    assertEquals(List.of("start", "01=0.0"), tappedPasses(branches), advice);
  }

  private static final class OpenBlock extends SequentialBlock {
    BlockList list() {
      return children;
    }
  }

  @Test
  void aProgramSeesItsOwnBlocksAndTheLastTapPutsTheListBack() {
    OpenBlock block = new OpenBlock();
    BlockList original = block.list();
    Runnable first = TappedChildren.attach(block, new Notes());
    Runnable second = TappedChildren.attach(block, new Notes());
    Block child = Linear.builder().setUnits(1).build();
    block.add(child);
    assertSame(child, block.getChildren().valueAt(0), "getChildren shows TappedChildren's proxies");
    first.run();
    assertTrue(block.list() instanceof TappedChildren);
    second.run();
    assertSame(original, block.list());
    assertSame(child, original.valueAt(0), "BlockList no longer shares the lists it is made from");
  }

  @Test
  void noOtherPackageWalksTheStackOrOpensAField() throws IOException {
    Pattern intrusion = Pattern.compile("StackWalker|[sS]etAccessible|getDeclared|privateLookupIn");
    List<Path> sources;
    try (Stream<Path> files = Files.list(Path.of("src/main/java/dev/tenon/djl"))) {
      sources = files.filter(Files::isRegularFile).collect(Collectors.toList());
    }
    assertFalse(sources.isEmpty());
    for (Path source : sources) {
      assertFalse(intrusion.matcher(Files.readString(source)).find(), source.toString());
    }
  }
}
