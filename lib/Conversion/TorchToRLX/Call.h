#ifndef RLX_LIB_CONVERSION_TORCHTORLX_CALL_H
#define RLX_LIB_CONVERSION_TORCHTORLX_CALL_H

// The importer evaluates a function of the `torch` dialect op by op, and builds
// rlx ops for what is not known until a call.

#include "rlx/Dialect/RLX/Utils/ComplexTerm.h"
#include "rlx/Dialect/RLX/Utils/Extents.h"

#include <vector>

namespace mlir::rlx::aten {

/// What a value of the `torch` dialect is.
struct Datum {
  enum class Kind {
    None,
    Tensor,
    Complex,
    /// Python's: a scalar of `i1`, `i64` or `f64`.
    Number,
    String,
    List,
    /// The result of an op that has been refused.
    Unknown,
  };

  Datum() = default;
  explicit Datum(Kind kind, Term term = {}) : kind(kind), term(term) {}
  /*implicit*/ Datum(Term tensor)
      : kind(tensor ? Kind::Tensor : Kind::None), term(tensor) {}
  /*implicit*/ Datum(ComplexTerm z)
      : kind(Kind::Complex), term(z.re), imag(z.im) {}
  static Datum makeList(std::vector<Datum> items);

  bool is(Kind other) const { return kind == other; }
  /// The value of a number or a scalar that is a constant.
  std::optional<double> getConstant() const;

  Kind kind = Kind::None;
  Term term, imag;
  StringRef text;
  std::vector<Datum> items;
};

/// A rule may give more results than its op has, and none for an unused one.
struct Results : SmallVector<Datum, 1> {
  using SmallVector::SmallVector;
  /*implicit*/ Results(Datum one) { push_back(std::move(one)); }
  /*implicit*/ Results(Term one) { push_back(one); }
  /*implicit*/ Results(ComplexTerm one) { push_back(one); }
};

/// The rlx type of a tensor or a number, or of a complex tensor's parts. Null
/// for anything else.
RankedTensorType convertType(Type type);

/// The builder that a rule gets. Whatever tensors the rule returns are cast to
/// the op's element types, and checked against its shapes.
class Call : public Formula {
public:
  using Formula::Formula;

  /// Makes `next` the op that is being imported.
  void begin(Operation *next, ArrayRef<Datum> given);
  ArrayRef<Datum> getOperands() const { return operands; }

  /// Only the first reason counts.
  Results fail(const Twine &reason);
  /// Returns `holds`, and fails if it is false.
  bool require(bool holds, const Twine &reason);
  StringRef getFailure() const { return failure; }

  /// The element type of the op's first result, or of its parts.
  Type getElementType() const;
  /// The declared type of a result, if it is a tensor or a number.
  RankedTensorType getResultType(unsigned i = 0) const {
    return i < getNumResults() ? convertType(op->getResult(i).getType())
                               : nullptr;
  }
  unsigned getNumResults() const { return op->getNumResults(); }
  bool hasComplexResult() const;
  bool isUsed(unsigned result) const;
  /// How many values the op's one result, a list, is unpacked into, if it is.
  Index getNumUnpacked() const;

  /// A tensor or a number, in the result's element type.
  Term asResult(const Datum &x) const { return x.term.cast(getElementType()); }
  /// Likewise, but in `f32` for shorter floats, as PyTorch computes.
  Term promote(const Datum &x) const {
    return x.term.cast(getAccumulatorType(getElementType()));
  }
  /// `x * factor`, without the product if that is a constant 1.
  Term scale(Term x, const Datum &factor);
  Datum wrap(Index integer) {
    return Datum(Datum::Kind::Number, number(integer));
  }

  template <typename OpT, typename... Args>
  Term make(Args &&...args) {
    return term(OpT::create(*this, std::forward<Args>(args)...)->getResult(0));
  }

  /// Counts from the front. Fails and gives 0 if there is no such axis.
  int64_t normalize(int64_t axis, int64_t rank);
  /// A position that may count from the end, counted from the front.
  Index wrapAround(Index position, Index extent);
  Index select(Value condition, Index onTrue, Index onFalse);
  /// `a < b`, as an `i1`.
  Value isLess(Index a, Index b);
  Shape broadcastShapes(ArrayRef<Term> tensors);

  /// Makes a call fail unless all of `conditions` hold.
  void assertAll(Term conditions, const Twine &message);
  /// `indices` as `i64`, once a call has checked that they lie in the extent,
  /// or with `wraps`, that they count from its end. rlx would clamp or drop
  /// them.
  Term checkIndices(Term indices, Index extent, bool wraps = false);

private:
  ArrayRef<Datum> operands;
  std::string failure;
};

/// What `torch.result_type` gives, for tensors and numbers.
Type getCommonType(const Datum &a, const Datum &b);

bool isComplex(Type type);
/// The element type of a tensor of 8-bit floats, else null. Such a tensor is
/// evaluated as its values in `f32`.
Type getShortFloat(Type type);

} // namespace mlir::rlx::aten

#endif // RLX_LIB_CONVERSION_TORCHTORLX_CALL_H
