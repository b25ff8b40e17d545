/**
 * With this jar on the class path, DJL gives Tenon to a program that asks for "MXNet",
 * "OnnxRuntime" or "PyTorch", unless that engine is there too. Programs call nothing here.
 */
package dev.tenon.aliases;
