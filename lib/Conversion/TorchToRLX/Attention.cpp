#include "Rules.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

namespace {
/// The operands of `rlx.attention`, for those of PyTorch's.
struct Attention {
  Attention(Call &b, Term query, Term key, Term value,
            std::optional<Term> given, bool isCausal,
            std::optional<double> factor, double dropout);

  /// Makes one axis of the batch, after broadcasting it.
  Term merge(Term x) const;
  Term restore(Term y) const {
    Shape shape(batch);
    llvm::append_range(shape, ArrayRef<Index>(y.shape()).take_back(
                                  std::min<int64_t>(rank, 3)));
    return y.reshape(shape);
  }
  Term getCausalMask() const {
    return b.range(k.extent(2)) <= b.range(q.extent(2)).unsqueeze(1);
  }

  template <typename OpT, typename... Extra>
  Term build(Extra... extra) const {
    return b.make<OpT>(q, k, v, extra..., HeadLayout::Bhsd, kind, nullptr,
                       scale, nullptr, nullptr);
  }
  Term computeLogSumExp() const;

  Call &b;
  int64_t rank;
  Shape batch;
  Term q, k, v, mask;
  MaskKind kind = MaskKind::None;
  FloatAttr scale;
};
} // namespace

static Term withRank(Term x, int64_t rank) {
  Shape shape = x.shape();
  shape.insert(shape.begin(), std::max<int64_t>(rank - x.rank(), 0), 1);
  return x.rank() < rank ? x.reshape(shape) : x;
}

Term Attention::merge(Term x) const {
  x = withRank(x, 4);
  if (x.rank() == 4 && batch.size() <= 1 &&
      (batch.empty() || !x.extent(0).is(1)))
    return x;
  Shape inner(ArrayRef<Index>(x.shape()).take_back(3)), whole = batch;
  whole.append(inner);
  inner.insert(inner.begin(), product(batch));
  return x.expand(whole).reshape(inner);
}

Attention::Attention(Call &b, Term query, Term key, Term value,
                     std::optional<Term> given, bool isCausal,
                     std::optional<double> factor, double dropout)
    : b(b), rank(std::max({query.rank(), key.rank(), value.rank()})) {
  b.require(dropout == 0,
            "its results would not be reproducible; export in eval mode");
  for (Term x : {query, key, value})
    batch = ShapeInference().broadcast(
        batch,
        ArrayRef<Index>(x.shape()).drop_back(std::min<int64_t>(x.rank(), 3)));
  q = merge(query);
  k = merge(key);
  v = merge(value);
  if (q.extent(1).is(1) && !k.extent(1).is(1))
    q = q.expand({q.extent(0), k.extent(1), q.extent(2), q.extent(3)});
  if (factor)
    scale = b.getF64FloatAttr(*factor);
  if (given)
    mask = given->rank() <= 4 && batch.size() <= 1 ? withRank(*given, 4)
                                                   : merge(*given);
  // rlx puts the last query beside the last key, and PyTorch the first ones.
  if (isCausal && !mask && q.extent(2).isSameAs(k.extent(2))) {
    kind = MaskKind::Causal;
    return;
  }
  bool isBoolean = !mask || mask.getElementType().isInteger(1);
  if (isCausal)
    mask = !mask       ? withRank(getCausalMask(), 4)
           : isBoolean ? mask & getCausalMask()
                       : where(getCausalMask(), mask, -HUGE_VAL);
  if (mask && !isBoolean)
    mask = mask.cast(q.getElementType());
  if (mask)
    kind = isBoolean ? MaskKind::Boolean : MaskKind::Bias;
}

Term Attention::computeLogSumExp() const {
  Term heads =
      b.range(q.extent(1)) / b.number(q.extent(1) / max(k.extent(1), 1));
  Term scores = matmul(b(q), b(k).gather(heads, 1).transposed());
  scores = scale
               ? scores * scale.getValueAsDouble()
               : scores * rsqrt(b.number(q.extent(3), scores.getElementType()));
  if (kind == MaskKind::Bias)
    scores = scores + b(mask);
  else if (kind != MaskKind::None)
    scores = where(mask ? mask : getCausalMask(), scores, -HUGE_VAL);
  Term top = scores.reduceKeeping(ReduceKind::Max, -1);
  Term sum = top + log(exp(scores - top).reduceKeeping(ReduceKind::Sum, -1));
  return where(equal(top, -HUGE_VAL), 0, sum).at(-1, 0);
}

void aten::populateAttentionRules(Rules &rules) {
  using Mask = std::optional<Term>;
  using Scale = std::optional<double>;
  using Heads = Ranked<4, 4>;
  rules.add("scaled_dot_product_attention",
            [](Call &b, Ranked<2> q, Ranked<2> k, Ranked<2> v, Mask mask,
               double dropout, bool isCausal, Scale scale, Rest) {
              Attention attention(b, q, k, v, mask, isCausal, scale, dropout);
              return attention.restore(
                  attention.build<AttentionOp>(Value(attention.mask)));
            });
  rules.add("_scaled_dot_product_flash_attention_for_cpu",
            [](Call &b, Heads q, Heads k, Heads v, double dropout,
               bool isCausal, Mask mask, Scale scale) -> Results {
              Attention attention(b, q, k, v, mask, isCausal, scale, dropout);
              return {attention.build<AttentionOp>(Value(attention.mask)),
                      b.isUsed(1) ? attention.computeLogSumExp() : Term()};
            });
  rules.add("_scaled_dot_product_flash_attention_for_cpu_backward",
            [](Call &b, Heads dy, Heads q, Heads k, Heads v, Ignored, Ignored,
               double dropout, bool isCausal, Mask mask, Scale scale) {
              Attention attention(b, q, k, v, mask, isCausal, scale, dropout);
              Results gradients;
              using enum AttentionOperand;
              for (AttentionOperand operand : {Q, K, V})
                gradients.push_back(attention.build<AttentionBackwardOp>(
                    Value(dy), Value(attention.mask), operand));
              return gradients;
            });
}
