// Continues a prompt of token numbers, with a model that
// `rlx.torch.export_causal` has written. It always takes the likeliest token.
//
//   generate model.rlx model.safetensors COUNT TOKEN...

#include "rlx-c/Runtime.h"

#include <stdio.h>
#include <stdlib.h>

static void check(RlxError *error) {
  if (!error)
    return;
  fprintf(stderr, "%s\n", rlxErrorGetDescription(error));
  rlxErrorDestroy(error);
  exit(1);
}

static int64_t readNumber(const char *text) {
  char *end = NULL;
  int64_t number = strtoll(text, &end, 10);
  if (end != text && *end == '\0')
    return number;
  fprintf(stderr, "expected a number, got '%s'\n", text);
  exit(2);
}

/// Adds `count` tokens to the conversation, and returns the one that follows.
static int64_t step(RlxState *state, const int64_t *tokens, int64_t count) {
  const int64_t last = -1, one = 1;
  RlxArray *arrays[2] = {NULL, NULL}, *logits = NULL;
  RlxVector *inputs = NULL, *results = NULL;
  void *data = NULL;
  check(rlxArrayCreate((RlxType){"i64", 1, &count}, tokens, &arrays[0]));
  check(rlxArrayCreate((RlxType){"i64", 1, &one}, &last, &arrays[1]));
  check(rlxVectorSetList(&inputs, arrays, 2));
  check(rlxStateRun(state, inputs, &results));
  check(rlxVectorGet(results, 0, &logits));
  check(rlxArrayGetData(logits, &data));

  const float *scores = data;
  int64_t best = 0, size = rlxArrayGetType(logits).shape[1];
  for (int64_t token = 1; token < size; ++token)
    if (scores[token] > scores[best])
      best = token;

  rlxArrayDestroy(logits);
  rlxVectorDestroy(results);
  rlxVectorDestroy(inputs);
  rlxArrayDestroy(arrays[1]);
  rlxArrayDestroy(arrays[0]);
  return best;
}

int main(int argc, char **argv) {
  if (argc < 5) {
    fprintf(stderr, "usage: %s model.rlx model.safetensors COUNT TOKEN...\n",
            argv[0]);
    return 2;
  }
  RlxLoader *loader = rlxLoaderCreate();
  RlxProgram *program = NULL;
  RlxState *state = NULL;
  check(rlxLoaderAddParameterFile(loader, argv[2]));
  check(rlxProgramLoad(loader, argv[1], &program));
  check(rlxStateCreate(program, &state));
  rlxProgramDestroy(program);
  rlxLoaderDestroy(loader);

  int64_t length = argc - 4, *tokens = calloc(length, sizeof(*tokens));
  if (!tokens)
    return 1;
  for (int64_t i = 0; i < length; ++i)
    tokens[i] = readNumber(argv[4 + i]);
  for (int64_t left = readNumber(argv[3]); left > 0; --left, length = 1) {
    tokens[0] = step(state, tokens, length);
    printf("%lld\n", (long long)tokens[0]);
  }
  free(tokens);
  rlxStateDestroy(state);
  return 0;
}
