#include "Rules.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

namespace {
using Mask = std::optional<Term>;
using Scale = std::optional<double>;
using Heads = Ranked<4, 4>;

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
  Term getCausalMask(Index ahead = 0) const {
    return b.range(k.extent(2)) <=
           b.range(q.extent(2)).unsqueeze(1) + b.number(ahead);
  }

  template <typename OpT, typename... Extra>
  Term build(Extra... extra) const {
    return b.make<OpT>(q, k, v, extra..., HeadLayout::Bhsd, kind, nullptr,
                       scale, nullptr, nullptr);
  }
  /// For PyTorch's flash attention, which puts the last query beside the last
  /// key.
  Attention &alignEnds(bool isCausal) {
    kind = isCausal ? MaskKind::Causal : kind;
    return *this;
  }
  /// Of keys or values, with a head for each of the queries'.
  Term repeatHeads(Term x) const {
    return b(x).gather(
        b.range(q.extent(1)) / b.number(q.extent(1) / max(k.extent(1), 1)), 1);
  }
  Term computeScores() const;
  Term computeLogSumExp() const;
  /// The results of one of PyTorch's kernels.
  Results attend() const;
  /// The gradients of the queries, the keys and the values.
  Results differentiate(Term dy) const;
  Term differentiateBias(Term dy) const;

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

Term Attention::computeScores() const {
  Term scores = matmul(b(q), repeatHeads(k).transposed());
  scores = scale
               ? scores * scale.getValueAsDouble()
               : scores * rsqrt(b.number(q.extent(3), scores.getElementType()));
  if (kind == MaskKind::Causal)
    return where(getCausalMask(k.extent(2) - q.extent(2)), scores, -HUGE_VAL);
  if (kind == MaskKind::Bias)
    return scores + b(mask);
  return mask ? where(mask, scores, -HUGE_VAL) : scores;
}

Term Attention::computeLogSumExp() const {
  Term scores = computeScores();
  Term top = scores.reduceKeeping(ReduceKind::Max, -1);
  Term sum = top + log(exp(scores - top).reduceKeeping(ReduceKind::Sum, -1));
  return where(equal(top, -HUGE_VAL), 0, sum).at(-1, 0);
}

Results Attention::attend() const {
  Results results = build<AttentionOp>(Value(mask));
  results.resize(std::max(b.getNumResults(), 2U));
  // Each kernel has a shape of its own for these.
  if (RankedTensorType type = b.getResultType(1); type && b.isUsed(1)) {
    Term sums = computeLogSumExp();
    if (type.getRank() == 4)
      sums = sums.unsqueeze(3);
    else if (type.getRank() == 3 && !type.isDynamicDim(2))
      sums = sums.padTo(2, type.getDimSize(2));
    results[1] = sums;
  }
  // The rest are for packed batches, dropout and debugging.
  for (unsigned i : llvm::seq<unsigned>(2, results.size())) {
    RankedTensorType type = b.getResultType(i);
    if (b.isUsed(i) && type && type.hasStaticShape())
      results[i] = b.zeros(llvm::to_vector_of<Index>(type.getShape()),
                           type.getElementType());
  }
  return results;
}

Results Attention::differentiate(Term dy) const {
  Results gradients;
  using enum AttentionOperand;
  for (AttentionOperand operand : {Q, K, V})
    gradients.push_back(
        build<AttentionBackwardOp>(Value(dy), Value(mask), operand));
  return gradients;
}

Term Attention::differentiateBias(Term dy) const {
  Term weights = exp(computeScores() - computeLogSumExp().unsqueeze(3)),
       change = matmul(b(dy), repeatHeads(v).transposed());
  return weights *
         (change - (weights * change).reduceKeeping(ReduceKind::Sum, -1));
}

/// The kernels that PyTorch chooses among on an accelerator.
static void populateKernelRules(Rules &rules) {
  rules.add("_scaled_dot_product_flash_attention",
            [](Call &b, Heads q, Heads k, Heads v, double dropout,
               bool isCausal, bool debugs, Scale scale) {
              b.require(!debugs, "it gives no mask for debugging");
              return Attention(b, q, k, v, {}, false, scale, dropout)
                  .alignEnds(isCausal)
                  .attend();
            });
  rules.add("_scaled_dot_product_flash_attention_backward",
            [](Call &b, Heads dy, Heads q, Heads k, Heads v, Ignored, Ignored,
               Ignored, Ignored, Ignored, Ignored, double dropout,
               bool isCausal, Ignored, Ignored, Scale scale) {
              return Attention(b, q, k, v, {}, false, scale, dropout)
                  .alignEnds(isCausal)
                  .differentiate(dy);
            });
  rules.add(
      "_scaled_dot_product_efficient_attention",
      [](Call &b, Heads q, Heads k, Heads v, Mask bias, Ignored, double dropout,
         bool isCausal, Scale scale) {
        Results results =
            Attention(b, q, k, v, bias, isCausal, scale, dropout).attend();
        if (Term &sums = results[1].term;
            sums && b.getResultType(1).getShape().back() < 0)
          sums = sums.padTo(2, (q.extent(2) + 31) / 32 * 32);
        return results;
      });
  rules.add("_scaled_dot_product_efficient_attention_backward",
            [](Call &b, Heads dy, Heads q, Heads k, Heads v, Mask bias, Ignored,
               Ignored, Ignored, Ignored, double dropout, Ignored,
               bool isCausal, Scale scale) {
              Attention attention(b, q, k, v, bias, isCausal, scale, dropout);
              Results gradients = attention.differentiate(dy);
              gradients.push_back(
                  bias && b.isUsed(3)
                      ? attention.differentiateBias(dy).sumTo(*bias)
                      : Term());
              return gradients;
            });
  rules.add(
      "_scaled_dot_product_cudnn_attention",
      [](Call &b, Heads q, Heads k, Heads v, Mask bias, Ignored, double dropout,
         bool isCausal, bool debugs, Scale scale) {
        b.require(!debugs, "it gives no mask for debugging");
        return Attention(b, q, k, v, bias, isCausal, scale, dropout).attend();
      });
  rules.add("_scaled_dot_product_cudnn_attention_backward",
            [](Call &b, Heads dy, Heads q, Heads k, Heads v, Ignored, Ignored,
               Ignored, Ignored, Mask bias, Ignored, Ignored, Ignored, Ignored,
               double dropout, bool isCausal, Scale scale) {
              return Attention(b, q, k, v, bias, isCausal, scale, dropout)
                  .differentiate(dy);
            });
}

void aten::populateAttentionRules(Rules &rules) {
  populateKernelRules(rules);
  rules.add("scaled_dot_product_attention",
            [](Call &b, Ranked<2> q, Ranked<2> k, Ranked<2> v, Mask mask,
               double dropout, bool isCausal, Scale scale, Rest) {
              Attention attention(b, q, k, v, mask, isCausal, scale, dropout);
              return attention.restore(
                  attention.build<AttentionOp>(Value(attention.mask)));
            });
  rules.add(
      "_scaled_dot_product_flash_attention_for_cpu",
      [](Call &b, Heads q, Heads k, Heads v, double dropout, bool isCausal,
         Mask mask, Scale scale) {
        return Attention(b, q, k, v, mask, isCausal, scale, dropout).attend();
      });
  rules.add("_scaled_dot_product_flash_attention_for_cpu_backward",
            [](Call &b, Heads dy, Heads q, Heads k, Heads v, Ignored, Ignored,
               double dropout, bool isCausal, Mask mask, Scale scale) {
              return Attention(b, q, k, v, mask, isCausal, scale, dropout)
                  .differentiate(dy);
            });
}
