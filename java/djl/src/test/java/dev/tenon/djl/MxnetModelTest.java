package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;

import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.SymbolBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.ParameterStore;
import dev.tenon.WeightFile;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** An MXNet symbol: a dense layer, batch norm, and a loss that passes its input through. */
class MxnetModelTest extends GraphFixture {
  private static final String SYMBOL =
      String.join(
              "",
              "{'nodes': [",
              variable("data"),
              variable("fc_weight"),
              "{'op': 'FullyConnected', 'name': 'fc', 'inputs': [[0, 0, 0], [1, 0, 0]],",
              " 'attrs': {'num_hidden': '1', 'no_bias': 'True'}},",
              variable("bn_gamma"),
              variable("bn_beta"),
              variable("bn_moving_mean"),
              variable("bn_moving_var"),
              "{'op': 'BatchNorm', 'name': 'bn', 'attrs': {'fix_gamma': 'False', 'eps': '1e-9'},",
              " 'inputs': [[2, 0, 0], [3, 0, 0], [4, 0, 0], [5, 0, 1], [6, 0, 1]]},",
              variable("loss_label"),
              "{'op': 'LinearRegressionOutput', 'name': 'loss', 'inputs': [[7, 0, 0], [8, 0, 0]]}",
              "], 'arg_nodes': [0, 1, 3, 4, 5, 6, 8], 'heads': [[9, 0, 0]],",
              "'attrs': {'mxnet_version': ['int', 10901]}}")
          .replace('\'', '"');

  private static String variable(String name) {
    return "{'op': 'null', 'name': '" + name + "', 'inputs': []},";
  }

  /** The dense layer gives 7 and 10, which batch norm takes to 6 + beta and 9 + beta. */
  private Map<String, NDArray> parameters(float beta) {
    Map<String, NDArray> arrays = new LinkedHashMap<>();
    arrays.put("fc_weight", vector(3, 4).reshape(1, 2));
    arrays.put("bn_gamma", vector(2));
    arrays.put("bn_beta", vector(beta));
    arrays.put("bn_moving_mean", vector(1));
    arrays.put("bn_moving_var", vector(4));
    return arrays;
  }

  private Path write(String weightsName, float beta) throws IOException {
    Map<String, dev.tenon.NDArray> arrays = new LinkedHashMap<>();
    parameters(beta).forEach((name, array) -> arrays.put(name, Ops.value(array)));
    WeightFile.save(folder.resolve(weightsName), arrays);
    return Files.writeString(folder.resolve("net-symbol.json"), SYMBOL);
  }

  private Model loadUsual() throws Exception {
    return load(write("net-0000.params", 0));
  }

  /** What {@code Model.save} writes on DJL's MXNet engine; version 2 has no symbol. */
  private byte[] checkpoint(int version, float beta) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeBytes("DJL@");
    out.writeInt(1);
    out.writeUTF("net");
    out.writeUTF("FLOAT32");
    out.writeInt(1);
    out.writeUTF("data");
    out.write(new Shape(2, 2).getEncoded());
    out.writeInt(1);
    out.writeUTF("Epoch");
    out.writeUTF("3");
    out.writeByte(version);
    if (version == 3) {
      out.writeInt(SYMBOL.length());
      out.write(SYMBOL.getBytes(StandardCharsets.UTF_8));
    }
    out.writeInt(2);
    out.writeUTF("data");
    out.writeUTF("loss_label");
    out.writeChar('N');
    for (Map.Entry<String, NDArray> parameter : parameters(beta).entrySet()) {
      out.writeChar('P');
      out.writeByte(1);
      out.writeUTF(parameter.getKey());
      out.write(parameter.getValue().encode());
    }
    out.writeChar('N');
    return bytes.toByteArray();
  }

  @Test
  void theLatestEpochLoadsUnlessAnotherIsNamed() throws Exception {
    write("net-0001.params", 100);
    Path symbol = write("net-0002.params", 200);
    assertHolds(predict(load(folder)), 206, 209);
    assertHolds(predict(load(symbol)), 206, 209);
    assertHolds(predict(load(folder, "net", Map.of("epoch", "1"))), 106, 109);
    assertHolds(predict(load(folder.resolve("net-0001.params"))), 106, 109);
    assertFails(
        FileNotFoundException.class, () -> load(folder, null, Map.of("epoch", 7)), "net-0007");
  }

  @Test
  void aSymbolWithoutWeightsSaysWhatIsMissing() throws Exception {
    Files.writeString(folder.resolve("net-symbol.json"), SYMBOL);
    assertFails(FileNotFoundException.class, () -> load(folder), "net-NNNN.params");
    assertEquals(6, load(folder, null, Map.of("hasParameter", "false")).describeInput().size());
  }

  @Test
  void aLabelMayBeGivenOrLeftOut() throws Exception {
    NDArray label = vector(0, 0);
    label.setName("loss_label");
    assertHolds(predict(loadUsual().getBlock(), batch(), label).head(), 6, 9);
  }

  @Test
  void trainingModeUsesAndUpdatesTheBatchsStatistics() throws Exception {
    Block block = loadUsual().getBlock();
    NDList inputs = new NDList(batch());
    assertHolds(block.forward(new ParameterStore(manager, false), inputs, true).head(), -2, 2);
    assertHolds(parameter(block, "bn_moving_mean"), 0.9 * 1 + 0.1 * 8.5);
  }

  @Test
  void itTrainsUnaskedAndSavesInMxnetsFormat() throws Exception {
    Model model = loadUsual();
    assertEquals(List.of("fc_weight", "bn_gamma", "bn_beta"), trainable(model.getBlock()));
    blockOf(model).removeLastBlock();
    takeStep(model, 0);
    Path saved = folder.resolve("saved");
    model.setProperty("Epoch", "5");
    model.save(saved, "tuned");
    assertEquals(Set.of("tuned-symbol.json", "tuned-0005.params"), Set.of(saved.toFile().list()));
    try (WeightFile file = WeightFile.open(saved.resolve("tuned-0005.params"))) {
      assertEquals("mxnet", file.format());
    }
    Model again = load(saved);
    assertEquals(List.of("bn_output"), again.describeOutput().keys());
    assertHolds(parameter(again.getBlock(), "bn_beta"), -0.2);

    Model untuned = loadUsual();
    untuned.load(saved, "tuned");
    assertHolds(predict(untuned), values(predict(model)));
  }

  @Test
  void aCheckpointThatEmbedsItsSymbolNeedsNoOtherFile() throws Exception {
    Path file = Files.write(folder.resolve("net-0003.params"), checkpoint(3, 10));
    Model streamed = newModel();
    streamed.load(new ByteArrayInputStream(checkpoint(3, 10)));
    for (Model model : List.of(load(folder), load(file), streamed)) {
      assertHolds(predict(model), 16, 19);
      assertEquals("3", model.getProperty("Epoch"));
      assertEquals(List.of("fc_weight", "bn_gamma", "bn_beta"), trainable(model.getBlock()));
    }
    assertHolds(predict(load(file, null, Map.of("outputs", "fc_output"))), 7, 10);
  }

  @Test
  void anOlderCheckpointTakesTheSymbolBesideIt() throws Exception {
    Files.write(folder.resolve("net-0003.params"), checkpoint(2, 10));
    Files.writeString(folder.resolve("net-symbol.json"), SYMBOL);
    assertHolds(predict(load(folder)), 16, 19);
  }

  @Test
  void aCheckpointLoadsIntoTheArraysThatATrainerHolds() throws Exception {
    Model model = loadUsual();
    NDArray beta = parameter(model.getBlock(), "bn_beta");
    model.load(new ByteArrayInputStream(checkpoint(3, 10)));
    assertSame(beta, parameter(model.getBlock(), "bn_beta"));
    assertHolds(predict(model), 16, 19);
  }

  @Test
  void aDamagedCheckpointChangesNothing() throws Exception {
    byte[] whole = checkpoint(3, 10);
    Model loaded = loadUsual();
    Model blank = newModel();
    for (int length : new int[] {100, whole.length - 30, whole.length - 1}) {
      byte[] cut = Arrays.copyOf(whole, length);
      for (Model model : List.of(loaded, blank)) {
        assertFails(
            MalformedModelException.class,
            () -> model.load(new ByteArrayInputStream(cut)),
            "the stream");
      }
    }
    assertHolds(predict(loaded), 6, 9);
    assertNull(blank.getBlock());
    assertEquals(List.of(), blank.getNDManager().getManagedArrays());
  }

  private static void addHead(Model model, Block backbone) {
    model.setBlock(new SequentialBlock().add(backbone).add(Linear.builder().setUnits(3).build()));
  }

  @Test
  void insideASequentialBlockItIsSavedWithItsSymbol() throws Exception {
    Model model = loadUsual();
    addHead(model, blockOf(model).selectOutputs("fc_output"));
    takeStep(model, 0);
    model.save(folder, "tuned");

    Model empty = newModel();
    addHead(empty, SymbolBlock.newInstance(empty.getNDManager()));
    Model uncut = loadUsual();
    addHead(uncut, uncut.getBlock());
    for (Model again : List.of(empty, uncut)) {
      again.load(folder, "tuned");
      assertEquals(
          model.getBlock().getParameters().keys(), again.getBlock().getParameters().keys());
      assertArrayEquals(values(predict(model)), values(predict(again)));
    }
  }
}
