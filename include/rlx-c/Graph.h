#ifndef RLX_C_GRAPH_H
#define RLX_C_GRAPH_H

// Compiled graphs: a function that builds rlx ops is traced and compiled on
// first use. The rules of Runtime.h hold, and docs/graphs.md is the guide.

#include "rlx-c/Compiler.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using): this is C.
typedef struct RlxClosure RlxClosure;
typedef struct RlxGraph RlxGraph;

/// Builds its outputs from the placeholders `in`, and returns 0 on success.
/// `*out` arrives as NULL, and belongs to the caller whatever is returned.
typedef int (*RlxBuilder)(RlxVector **out, const RlxVector *in, void *payload);
// NOLINTEND(modernize-use-using)

/// `destructor` may be NULL, and is called even if this fails.
RLX_API RlxError *rlxClosureCreate(RlxBuilder builder, void *payload,
                                   RlxDestructor destructor, RlxClosure **out);
RLX_API void rlxClosureDestroy(RlxClosure *closure);

//===----------------------------------------------------------------------===//
// Graphs. `operation` labels the call's error, and may be NULL.
//===----------------------------------------------------------------------===//

/// The builder runs at the first call with each count, types and shapes of
/// inputs; or if `shapeless` is not 0, with each count, types and ranks.
RLX_API RlxError *rlxCompile(const RlxClosure *builder, int shapeless,
                             const char *operation, RlxGraph **out);
RLX_API void rlxGraphDestroy(RlxGraph *graph);

// These three fail once the graph has been applied.

/// Lets one trace serve every extent of an axis, which may count from the end.
RLX_API RlxError *rlxGraphSetDynamicAxis(RlxGraph *graph, size_t input,
                                         int64_t axis);
/// Puts an output in the memory of an input of its type and shape.
RLX_API RlxError *rlxGraphDonate(RlxGraph *graph, size_t input, size_t output);
/// Copies the target, the kernels, the threads and so on. Either may be NULL.
RLX_API RlxError *rlxGraphSetOptions(RlxGraph *graph,
                                     const RlxCompiler *compiler,
                                     const RlxLoader *loader);

/// For a builder of exactly one output. Given placeholders, these two add the
/// graph's ops to the one that is being built.
RLX_API RlxError *rlxApply(const RlxGraph *graph, const RlxVector *inputs,
                           const char *operation, RlxArray **out);
/// For a builder of one output or more.
RLX_API RlxError *rlxApplyMulti(const RlxGraph *graph, const RlxVector *inputs,
                                const char *operation, RlxVector **out);

//===----------------------------------------------------------------------===//
// For builders, on the thread that they are called on
//===----------------------------------------------------------------------===//

/// Adds an op of one result, such as `add` or `reduce kind=sum axes=[0, 1]`.
/// An operand that is not a placeholder becomes a constant.
RLX_API RlxError *rlxOp(const char *op, RlxArray *const *operands,
                        size_t numOperands, RlxArray **out);
/// Adds any op. Each of `regions` is called once, with that region's arguments.
RLX_API RlxError *rlxOpMulti(const char *op, RlxArray *const *operands,
                             size_t numOperands, RlxClosure *const *regions,
                             size_t numRegions, RlxVector **out);

/// Calls `loss`, which gives one scalar, with `inputs`. The outputs are that
/// scalar, and then its gradient for the input at each position in `wrt`.
RLX_API RlxError *rlxValueAndGrad(const RlxClosure *loss,
                                  const RlxVector *inputs, const size_t *wrt,
                                  size_t numWrt, RlxVector **out);

/// Returns 0 for NULL. Else it returns 1, destroys `error`, and makes it the
/// reason why the running builder fails, if that has none yet.
RLX_API int rlxCheck(RlxError *error);
/// Likewise, for a reason of the builder's own.
RLX_API int rlxFail(const char *description);

#ifdef __cplusplus
}
#endif

#endif // RLX_C_GRAPH_H
