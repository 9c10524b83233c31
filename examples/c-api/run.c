// Loads an artifact, prints its signature, and runs it on inputs of ones.
//
//   run model.rlx [weights.safetensors]

#include "rlx-c/Runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(RlxError *error) {
  if (!error)
    return;
  fprintf(stderr, "%s: %s\n", rlxErrorGetOperation(error),
          rlxErrorGetDescription(error));
  rlxErrorDestroy(error);
  exit(1);
}

static void printType(const char *label, RlxType type) {
  printf("%s: ", label);
  for (size_t axis = 0; axis < type.rank; ++axis)
    if (type.shape[axis] == RLX_DYNAMIC)
      printf("?x");
    else
      printf("%lldx", (long long)type.shape[axis]);
  printf("%s\n", type.element);
}

/// A dynamic extent becomes 2. Anything but `f32` is left as zeros.
static RlxArray *makeInput(RlxType type) {
  int64_t *shape = calloc(type.rank + 1, sizeof(*shape)), count = 1;
  if (!shape)
    exit(1);
  for (size_t axis = 0; axis < type.rank; ++axis) {
    shape[axis] = type.shape[axis] == RLX_DYNAMIC ? 2 : type.shape[axis];
    count *= shape[axis];
  }
  RlxArray *array = NULL;
  void *data = NULL;
  check(
      rlxArrayCreate((RlxType){type.element, type.rank, shape}, NULL, &array));
  free(shape);
  check(rlxArrayGetData(array, &data));
  for (int64_t i = 0; i < count && strcmp(type.element, "f32") == 0; ++i)
    ((float *)data)[i] = 1;
  return array;
}

static void printResult(const RlxArray *result) {
  RlxType type = rlxArrayGetType(result);
  printType("result", type);
  int64_t count = strcmp(type.element, "f32") == 0;
  for (size_t axis = 0; axis < type.rank; ++axis)
    count *= type.shape[axis];
  void *data = NULL;
  check(rlxArrayGetData(result, &data));
  for (int64_t i = 0; i < count && i < 8; ++i)
    printf(" %g", ((const float *)data)[i]);
  printf("\n");
}

int main(int argc, char **argv) {
  if (argc < 2 || argc > 3) {
    fprintf(stderr, "usage: %s model.rlx [weights.safetensors]\n", argv[0]);
    return 2;
  }
  RlxLoader *loader = rlxLoaderCreate();
  RlxProgram *program = NULL;
  if (argc == 3)
    check(rlxLoaderAddParameterFile(loader, argv[2]));
  check(rlxProgramLoad(loader, argv[1], &program));
  rlxLoaderDestroy(loader);

  RlxVector *inputs = NULL, *results = NULL;
  check(rlxVectorSetList(&inputs, NULL, 0));
  for (size_t i = 0; i < rlxProgramGetNumInputs(program); ++i) {
    printType(rlxProgramGetInputName(program, i),
              rlxProgramGetInputType(program, i));
    RlxArray *input = makeInput(rlxProgramGetInputType(program, i));
    check(rlxVectorAppend(inputs, input));
    rlxArrayDestroy(input);
  }

  check(rlxProgramRun(program, inputs, &results));
  for (size_t i = 0; i < rlxVectorGetSize(results); ++i) {
    RlxArray *result = NULL;
    check(rlxVectorGet(results, i, &result));
    printResult(result);
    rlxArrayDestroy(result);
  }
  rlxVectorDestroy(results);
  rlxVectorDestroy(inputs);
  rlxProgramDestroy(program);
  return 0;
}
