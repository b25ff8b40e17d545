/* What the training in main.c needs from the command line and from the files. */
#ifndef LENET_H
#define LENET_H

#include <stdio.h>
#include <stdlib.h>
#include <tenon/call.h>

/* A program, unlike a library, can answer every failure by saying why and leaving. */
#define LEAVE(status, ending, ...) \
  (fprintf(stderr, "error: " __VA_ARGS__), fputs(ending, stderr), exit(status))
#define FAIL(...) LEAVE(1, "\n", __VA_ARGS__)

enum { SIDE = 28, CLASSES = 10 };

typedef struct {
  const char* data;
  int epochs, seed;
  tn_device device;
} Options;

typedef struct {
  int count;
  tn_array images; /* uint8, (count, 1, SIDE, SIDE) */
  tn_array labels; /* uint8, (count, 1) */
} Digits;

/* Exits after --help, or at a fault. Of a repeated option, the last counts. */
Options parse_options(int argc, char** argv);

/* Puts `set`, which is "train" or "t10k", on the device. Exits at a fault in the files. */
Digits read_digits(tn_scope scope, const Options* options, const char* set);

#endif
