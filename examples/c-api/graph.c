// Builds `abs(x + y)` as a compiled graph, and applies it.

#include "rlx-c/Graph.h"

#include <stdio.h>

static int build(RlxVector **out, const RlxVector *in, void *payload) {
  RlxArray *operands[2] = {NULL, NULL}, *sum = NULL, *result = NULL;
  int status = rlxCheck(rlxVectorGet(in, 0, &operands[0])) ||
               rlxCheck(rlxVectorGet(in, 1, &operands[1])) ||
               rlxCheck(rlxOp("add", operands, 2, &sum)) ||
               rlxCheck(rlxOp("abs", &sum, 1, &result)) ||
               rlxCheck(rlxVectorSetValue(out, result));
  rlxArrayDestroy(operands[0]);
  rlxArrayDestroy(operands[1]);
  rlxArrayDestroy(sum);
  rlxArrayDestroy(result);
  return status;
}

static int fails(RlxError *error) {
  int hasFailed = error != NULL;
  if (hasFailed)
    fprintf(stderr, "%s: %s\n", rlxErrorGetOperation(error),
            rlxErrorGetDescription(error));
  rlxErrorDestroy(error);
  return hasFailed;
}

int main(void) {
  RlxType pair = {"f32", 1, (int64_t[]){2}};
  RlxClosure *closure = NULL;
  RlxGraph *graph = NULL;
  RlxArray *arrays[2] = {NULL, NULL}, *result = NULL;
  RlxVector *inputs = NULL;
  void *data = NULL;
  int status = fails(rlxClosureCreate(build, NULL, NULL, &closure)) ||
               fails(rlxCompile(closure, /*shapeless=*/1, NULL, &graph)) ||
               fails(rlxArrayCreate(pair, (float[]){1, 2}, &arrays[0])) ||
               fails(rlxArrayCreate(pair, (float[]){-4, 5}, &arrays[1])) ||
               fails(rlxVectorSetList(&inputs, arrays, 2)) ||
               fails(rlxApply(graph, inputs, "distance", &result)) ||
               fails(rlxArrayGetData(result, &data));
  if (!status)
    printf("%g %g\n", ((float *)data)[0], ((float *)data)[1]);
  rlxArrayDestroy(result);
  rlxVectorDestroy(inputs);
  rlxArrayDestroy(arrays[0]);
  rlxArrayDestroy(arrays[1]);
  rlxGraphDestroy(graph);
  rlxClosureDestroy(closure);
  return status;
}
