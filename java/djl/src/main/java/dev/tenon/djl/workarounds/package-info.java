/**
 * The only code that depends on DJL's insides: the names of its classes and methods, and its
 * fields. It is internal to the engine, and may change in any release.
 *
 * <p>Each class serves something that Tenon promises and that DJL gives an engine no way to do.
 *
 * <ul>
 *   <li>{@link dev.tenon.djl.workarounds.Callers} reads big-endian files correctly, and lets
 *       Adagrad run without sparse arrays.
 *   <li>{@link dev.tenon.djl.workarounds.CountGuard} keeps a damaged model file from filling the
 *       heap.
 *   <li>{@link dev.tenon.djl.workarounds.PlainSequence} lets a predictor's intermediate results go.
 *   <li>{@link dev.tenon.djl.workarounds.SavedField} leaves a model as it was when a load fails.
 *   <li>{@link dev.tenon.djl.workarounds.TappedChildren} shows each layer's output to the monitor.
 *   <li>{@link dev.tenon.djl.workarounds.TrainingState} lets a checkpoint save and restore an
 *       optimiser's state.
 * </ul>
 *
 * <p>{@code DjlAssumptionsTest} checks what each relies on, and that each is still needed, on the
 * oldest and the newest supported DJL. It also keeps stack walks and reflective access out of the
 * rest of the engine.
 */
package dev.tenon.djl.workarounds;
