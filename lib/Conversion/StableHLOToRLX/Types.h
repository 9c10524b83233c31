#ifndef RLX_LIB_CONVERSION_STABLEHLOTORLX_TYPES_H
#define RLX_LIB_CONVERSION_STABLEHLOTORLX_TYPES_H

// Takes the types that rlx has not out of a program, before it is imported.
//
// A value of such a type is kept as its parts: the tensors of a tuple, the real
// and the imaginary part, or the codes of short numbers. Until all its users
// have been expanded too, an unrealized cast stands for the whole.

#include "Importer.h"

#include "rlx/Conversion/Utils/Codes.h"

namespace mlir::rlx {

bool isInputOp(Operation *op);

/// An op that it has no rule for is left for the importer to report.
void expandTypes(ModuleOp module);

/// Leaves tensors of integer codes in place of those of quantized types.
LogicalResult expandQuantizedTypes(ModuleOp module);

/// The builder that a rule gets for expanding one op.
class Expander : public Importer {
public:
  using Importer::Importer;

  Terms split(Value whole);
  /// Replaces the op. `parts` has those of each result in turn.
  LogicalResult finishParts(ArrayRef<Term> parts);
  /// The op on other operands, and with `elementType` in place of the element
  /// type of the results that are to be expanded.
  Terms cloneOn(ArrayRef<Term> operands, Type elementType);
};

LogicalResult expandComplex(Operation *op, Expander &b);
LogicalResult expandCodes(Operation *op, Expander &b);
/// Imports a call of LAPACK, real or complex. Returns nothing for any other.
std::optional<LogicalResult> importLAPACK(stablehlo::CustomCallOp op,
                                          Expander &b);

/// What `bitcast_convert` does from `from` to `to`, on their storage types.
Term reinterpret(Importer &b, Term x, RankedTensorType from,
                 RankedTensorType to);

} // namespace mlir::rlx

#endif // RLX_LIB_CONVERSION_STABLEHLOTORLX_TYPES_H
