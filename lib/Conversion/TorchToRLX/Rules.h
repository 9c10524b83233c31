#ifndef RLX_LIB_CONVERSION_TORCHTORLX_RULES_H
#define RLX_LIB_CONVERSION_TORCHTORLX_RULES_H

// A rule is a function of a `Call` and of the op's operands. The types of its
// parameters say what the operands must be, and they are checked before it
// runs.

#include "Call.h"

#include "llvm/ADT/StringMap.h"

#include <functional>

namespace mlir::rlx::aten {

// Besides these a rule may take a `Term`, a `ComplexTerm`, an `Index`; an
// `int64_t`, a `double`, a `bool` or a `StringRef` that is a constant; and a
// `SmallVector` or a `std::optional` of any.

/// A tensor or a number.
struct Operand : Datum {};
/// A tensor whose rank lies in a range.
template <int64_t lowest, int64_t highest = INT64_MAX>
struct Ranked : Term {};
/// A tensor, with a scalar as a vector of one, so that it has the axis 0.
struct Sequence : Term {};
/// An axis of the first operand, counted from the front.
struct Axis {
  /*implicit*/ operator int64_t() const { return value; }
  int64_t value = 0;
};
/// Distinct ones. `none` is an empty list.
struct Axes : SmallVector<int64_t> {};
/// Extents, none of which is negative.
struct Sizes : Shape {};
struct Ignored {};
/// All remaining operands, such as the layout and the device.
struct Rest {};
using Ints = SmallVector<int64_t>;

// Each of these returns what it expected, if `x` is not that.

using Expectation = const char *;
Expectation read(Call &b, const Datum &x, Term &out);
Expectation read(Call &b, const Datum &x, ComplexTerm &out);
Expectation read(Call &b, const Datum &x, Index &out);
Expectation read(Call &b, const Datum &x, int64_t &out);
Expectation read(Call &b, const Datum &x, double &out);
Expectation read(Call &b, const Datum &x, bool &out);
Expectation read(Call &b, const Datum &x, StringRef &out);
Expectation read(Call &b, const Datum &x, Operand &out);
Expectation read(Call &b, const Datum &x, Sequence &out);
Expectation read(Call &b, const Datum &x, Axis &out);
Expectation read(Call &b, const Datum &x, Axes &out);
Expectation read(Call &b, const Datum &x, Sizes &out);
inline Expectation read(Call &, const Datum &, Ignored &) { return nullptr; }

template <int64_t lowest, int64_t highest>
Expectation read(Call &b, const Datum &x, Ranked<lowest, highest> &out) {
  if (Expectation expected = read(b, x, static_cast<Term &>(out)))
    return expected;
  return out.rank() < lowest    ? "a tensor of a higher rank"
         : out.rank() > highest ? "a tensor of a lower rank"
                                : nullptr;
}

template <typename T>
Expectation read(Call &b, const Datum &x, std::optional<T> &out) {
  return x.is(Datum::Kind::None) ? nullptr : read(b, x, out.emplace());
}

template <typename T, unsigned inlineSize>
Expectation read(Call &b, const Datum &x, SmallVector<T, inlineSize> &out) {
  if (!x.is(Datum::Kind::List))
    return "a list";
  for (const Datum &item : x.items)
    if (Expectation expected = read(b, item, out.emplace_back()))
      return expected;
  return nullptr;
}

class Rules {
public:
  struct Rule {
    std::function<Results(Call &)> apply;
    /// It is applied to each part of a complex tensor.
    bool isLinear = false;
  };

  static const Rules &get();

  /// `names` has spaces between them, and leaves out `torch.aten.`.
  template <typename Function>
  void add(const Twine &names, Function function) {
    insert(real, names, {adapt(std::function(std::move(function)))});
  }
  template <typename Function>
  void addLinear(const Twine &names, Function function) {
    insert(real, names, {adapt(std::function(function)), /*isLinear=*/true});
  }
  /// For when an operand or a result is complex.
  template <typename Function>
  void addComplex(const Twine &names, Function function) {
    insert(complex, names, {adapt(std::function(function))});
  }

  /// By the full name of an op.
  llvm::StringMap<Rule> real, complex;

private:
  static void insert(llvm::StringMap<Rule> &table, const Twine &names,
                     const Rule &rule);
  static bool checkCount(Call &b, size_t count, bool isOpen);

  template <typename T>
  static bool readOperand(Call &b, size_t position, T &out) {
    if constexpr (!std::is_same_v<T, Rest>)
      if (Expectation expected = read(b, b.getOperands()[position], out))
        b.fail("expected " + Twine(expected) + " for operand " +
               Twine(position));
    return b.getFailure().empty();
  }

  template <typename Result, typename... Params>
  static std::function<Results(Call &)>
  adapt(std::function<Result(Call &, Params...)> function) {
    return [function = std::move(function)](Call &b) -> Results {
      constexpr bool isOpen =
          (std::is_same_v<std::decay_t<Params>, Rest> || ...);
      auto call = [&](auto &&...values) -> Results {
        size_t next = 0;
        if ((checkCount(b, sizeof...(Params) - isOpen, isOpen) && ... &&
             readOperand(b, next++, values)))
          return function(b, values...);
        return {};
      };
      return call(std::decay_t<Params>()...);
    };
  }
};

using PopulateRules = void(Rules &);
PopulateRules populateActivationRules, populateAttentionRules,
    populateComplexRules, populateContractionRules, populateConvolutionRules,
    populateElementwiseRules, populateGridSamplingRules, populateIndexingRules,
    populateLinearAlgebraRules, populateMovementRules,
    populateNormalizationRules, populateNumberRules, populatePoolingRules,
    populateQuantizedRules, populateRecurrentRules, populateReductionRules,
    populateResamplingRules, populateScatterRules, populateSourceRules,
    populateSpecialFunctionRules;

} // namespace mlir::rlx::aten

#endif // RLX_LIB_CONVERSION_TORCHTORLX_RULES_H
