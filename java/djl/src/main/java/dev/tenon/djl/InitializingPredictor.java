package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDScope;
import ai.djl.translate.TranslateException;
import ai.djl.translate.Translator;
import ai.djl.translate.TranslatorContext;

/** Initialises a block from the shapes of its first input, which gives it its stored values. */
final class InitializingPredictor<I, O> extends Predictor<I, O> {
  private volatile boolean initialized;

  InitializingPredictor(Model model, Translator<I, O> translator, Device device) {
    super(model, translator, device, false);
  }

  @Override
  protected NDList predictInternal(TranslatorContext context, NDList inputs)
      throws TranslateException {
    if (!initialized && !inputs.isEmpty()) {
      initialize(inputs);
      initialized = true;
    }
    return super.predictInternal(context, inputs);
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
