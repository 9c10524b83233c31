#ifndef RLX_DIALECT_EXEC_EXEC_H
#define RLX_DIALECT_EXEC_EXEC_H

#include "rlx/Dialect/RLX/IR/Index.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "rlx/Dialect/Exec/ExecDialect.h.inc"
#include "rlx/Dialect/Exec/ExecInterfaces.h.inc"

#define GET_OP_CLASSES
#include "rlx/Dialect/Exec/ExecOps.h.inc"

namespace mlir::rlx::exec {

// Attributes of the module.

/// The target that it is being compiled for. Without it, that is the default.
constexpr StringLiteral kTargetAttr = "rlx_exec.target";
/// The last stage of compilation that it has been through.
constexpr StringLiteral kStageAttr = "rlx_exec.stage";

// Attributes of the entry point.

/// Its type as the user knows it, before any lowering.
constexpr StringLiteral kSignatureAttr = "rlx_exec.signature";
/// The name that it had.
constexpr StringLiteral kFunctionAttr = "rlx_exec.function";
/// For the interpreter: the target whose rewrites it is to check.
constexpr StringLiteral kVerifyAttr = "rlx_exec.verify";
/// The `name`, the `type` and any `attrs` of each of its opaque custom ops.
constexpr StringLiteral kCallsAttr = "rlx_exec.calls";
/// On an argument: it is known when the program is loaded. The factors of a
/// kernel's contraction have it too.
constexpr StringLiteral kWeightAttr = "rlx_exec.weight";
/// On an argument: its value, which the artifact holds.
constexpr StringLiteral kConstantAttr = "rlx_exec.constant";
/// On an argument: what `rlx.state` says, which outlives the results.
constexpr StringLiteral kStateAttr = "rlx_exec.state";
/// On an argument: a second name to bind it by.
constexpr StringLiteral kAliasAttr = "rlx_exec.alias";

/// On an `rlx.custom`: its position among the artifact's calls of kernels.
constexpr StringLiteral kCallAttr = "rlx_exec.call";
/// Once memory is planned, the size of its arena in bytes.
constexpr StringLiteral kArenaSizeAttr = "rlx_exec.arena_size";

/// Likewise, for each result the donated argument that it is in, or -1.
constexpr StringLiteral kResultHomesAttr = "rlx_exec.result_homes";

// Attributes of kernels and of the ops in them.

constexpr StringLiteral kKernelAttr = "rlx_exec.kernel";
/// On a kernel: how its back end is to run it, as a dictionary of numbers.
constexpr StringLiteral kScheduleAttr = "rlx_exec.schedule";
/// On a kernel's argument: a launch may give another one the same memory.
constexpr StringLiteral kInPlaceAttr = "rlx_exec.in_place";
/// On a linalg op: the matmul generator is to compile it.
constexpr StringLiteral kContractionAttr = "rlx_exec.contraction";
/// On a quantized product, and then on the multiplication in its body: the
/// weights are in pairs along the summed axis, as `rlx.quantize` makes them.
constexpr StringLiteral kPairsFitAttr = "rlx_exec.pairs_fit";
/// On each linalg op of a kernel that has several: which of its loops are the
/// kernel's rows. An op reads only the current row of the ops before it.
constexpr StringLiteral kRowLoopsAttr = "rlx_exec.row_loops";

/// The bytes that an element takes in memory. An `i1` takes one.
int64_t getElementSize(Type type);
int64_t getByteSize(ShapedType staticType);

/// The extents of a tensor, from the op that allocated it where there is one,
/// so that asking for them does not keep the tensor alive.
Shape getTensorSizes(ImplicitLocOpBuilder &b, Value tensor);
Value createEmpty(ImplicitLocOpBuilder &b, ArrayRef<Index> shape,
                  Type elementType);

} // namespace mlir::rlx::exec

#endif // RLX_DIALECT_EXEC_EXEC_H
