package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;

import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import java.io.ByteArrayInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Finding an ONNX model in a file, a folder, an archive or a stream. */
class GraphFilesTest extends GraphFixture {
  private Path write(String name) throws IOException {
    return TinyOnnx.perceptron().writeTo(folder.resolve(name));
  }

  private void writeAnother(String name) throws IOException {
    new TinyOnnx()
        .input("x", -1, 2)
        .node("Neg", "y", "x")
        .output("y", -1, 2)
        .writeTo(folder.resolve(name));
  }

  private Path archive(String... moreNames) throws IOException {
    Path archive = folder.resolve("packed.zip");
    try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(archive))) {
      out.putNextEntry(new ZipEntry("inner/model.onnx"));
      out.write(TinyOnnx.perceptron().bytes());
      out.putNextEntry(new ZipEntry("inner/synset.txt"));
      out.write('a');
      for (String name : moreNames) {
        out.putNextEntry(new ZipEntry(name));
      }
    }
    return archive;
  }

  private void assertIsThePerceptron(Model model) {
    assertHolds(predict(model), 8, 25);
  }

  @Test
  void aFileLoadsUnderAnyName() throws Exception {
    Model model = load(write("first.onnx"));
    assertIsThePerceptron(model);
    assertEquals("first", model.getName());
    assertEquals(folder, model.getModelPath());
    assertIsThePerceptron(load(write("second.bin")));
  }

  @ParameterizedTest
  @ValueSource(strings = {"net.onnx", "home.onnx", "model.onnx", "onnx/model.onnx"})
  void aFolderIsSearchedByTheUsualNames(String name) throws Exception {
    write("home/" + name);
    writeAnother("home/another.onnx");
    assertIsThePerceptron(load(folder.resolve("home")));
    assertHolds(predict(load(folder.resolve("home"), "another", null)), -1, -1, -2, -1);
  }

  @Test
  void aLoneFileServesUnlessAnotherWasAskedFor() throws Exception {
    write("lone.onnx");
    assertIsThePerceptron(load(folder));
    assertFails(FileNotFoundException.class, () -> load(folder, "other", null), "lone.onnx");
    writeAnother("second.onnx");
    assertFails(FileNotFoundException.class, () -> load(folder), "lone.onnx, second.onnx");
    assertIsThePerceptron(load(folder, "lone.onnx", null));
  }

  @Test
  void anArchiveKeepsItsOtherFilesUntilTheModelCloses() throws Exception {
    Model model = load(archive());
    assertIsThePerceptron(model);
    assertArrayEquals(new String[] {"synset.txt"}, model.getArtifactNames());
    assertEquals("a", Files.readString(model.getModelPath().resolve("synset.txt")));
    model.close();
    assertFalse(Files.exists(model.getModelPath()));
  }

  @Test
  void anArchiveFromMacOsLoads() throws Exception {
    assertIsThePerceptron(load(archive("__MACOSX/inner/._model.onnx")));
  }

  /** The archive, with a field of its first file's entry in the directory set to a value. */
  private Path archiveWith(int offset, int value) throws IOException {
    Path file = archive();
    byte[] bytes = Files.readAllBytes(file);
    int entry = new String(bytes, StandardCharsets.ISO_8859_1).indexOf("PK\1\2");
    ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).putInt(entry + offset, value);
    return Files.write(file, bytes);
  }

  @Test
  void aDamagedArchiveIsRefused() {
    int checksum = 16;
    int size = 24;
    assertFails(IOException.class, () -> load(archiveWith(checksum, 7)), "packed.zip", "checksum");
    assertFails(IOException.class, () -> load(archiveWith(size, 7)), "model.onnx is longer");
    assertFails(IOException.class, () -> load(archive("../stray.txt")), "stray.txt lies outside");
  }

  @Test
  void aSecondOnnxFileOrStreamReplacesTheFirst() throws Exception {
    writeAnother("another.onnx");
    Model model = load(folder.resolve("another.onnx"));
    model.load(new ByteArrayInputStream(TinyOnnx.perceptron().bytes()));
    assertIsThePerceptron(model);
    model.load(folder.resolve("another.onnx"));
    assertHolds(predict(model), -1, -1, -2, -1);
  }

  @Test
  void aPathInsideAnArchiveLoads() throws Exception {
    try (FileSystem zip = FileSystems.newFileSystem(archive(), (ClassLoader) null)) {
      assertIsThePerceptron(load(zip.getPath("/")));
      assertIsThePerceptron(load(zip.getPath("inner/model.onnx")));
    }
  }

  @Test
  void aStreamHoldsAModelOrAnArchive() throws Exception {
    for (Path file : new Path[] {write("model.onnx"), archive()}) {
      try (InputStream in = Files.newInputStream(file)) {
        Model model = newModel();
        model.load(in);
        assertIsThePerceptron(model);
      }
    }
  }

  @Test
  void criteriaTakeAFileAFolderOrAnArchive() throws Exception {
    Path file = write("home/tiny.onnx");
    for (Path path : new Path[] {file, file.getParent(), archive()}) {
      try (ZooModel<NDList, NDList> model =
              Criteria.builder()
                  .setTypes(NDList.class, NDList.class)
                  .optModelPath(path)
                  .optOptions(Map.of("intraOpNumThreads", "2", "outputs", "hidden"))
                  .build()
                  .loadModel();
          Predictor<NDList, NDList> predictor = model.newPredictor()) {
        assertHolds(predictor.predict(new NDList(batch())).head(), 4, 0, 5, 3);
      }
    }
  }

  @Test
  void aRefusalSaysWhyAndChangesNothing() throws Exception {
    Model model = newModel();
    TinyOnnx odd = new TinyOnnx().input("x", 1).node("Unheard", "y", "x").node("Unseen", "z", "y");
    Path file = odd.output("z", 1).writeTo(folder.resolve("odd.onnx"));
    assertFails(MalformedModelException.class, () -> model.load(file), "Unheard", "Unseen");
    byte[] cut = Arrays.copyOf(TinyOnnx.perceptron().bytes(), 60);
    assertFails(
        MalformedModelException.class,
        () -> model.load(new ByteArrayInputStream(cut)),
        "the stream");
    assertFails(
        FileNotFoundException.class, () -> model.load(folder.resolve("no.onnx")), "no.onnx");
    Path broken = Files.write(folder.resolve("broken.zip"), cut);
    assertFails(IOException.class, () -> model.load(broken), "broken.zip");
    assertNull(model.getBlock());
    assertNull(model.getModelPath());
    model.load(write("good.onnx"));
    assertIsThePerceptron(model);
  }

  @Test
  void weightsAloneStillNeedABlock() throws Exception {
    Path file = folder.resolve("model.safetensors");
    Weights.at(file).save(load(write("elsewhere/net.onnx")).getBlock());
    assertFails(IllegalStateException.class, () -> load(file), "setBlock");
    assertFails(IllegalStateException.class, () -> load(folder), "setBlock");
  }
}
