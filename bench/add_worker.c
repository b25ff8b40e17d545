/* Adds two arrays and frees the sum, through the C API. */
#include <stdio.h>
#include <stdlib.h>
#include <tenon/tenon.h>

#include "turns.h"

static tn_op add;
static tn_array a, b;
static int repeats;

static void check(tn_status status) {
  if (status != TN_OK) {
    fprintf(stderr, "%s\n", tn_last_error());
    exit(1);
  }
}

static int64_t take_turn(double deadline) {
  int64_t steps = 0;
  do {
    for (int i = 0; i < repeats; i++) {
      tn_array sum;
      check(tn_invoke(add, 0, TN_ARGS(tn_arg_array(a), tn_arg_array(b)), &sum, 1));
      check(tn_array_free(sum));
    }
    steps += repeats;
  } while (now() < deadline);
  return steps;
}

int main(int argc, char** argv) {
  repeats = argc == 3 ? atoi(argv[2]) : 0;
  if (repeats < 1) {
    fprintf(stderr, "usage: bench_add ELEMENTS REPEATS\n");
    return 2;
  }
  const int64_t elements = atoll(argv[1]);
  check(tn_op_find("add", &add));
  check(tn_call("random_normal", 0, TN_ARGS(tn_arg_int(elements)), &a, 1));
  check(tn_call("random_normal", 0, TN_ARGS(tn_arg_int(elements)), &b, 1));
  serve_turns(tn_version(), take_turn);
  return 0;
}
