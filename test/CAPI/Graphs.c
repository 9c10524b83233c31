// The compiled graphs, from C. It is built with AddressSanitizer, and so also
// fails if anything leaks.

#include "rlx-c/Graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect(int holds, const char *text, int line) {
  if (holds)
    return;
  fprintf(stderr, "Graphs.c:%d: expected %s\n", line, text);
  exit(1);
}

/// `phrase` is what the description must have; without it there may be no
/// error.
static void expectError(RlxError *error, const char *operation,
                        const char *phrase, int line) {
  const char *description = rlxErrorGetDescription(error);
  if (error && (!phrase || !strstr(description, phrase)))
    fprintf(stderr, "it said: %s\n", description);
  expect(phrase ? strstr(description, phrase) != NULL : !error,
         phrase ? phrase : "no error", line);
  expect(!operation || strcmp(rlxErrorGetOperation(error), operation) == 0,
         operation, line);
  rlxErrorDestroy(error);
}

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) expectError(call, NULL, NULL, __LINE__)
#define FAILS(call, operation, phrase)                                         \
  expectError(call, operation, phrase, __LINE__)

/// What a builder does: it applies each of `ops` to all its inputs, and then
/// `last`, if there is one, to each of those results.
typedef struct Plan { // NOLINT(modernize-use-using)
  const char *ops[3];
  const char *last;
  int traces, destructions;
} Plan;

static int followPlan(RlxVector **out, const RlxVector *in, void *payload) {
  Plan *plan = payload;
  ++plan->traces;
  RlxArray *inputs[2] = {NULL, NULL};
  size_t count = rlxVectorGetSize(in);
  int status = rlxCheck(rlxVectorSetList(out, NULL, 0));
  for (size_t i = 0; i < count; ++i)
    status |= rlxCheck(rlxVectorGet(in, i, &inputs[i]));
  for (const char *const *op = plan->ops; *op && !status; ++op) {
    RlxArray *first = NULL, *second = NULL;
    status = rlxCheck(rlxOp(*op, inputs, count, &first)) ||
             (plan->last && rlxCheck(rlxOp(plan->last, &first, 1, &second))) ||
             rlxCheck(rlxVectorAppend(*out, second ? second : first));
    rlxArrayDestroy(first);
    rlxArrayDestroy(second);
  }
  rlxArrayDestroy(inputs[0]);
  rlxArrayDestroy(inputs[1]);
  return status;
}

static void countDestruction(void *payload) {
  ++((Plan *)payload)->destructions;
}

static RlxGraph *makeGraph(RlxBuilder builder, Plan *plan, int shapeless) {
  RlxClosure *closure = NULL;
  RlxGraph *graph = NULL;
  OK(rlxClosureCreate(builder, plan, countDestruction, &closure));
  OK(rlxCompile(closure, shapeless, NULL, &graph));
  rlxClosureDestroy(closure);
  return graph;
}

static const float kValues[] = {2, 3, -9, 1, -4, 7, 5, -8, 6, 0};

/// `count` arrays of `length`, one after the other from `kValues`.
static RlxVector *makeInputs(size_t count, const char *element, size_t rank,
                             int64_t length) {
  RlxVector *inputs = NULL;
  OK(rlxVectorSetList(&inputs, NULL, 0));
  for (size_t i = 0; i < count; ++i) {
    RlxArray *array = NULL;
    OK(rlxArrayCreate((RlxType){element, rank, (int64_t[]){length, 1}},
                      kValues + i * length, &array));
    OK(rlxVectorAppend(inputs, array));
    rlxArrayDestroy(array);
  }
  return inputs;
}

static float *getFloats(const RlxArray *array) {
  void *data = NULL;
  OK(rlxArrayGetData(array, &data));
  return data;
}

static float getFirst(const RlxVector *vector, size_t index) {
  RlxArray *array = NULL;
  OK(rlxVectorGet(vector, index, &array));
  float first = getFloats(array)[0];
  rlxArrayDestroy(array);
  return first;
}

static void testTracesOncePerSignature(int shapeless) {
  Plan plan = {{"add"}, "abs"};
  RlxGraph *graph = makeGraph(followPlan, &plan, shapeless);
  EXPECT(plan.traces == 0);
  const int64_t lengths[] = {2, 5, 2};
  for (int call = 0; call < 5; ++call) {
    int64_t length = lengths[call % 3];
    RlxVector *inputs =
        makeInputs(2, call == 4 ? "i32" : "f32", call == 3 ? 2 : 1, length);
    RlxArray *result = NULL;
    OK(rlxApply(graph, inputs, NULL, &result));
    EXPECT(rlxArrayGetType(result).shape[0] == length);
    for (int64_t i = 0; i < length && call != 4; ++i) {
      float sum = kValues[i] + kValues[length + i];
      EXPECT(getFloats(result)[i] == (sum < 0 ? -sum : sum));
    }
    if (call >= 2)
      EXPECT(plan.traces == call - shapeless);
    rlxArrayDestroy(result);
    rlxVectorDestroy(inputs);
  }
  EXPECT(plan.destructions == 0);
  rlxGraphDestroy(graph);
  EXPECT(plan.destructions == 1);
}

static void testShapelessRefusals(const char *op, const char *phrase) {
  RlxVector *inputs = makeInputs(1, "f32", 1, 4);
  for (int shapeless = 0; shapeless < 2; ++shapeless) {
    Plan plan = {{op}};
    RlxGraph *graph = makeGraph(followPlan, &plan, shapeless);
    RlxArray *result = NULL;
    for (int call = 0; call < 2; ++call) {
      rlxArrayDestroy(result);
      FAILS(rlxApply(graph, inputs, "cut", &result), shapeless ? "cut" : NULL,
            shapeless ? phrase : NULL);
    }
    // A failure is not remembered.
    EXPECT(plan.traces == 1 + shapeless && (result == NULL) == shapeless);
    rlxArrayDestroy(result);
    rlxGraphDestroy(graph);
  }
  rlxVectorDestroy(inputs);
}

static void testSeveralOutputs(void) {
  Plan plan = {{"add", "mul"}};
  RlxGraph *graph = makeGraph(followPlan, &plan, 0);
  RlxVector *inputs = makeInputs(2, "f32", 1, 1), *outputs = NULL;
  RlxArray *result = (RlxArray *)&plan;
  OK(rlxApplyMulti(graph, inputs, NULL, &outputs));
  FAILS(rlxApply(graph, inputs, "step", &result), "step",
        "returned 2 outputs instead of one");
  EXPECT(result == NULL && plan.traces == 1);
  rlxGraphDestroy(graph);
  rlxVectorDestroy(inputs);
  EXPECT(rlxVectorGetSize(outputs) == 2 && getFirst(outputs, 0) == 5 &&
         getFirst(outputs, 1) == 6);
  rlxVectorDestroy(outputs);
}

/// The second input twice, and a captured array.
static int passThrough(RlxVector **out, const RlxVector *in, void *payload) {
  RlxArray *x = NULL, *captured = NULL;
  void *data = NULL;
  OK(rlxVectorGet(in, 1, &x));
  OK(rlxArrayCreate((RlxType){"f32", 0, NULL}, kValues + 2, &captured));
  FAILS(rlxArrayGetData(x, &data), NULL, "placeholder");
  FAILS(rlxVectorAppend(*out, x), NULL, "not allocated");
  OK(rlxVectorSetList(out, (RlxArray *[]){x, x, captured}, 3));
  rlxArrayDestroy(x);
  rlxArrayDestroy(captured);
  return 0;
}

static void testPassingThrough(void) {
  Plan plan = {{NULL}};
  RlxGraph *graph = makeGraph(passThrough, &plan, 1);
  RlxVector *inputs = makeInputs(2, "f32", 1, 1), *outputs = NULL;
  OK(rlxApplyMulti(graph, inputs, NULL, &outputs));
  EXPECT(getFirst(outputs, 0) == 3 && getFirst(outputs, 1) == 3 &&
         getFirst(outputs, 2) == -9);
  rlxVectorDestroy(outputs);
  rlxVectorDestroy(inputs);
  rlxGraphDestroy(graph);
}

/// Goes wrong in the way that `plan->traces` counts to.
static int misbehave(RlxVector **out, const RlxVector *in, void *payload) {
  RlxArray *x = NULL, *other = NULL;
  int64_t extent = 0;
  int status = 0, way = ((Plan *)payload)->traces;
  OK(rlxVectorGet(in, 0, &x));
  if (way <= 2)
    OK(rlxVectorSetValue(out, x));
  if (way == 0)
    status = 7;
  else if (way == 1)
    status = rlxFail("out of luck");
  else if (way == 2)
    rlxErrorDestroy(rlxVectorGet(in, 3, &other));
  else if (way == 3)
    rlxCheck(rlxVectorSetValue(out, other));
  else if (way == 4)
    status = rlxCheck(rlxArrayGetExtent(x, 0, &extent));
  else if (way == 5)
    status = rlxCheck(rlxOp("add", (RlxArray *[]){x, other}, 2, &other));
  else if (way == 6)
    OK(rlxVectorSetList(out, NULL, 0));
  rlxArrayDestroy(x);
  return status;
}

static void testFailure(int way) {
  static const char *const phrases[] = {"status 7",
                                        "out of luck",
                                        "input index 3 is out of range",
                                        "the array is empty",
                                        "extent as a number",
                                        "operand 1 is empty",
                                        "returned no outputs",
                                        "returned no outputs"};
  Plan plan = {.traces = way};
  RlxGraph *graph = makeGraph(misbehave, &plan, 1);
  RlxVector *inputs = makeInputs(1, "f32", 1, 2), *outputs = (RlxVector *)&plan;
  FAILS(rlxApplyMulti(graph, inputs, "try", &outputs), "try", phrases[way]);
  EXPECT(outputs == NULL);
  rlxVectorDestroy(inputs);
  rlxGraphDestroy(graph);
  EXPECT(plan.destructions == 1);
}

static void testEmptyHandles(void) {
  Plan plan = {{NULL}};
  RlxClosure *closure = NULL;
  RlxGraph *graph = NULL;
  RlxArray *array = NULL;
  FAILS(rlxClosureCreate(NULL, &plan, countDestruction, &closure), NULL,
        "the builder is empty");
  EXPECT(plan.destructions == 1);
  FAILS(rlxCompile(closure, 0, "make", &graph), "make", "the closure is empty");
  FAILS(rlxApply(graph, NULL, NULL, &array), "rlxApply", "the graph is empty");
  FAILS(rlxOp("constant value=1 type=f32", NULL, 0, &array), NULL,
        "only inside");
  rlxArrayDestroy(NULL);
  rlxClosureDestroy(NULL);
  rlxErrorDestroy(NULL);
  rlxGraphDestroy(NULL);
  rlxVectorDestroy(NULL);
}

static void testDynamicAxisAndDonation(void) {
  Plan plan = {{"mul"}, "reshape sizes=[-1, 1]"};
  RlxGraph *graph = makeGraph(followPlan, &plan, 0);
  OK(rlxGraphSetDynamicAxis(graph, 0, 0));
  OK(rlxGraphSetDynamicAxis(graph, 1, -2));
  OK(rlxGraphDonate(graph, 1, 0));
  for (int64_t length = 1; length < 4; ++length) {
    RlxVector *inputs = makeInputs(2, "f32", 2, length);
    RlxArray *result = NULL;
    OK(rlxApply(graph, inputs, NULL, &result));
    EXPECT(getFirst(inputs, 0) == 2 &&
           getFirst(inputs, 1) == 2 * kValues[length]);
    rlxVectorDestroy(inputs);
    EXPECT(getFloats(result)[0] == 2 * kValues[length]);
    rlxArrayDestroy(result);
  }
  EXPECT(plan.traces == 1);
  FAILS(rlxGraphDonate(graph, 0, 1), NULL, "applied already");
  rlxGraphDestroy(graph);
}

/// A region that yields what it has captured.
static int capture(RlxVector **out, const RlxVector *in, void *payload) {
  return rlxCheck(rlxVectorSetValue(out, payload));
}

static int branch(RlxVector **out, const RlxVector *in, void *payload) {
  RlxArray *sides[2] = {NULL, NULL}, *isGreater = NULL;
  RlxClosure *regions[2] = {NULL, NULL};
  for (size_t i = 0; i < 2; ++i) {
    OK(rlxVectorGet(in, i, &sides[i]));
    OK(rlxClosureCreate(capture, sides[i], NULL, &regions[i]));
  }
  OK(rlxOp("gt", sides, 2, &isGreater));
  int status = rlxCheck(rlxOpMulti("if", &isGreater, 1, regions, 2, out));
  for (size_t i = 0; i < 2; ++i) {
    rlxClosureDestroy(regions[i]);
    rlxArrayDestroy(sides[i]);
  }
  rlxArrayDestroy(isGreater);
  return status;
}

static void testRegions(void) {
  Plan plan = {{NULL}};
  RlxGraph *graph = makeGraph(branch, &plan, 0);
  RlxVector *inputs = makeInputs(2, "f32", 0, 1), *outputs = NULL;
  OK(rlxApplyMulti(graph, inputs, NULL, &outputs));
  EXPECT(getFirst(outputs, 0) == 3);
  rlxVectorDestroy(outputs);
  rlxVectorDestroy(inputs);
  rlxGraphDestroy(graph);
}

int main(void) {
  testTracesOncePerSignature(/*shapeless=*/0);
  testTracesOncePerSignature(/*shapeless=*/1);
  testShapelessRefusals("narrow axis=0 window=[0, 2]",
                        "'narrow': a shapeless graph cannot slice");
  testShapelessRefusals("slice axis=0 window=[0, 2] step=2", "'slice'");
  testShapelessRefusals("pad mode=constant low=[1] high=[0]", "'pad'");
  testShapelessRefusals("reshape sizes=[2, 2]", "'reshape'");
  testPassingThrough();
  testEmptyHandles();
  testDynamicAxisAndDonation();
  testRegions();
  for (int cycle = 0; cycle < 1000; ++cycle) {
    testSeveralOutputs();
    testFailure(cycle % 8);
  }
  puts("all graphs behave");
  return 0;
}
