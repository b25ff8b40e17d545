package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDScope;
import ai.djl.translate.Translator;
import ai.djl.translate.TranslatorContext;
import dev.tenon.djl.workarounds.PlainSequence;

/**
 * DJL's predictor, which lets go of each layer's output once it is used. If stored values wait in
 * the block, it is initialised from the shapes of the first input, which gives it those values.
 */
final class TenonPredictor<I, O> extends Predictor<I, O> {
  private volatile boolean initialized;

  TenonPredictor(Model model, Translator<I, O> translator, Device device) {
    super(model, translator, device, false);
    initialized =
        block == null || block.getParameters().values().stream().noneMatch(StoredValue::waitsIn);
  }

  @Override
  protected NDList predictInternal(TranslatorContext context, NDList inputs) {
    if (inputs.isEmpty()) {
      return new NDList();
    }
    if (!initialized) {
      initialize(inputs);
      initialized = true;
    }
    return PlainSequence.predict(block, parameterStore, inputs);
  }

  private void initialize(NDList inputs) {
    synchronized (block) {
      if (!block.isInitialized()) {
        block.initialize(model.getNDManager(), model.getDataType(), inputs.getShapes());
        // The parameters must outlive an NDScope around this prediction.
        block.getParameters().values().forEach(each -> NDScope.unregister(each.getArray()));
      }
    }
  }
}
