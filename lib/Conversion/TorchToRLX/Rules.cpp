#include "Rules.h"

#include "rlx/Conversion/TorchToRLX/TorchToRLX.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;
using Kind = Datum::Kind;

Expectation aten::read(Call &b, const Datum &x, Term &out) {
  out = x.term;
  return x.is(Kind::Tensor) ? nullptr : "a tensor";
}

Expectation aten::read(Call &b, const Datum &x, ComplexTerm &out) {
  if (!x.term)
    return "a tensor or a number";
  out = {x.term,
         x.imag ? x.imag : b.zeros(x.term.shape(), x.term.getElementType())};
  return nullptr;
}

Expectation aten::read(Call &b, const Datum &x, Index &out) {
  if (!x.is(Kind::Number) || !x.term.getElementType().isInteger())
    return "an integer";
  std::optional<int64_t> constant = getConstantIndex(x.term);
  out = constant ? *constant : readExtent(b, x.term);
  return nullptr;
}

Expectation aten::read(Call &b, const Datum &x, int64_t &out) {
  Index index;
  if (read(b, x, index) || !index.isStatic())
    return "a constant integer";
  out = index.getStatic();
  return nullptr;
}

Expectation aten::read(Call &b, const Datum &x, double &out) {
  out = x.getConstant().value_or(0);
  return x.getConstant() ? nullptr : "a constant number";
}

Expectation aten::read(Call &b, const Datum &x, bool &out) {
  out = x.getConstant() != 0;
  return x.getConstant() ? nullptr : "a constant boolean";
}

Expectation aten::read(Call &b, const Datum &x, StringRef &out) {
  out = x.text;
  return x.is(Kind::String) ? nullptr : "a string";
}

Expectation aten::read(Call &b, const Datum &x, Operand &out) {
  out = {x};
  return x.is(Kind::Tensor) || x.is(Kind::Number) ? nullptr
                                                  : "a tensor or a number";
}

Expectation aten::read(Call &b, const Datum &x, Sequence &out) {
  if (!x.is(Kind::Tensor))
    return "a tensor";
  out = {x.term.rank() == 0 ? x.term.unsqueeze(0) : x.term};
  return nullptr;
}

Expectation aten::read(Call &b, const Datum &x, Axis &out) {
  if (Expectation expected = read(b, x, out.value))
    return expected;
  out.value = b.normalize(
      out.value, std::max<int64_t>(b.getOperands().front().term.rank(), 1));
  return nullptr;
}

Expectation aten::read(Call &b, const Datum &x, Axes &out) {
  std::optional<SmallVector<Axis>> axes;
  if (Expectation expected = read(b, x, axes))
    return expected;
  for (Axis axis : axes.value_or(SmallVector<Axis>())) {
    if (llvm::is_contained(out, axis.value))
      return "distinct axes";
    out.push_back(axis);
  }
  return nullptr;
}

Expectation aten::read(Call &b, const Datum &x, Sizes &out) {
  if (Expectation expected = read(b, x, static_cast<Shape &>(out)))
    return expected;
  if (llvm::any_of(out, [](Index size) { return size.getStaticOr(0) < 0; }))
    return "sizes of 0 or more";
  return failed(ShapeInference().addResult(out)) ? "at most 2^48 elements"
                                                 : nullptr;
}

void Rules::insert(llvm::StringMap<Rule> &table, const Twine &names,
                   const Rule &rule) {
  std::string text = names.str();
  for (StringRef name : llvm::split(text, ' '))
    if (name.starts_with("prim") || name.starts_with("quantized_decomposed.") ||
        name.starts_with("transformers."))
      table[("torch." + name).str()] = rule;
    else if (!name.empty())
      table[("torch.aten." + name).str()] = rule;
}

bool Rules::checkCount(Call &b, size_t count, bool isOpen) {
  size_t given = b.getOperands().size();
  return b.require(isOpen ? given >= count : given == count,
                   "expected " + Twine(count) + " operands, got " +
                       Twine(given));
}

const Rules &Rules::get() {
  static const Rules rules = [] {
    Rules all;
    for (PopulateRules *populate :
         {populateActivationRules,    populateAttentionRules,
          populateComplexRules,       populateContractionRules,
          populateConvolutionRules,   populateElementwiseRules,
          populateGridSamplingRules,  populateIndexingRules,
          populateLinearAlgebraRules, populateMovementRules,
          populateNormalizationRules, populateNumberRules,
          populatePoolingRules,       populateQuantizedRules,
          populateRecurrentRules,     populateReductionRules,
          populateResamplingRules,    populateScatterRules,
          populateSourceRules,        populateSpecialFunctionRules})
      populate(all);
    return all;
  }();
  return rules;
}

bool rlx::importsTorchOp(StringRef name) {
  return Rules::get().real.contains(name) ||
         Rules::get().complex.contains(name);
}
