#ifndef RLX_LIB_TRACE_SCHEMA_H
#define RLX_LIB_TRACE_SCHEMA_H

// What each rlx op takes, as generated from ODS, and the text that a builder
// gives it in.

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace mlir::rlx {

struct OpParameter {
  enum class Kind {
    // Operands.
    Tensor,
    Tensors,
    Condition,
    Extent,
    Extents,
    /// Operands, and the attribute `static_<name>`.
    MixedList,
    // Attributes.
    Integer,
    Integers,
    Real,
    /// A number of the first operand's element type.
    Element,
    /// A scalar of the result's.
    Literal,
    Flag,
    Boolean,
    Booleans,
    String,
    Dictionary,
    Enum,
  };

  bool isOperand() const { return kind <= Kind::MixedList; }
  SmallVector<StringRef> getCases() const;

  StringRef name;
  Kind kind;
  bool isRequired;
  /// Those of an enumeration, in order, with spaces between them.
  StringRef cases;
};

struct OpSchema {
  StringRef name;
  size_t numRegions;
  std::vector<OpParameter> parameters;
};

/// An op as a builder asks for it, like `reduce kind=sum axes=[0, 1] keep_dim`.
struct OpRequest {
  /// A single value is a list of one.
  using Words = SmallVector<std::string, 2>;

  /// The operands that the text does not mention go to the op's tensors in
  /// order, as if it did. A kind of `unary`, `binary` or `compare` is an op
  /// too.
  static llvm::Expected<OpRequest> parse(StringRef text, size_t numOperands);

  const OpSchema *schema = nullptr;
  /// By the name of a parameter, or `type`.
  llvm::StringMap<Words> arguments;
};

} // namespace mlir::rlx

#endif // RLX_LIB_TRACE_SCHEMA_H
