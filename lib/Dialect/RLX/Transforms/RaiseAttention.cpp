// An einsum may put its axes in any order, so each axis goes by a label: its
// position in the softmax. The keys' label also serves for the channels of the
// values. Axes of extent 1 have no label, and may come and go.

#include "Band.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rlx;

using Axes = SmallVector<int64_t>;

namespace {
/// A tensor, and its axis for each label.
struct Labelled {
  /// Steps back to the operand of an elementwise op.
  Labelled getOperand(Value operand) const {
    return {operand, getOperandAxes(value, operand, axes)};
  }

  Axes getAxes(ArrayRef<int64_t> labels) const {
    return llvm::map_to_vector(labels,
                               [&](int64_t label) { return axes[label]; });
  }

  Value value;
  Axes axes;
};

/// A `dot_general`, or a `matmul` that broadcasts nothing.
struct Product {
  explicit Product(Operation *candidate);
  explicit operator bool() const { return op != nullptr; }

  Operation *op = nullptr;
  std::array<DotGeneralOp::OperandAxes, 2> axes;
};

/// What lies between the first product and the softmax.
struct Scores {
  explicit Scores(SoftmaxOp softmax);

  Labelled product, mask, bias;
  bool dropsWhereTrue = false;
  double scale = 1, fill = -HUGE_VAL;
  std::optional<double> cap;

private:
  void skipMoves();
  double skipFactors();
  bool stepBack(Value operand);
};
} // namespace

Product::Product(Operation *candidate) {
  if (auto dot = dyn_cast_if_present<DotGeneralOp>(candidate)) {
    op = dot;
    axes = {dot.getLhsAxes(), dot.getRhsAxes()};
  }
  auto plain = dyn_cast_if_present<MatmulOp>(candidate);
  if (!plain || plain.getLhs().getType().getShape().drop_back(2) !=
                    plain.getRhs().getType().getShape().drop_back(2))
    return;
  op = plain;
  int64_t rows = getRank(plain) - 2;
  Axes batch = getOtherAxes({}, rows);
  axes = {{{batch, {rows}, {rows + 1}}, {batch, {rows + 1}, {rows}}}};
}

/// `matchMove`, which also steps over a cast between floats. In half precision
/// programs have those around the softmax.
static Value matchMoveOrCast(Value value, MutableArrayRef<int64_t> axes) {
  auto cast = value.getDefiningOp<CastOp>();
  return cast && isFloat(cast.getInput()) ? cast.getInput()
                                          : matchMove(value, axes);
}

/// A constant that scales, as programs spell one.
static std::optional<double> matchFactor(Value value) {
  if (std::optional<double> x = matchScalar(matchUnary(value, UnaryKind::Sqrt)))
    return std::sqrt(*x);
  if (std::optional<double> x =
          matchScalar(matchUnary(value, UnaryKind::Rsqrt)))
    return 1 / std::sqrt(*x);
  return matchScalar(value);
}

/// Scores that something else reads would have to be computed twice.
bool Scores::stepBack(Value operand) {
  if (operand.getType() != product.value.getType() || !operand.hasOneUse())
    return false;
  product.value = operand;
  skipMoves();
  return true;
}

void Scores::skipMoves() {
  for (Labelled next = product;
       (next.value = matchMoveOrCast(next.value, next.axes)) &&
       next.value.hasOneUse();)
    product = next;
}

double Scores::skipFactors() {
  double factor = 1;
  while (auto op = product.value.getDefiningOp<BinaryOp>()) {
    std::optional<double> left = matchFactor(op.getLhs());
    std::optional<double> right = matchFactor(op.getRhs());
    if (op.getKind() == BinaryKind::Div && right && stepBack(op.getLhs()))
      factor /= *right;
    else if (op.getKind() == BinaryKind::Mul && (left || right) &&
             stepBack(right ? op.getLhs() : op.getRhs()))
      factor *= right ? *right : *left;
    else
      break;
  }
  return factor;
}

/// Whether `value` may be scores, and not the bias that is added to them.
static bool comesFromProduct(Value value, int depth = 0) {
  constexpr int maxDepth = 8;
  Operation *op = value.getDefiningOp();
  if (depth == maxDepth ||
      !isa_and_present<BinaryOp, CastOp, ReshapeOp, TransposeOp, UnaryOp>(op))
    return isa_and_present<DotGeneralOp, MatmulOp>(op);
  return llvm::any_of(op->getOperands(), [&](Value operand) {
    return comesFromProduct(operand, depth + 1);
  });
}

Scores::Scores(SoftmaxOp softmax) {
  product =
      Labelled{softmax, getOtherAxes({}, getRank(softmax))}.getOperand(softmax);
  if (!stepBack(softmax.getInput()))
    return;
  Labelled masked = product;
  if (auto where = product.value.getDefiningOp<WhereOp>()) {
    dropsWhereTrue = matchScalar(where.getOnTrue()).has_value();
    std::optional<double> constant =
        matchScalar(where.getOperand(dropsWhereTrue ? 1 : 2));
    if (!constant || !stepBack(where.getOperand(dropsWhereTrue ? 2 : 1)))
      return;
    mask = masked.getOperand(where.getCondition());
    fill = *constant;
  } else if (BinaryOp add = matchBinary(product.value, BinaryKind::Add)) {
    unsigned side = comesFromProduct(add.getLhs()) ? 0 : 1;
    if (!stepBack(add.getOperand(side)))
      return;
    bias = masked.getOperand(add.getOperand(1 - side));
  }
  scale = skipFactors();
  Value capped = matchUnary(product.value, UnaryKind::Tanh);
  if (capped && scale > 0 && stepBack(capped)) {
    cap = scale;
    scale *= skipFactors();
  }
}

/// For one operand of `dot`, and each of `axes` of the result, the operand's
/// axis that runs along it.
static Axes getProductAxes(const Product &dot, unsigned side,
                           ArrayRef<int64_t> axes) {
  const auto &[l, r] = dot.axes;
  Axes sources = (side == 0 ? l : r).batch;
  sources.append(side == 0 ? l.free : Axes(l.free.size(), kNoAxis));
  sources.append(side == 0 ? Axes(r.free.size(), kNoAxis) : r.free);
  return llvm::map_to_vector(axes, [&](int64_t axis) {
    return axis == kNoAxis ? kNoAxis : sources[axis];
  });
}

/// The permutation that puts some axes in `order`, and leaves the others.
static Axes getPermutation(const Axes &order, int64_t rank) {
  Axes perm = getOtherAxes({}, rank), places = order;
  llvm::sort(places);
  for (auto [place, axis] : llvm::zip_equal(places, order))
    perm[place] = axis;
  return perm;
}

/// Gives `x` one axis for each of `groups` of its axes. Those that are in none
/// have extent 1.
static Term arrange(Term x, ArrayRef<Axes> groups) {
  Shape shape = x.shape(), merged;
  Axes order;
  for (Axes group : groups) {
    llvm::erase(group, kNoAxis);
    merged.push_back(product(pick(shape, group)));
    order.append(group);
  }
  bool merges = llvm::any_of(groups, [](const Axes &group) {
    return std::ssize(group) - llvm::count(group, kNoAxis) > 1;
  });
  x = x.transpose(getPermutation(order, x.rank()));
  return !merges && getTensorType(x).getShape() == ArrayRef(getStatics(merged))
             ? x
             : x.reshape(merged);
}

namespace {
/// The operands of both products, and the role of each label.
struct Match {
  /// `side` is the operand of `dot` that would be the probabilities.
  static std::optional<Match> find(const Product &dot, unsigned side);

  LogicalResult replace(Operation *dot, PatternRewriter &rewriter) const;

  SoftmaxOp softmax;
  Scores scores;
  Labelled q, k, v, result;
  int64_t qChannels = kNoAxis, kChannels = kNoAxis;
  Axes batch, keyHeads, heads, queries, keys;

private:
  explicit Match(SoftmaxOp softmax) : softmax(softmax), scores(softmax) {}

  LogicalResult labelOperands(const Product &dot, unsigned side,
                              ArrayRef<int64_t> labels);
  LogicalResult assignRoles(bool hasBatchAndHeads);
  std::pair<MaskKind, std::optional<int64_t>> classifyMask() const;
  Term getMask(Formula &f, MaskKind kind) const;
};
} // namespace

std::optional<Match> Match::find(const Product &dot, unsigned side) {
  Value p = dot.op->getOperand(side);
  Axes labels = getOperandAxes(p, p, getOtherAxes({}, getRank(p)));
  while (Value source = p.hasOneUse() ? matchMoveOrCast(p, labels) : nullptr)
    p = source;
  auto softmax = p.getDefiningOp<SoftmaxOp>();
  if (!softmax || !p.hasOneUse() || !isFloat(dot.op->getResult(0)) ||
      normalizeAxis(softmax.getAxis(), getRank(p)) != getRank(p) - 1)
    return std::nullopt;
  Match match(softmax);
  if (!std::isfinite(match.scores.scale) ||
      failed(match.labelOperands(dot, side, labels)) ||
      failed(match.assignRoles(dot.axes[0].batch.size() > 1)))
    return std::nullopt;
  return match;
}

/// `labels` are those of the axes of the probabilities, as `dot` reads them.
LogicalResult Match::labelOperands(const Product &dot, unsigned side,
                                   ArrayRef<int64_t> labels) {
  int64_t key = getRank(softmax) - 1;
  Product first(scores.product.value.getDefiningOp());
  DotGeneralOp::OperandAxes ofP = dot.axes[side], ofV = dot.axes[1 - side];
  if (!first || !isFloat(first.op->getOperand(0)) ||
      first.axes[0].contracting.size() != 1 || ofP.contracting.size() != 1 ||
      labels[ofP.contracting[0]] != key)
    return failure();

  unsigned qSide =
      getProductAxes(first, 0, scores.product.axes)[key] != kNoAxis;
  q = {first.op->getOperand(qSide),
       getProductAxes(first, qSide, scores.product.axes)};
  k = {first.op->getOperand(1 - qSide),
       getProductAxes(first, 1 - qSide, scores.product.axes)};
  qChannels = first.axes[qSide].contracting[0];
  kChannels = first.axes[1 - qSide].contracting[0];

  Value y = dot.op->getResult(0);
  result = {y, Axes(key + 1, kNoAxis)};
  Axes all = getOperandAxes(y, y, getOtherAxes({}, getRank(y)));
  for (auto [axis, inP] :
       llvm::zip_equal(all, getProductAxes(dot, side, all))) {
    if (axis == kNoAxis)
      continue;
    int64_t label = inP == kNoAxis ? key : labels[inP];
    if (label == kNoAxis || std::exchange(result.axes[label], axis) != kNoAxis)
      return failure();
  }
  v = {dot.op->getOperand(1 - side),
       getProductAxes(dot, 1 - side, result.axes)};
  // Its channels are apart, like those of the other two.
  v.axes.push_back(std::exchange(v.axes[key], ofV.contracting[0]));
  keys = {key};
  return success(q.axes[key] == kNoAxis && k.axes[key] != kNoAxis);
}

LogicalResult Match::assignRoles(bool hasBatchAndHeads) {
  Axes shared;
  for (int64_t label : llvm::seq(keys[0])) {
    bool inQ = q.axes[label] != kNoAxis, inK = k.axes[label] != kNoAxis;
    if ((inK && !inQ) || inK != (v.axes[label] != kNoAxis))
      return failure();
    if (inK)
      (hasBatchAndHeads && label == 0 ? batch : keyHeads).push_back(label);
    else if (inQ)
      (label == keys[0] - 1 ? queries : shared).push_back(label);
  }
  heads = keyHeads;
  heads.append(shared);
  return success();
}

std::pair<MaskKind, std::optional<int64_t>> Match::classifyMask() const {
  const Labelled &mask = scores.mask;
  if (!mask.value)
    return {scores.bias.value ? MaskKind::Bias : MaskKind::None, std::nullopt};
  auto variesAlong = [&](ArrayRef<int64_t> labels) {
    return llvm::count(mask.getAxes(labels), kNoAxis) != std::ssize(labels);
  };
  Shape shape(getTensorType(softmax->getResult(0)).getShape());
  Index rows = product(pick(shape, queries)), offset = shape.back() - rows;
  std::optional<Band> band;
  if (!scores.dropsWhereTrue && offset.isStatic() &&
      variesAlong(queries) != queries.empty())
    band = Band::match(
        mask.value,
        {queries.empty() ? kNoAxis : mask.axes[queries[0]], mask.axes.back()});
  if (band && offset.is(band->highest) && band->lowest <= band->highest) {
    if (band->lowest <= 1 - rows.getStatic())
      return {MaskKind::Causal, std::nullopt};
    return {MaskKind::SlidingWindow, band->highest - band->lowest};
  }
  bool isPerKey = !variesAlong(heads) && !variesAlong(queries);
  return {isPerKey ? MaskKind::KeyPadding : MaskKind::Boolean, std::nullopt};
}

Term Match::getMask(Formula &f, MaskKind kind) const {
  if (!llvm::is_contained(
          {MaskKind::KeyPadding, MaskKind::Boolean, MaskKind::Bias}, kind))
    return {};
  const Labelled &given = kind == MaskKind::Bias ? scores.bias : scores.mask;
  Term mask = arrange(
      f.term(given.value),
      llvm::map_to_vector(given.axes, [](int64_t axis) { return Axes{axis}; }));
  if (scores.dropsWhereTrue)
    mask = equal(mask, 0);

  // Its axes are the labels now. Those that are merged broadcast together.
  SmallVector<Axes> groups{batch, heads, queries, keys};
  if (kind == MaskKind::KeyPadding)
    groups = {batch, keys};
  Shape shape = mask.shape();
  for (const Axes &group : groups)
    if (kind == MaskKind::KeyPadding || !product(pick(shape, group)).is(1))
      for (int64_t label : group) {
        const Labelled &owner = label == keys[0] ? k : q;
        shape[label] = f.shapeOf(owner.value)[owner.axes[label]];
      }
  if (ArrayRef(getStatics(shape)) != getTensorType(mask).getShape())
    mask = mask.expand(shape);
  return arrange(mask, groups);
}

LogicalResult Match::replace(Operation *dot, PatternRewriter &rewriter) const {
  Formula f(rewriter, dot);
  bool isSequenceFirst = !heads.empty() && !queries.empty() &&
                         q.axes[queries[0]] < q.axes[heads[0]];
  if (queries.empty() && !keyHeads.empty())
    isSequenceFirst = k.axes[keys[0]] < k.axes[keyHeads[0]];
  HeadLayout layout = isSequenceFirst ? HeadLayout::Bshd : HeadLayout::Bhsd;
  // The op has one type, which must hold all its operands and its result.
  auto unwiden = [](Value x) { return matchWidened(x) ? matchWidened(x) : x; };
  Type type = getElementTypeOrSelf(result.value);
  for (Value x : {q.value, k.value, v.value, scores.bias.value})
    if (Type own = x ? getElementTypeOrSelf(unwiden(x)) : type;
        !isLossless(own, type))
      type = isLossless(type, own) ? own : f.getF32Type();
  auto getOperand = [&](const Labelled &x, const Axes &ofHeads,
                        const Axes &positions, int64_t channels) -> Value {
    return arrange(f.term(unwiden(x.value)).cast(type),
                   inLayout(layout, SmallVector<Axes>{x.getAxes(batch),
                                                      x.getAxes(ofHeads),
                                                      x.getAxes(positions),
                                                      {channels}}));
  };
  auto [kind, window] = classifyMask();
  auto real = [&](std::optional<double> x) {
    return x ? f.getF64FloatAttr(*x) : nullptr;
  };
  Value queryOperand = getOperand(q, heads, queries, qChannels);
  Value keyOperand = getOperand(k, keyHeads, keys, kChannels);
  Value valueOperand = getOperand(v, keyHeads, keys, v.axes.back());
  Term mask = getMask(f, kind);
  Term y = f.term(AttentionOp::create(
      f, queryOperand, keyOperand, valueOperand,
      Value(kind == MaskKind::Bias ? mask.cast(type) : mask), layout, kind,
      window ? f.getI64IntegerAttr(*window) : nullptr, real(scores.scale),
      real(scores.cap), real(scores.fill)));

  // The result's axes, in the order in which the op gives their elements.
  Axes order;
  for (const Axes &group :
       inLayout(layout, SmallVector<Axes>{batch, heads, queries, keys}))
    order.append(result.getAxes(group));
  llvm::erase(order, kNoAxis);
  Axes perm = getPermutation(order, getRank(result.value));
  y = y.reshape(pick(getResultShape(f, dot), perm));
  return f.define(y.transpose(invertPermutationVector(perm)));
}

template <typename OpT>
static LogicalResult raiseAttention(OpT op, PatternRewriter &rewriter) {
  Product product(op);
  for (unsigned side = 0; product && side < 2; ++side)
    if (std::optional<Match> match = Match::find(product, side))
      return match->replace(op, rewriter);
  return failure();
}

/// The tensor whose heads `x` repeats, with an axis of 1 after them.
static Value matchRepeatedHeads(Value x, int64_t heads) {
  auto merge = x.getDefiningOp<ReshapeOp>();
  auto repeat = merge ? merge.getInput().getDefiningOp<ExpandOp>() : nullptr;
  // With several dynamic extents the types do not tell what a reshape does.
  if (!repeat || getRank(repeat) != 5 ||
      repeat.getType().getNumDynamicDims() > 1 ||
      repeat.getType().isDynamicDim(heads) ||
      repeat.getType().isDynamicDim(heads + 1))
    return nullptr;
  Axes shape(repeat.getType().getShape()), merged = shape;
  merged[heads] *= std::exchange(shape[heads + 1], 1);
  merged.erase(merged.begin() + heads + 1);
  return llvm::equal(shape, repeat.getInput().getType().getShape()) &&
                 llvm::equal(merged, merge.getType().getShape())
             ? repeat.getInput()
             : nullptr;
}

static LogicalResult shareKeyHeads(AttentionOp op, PatternRewriter &rewriter) {
  int64_t heads = op.getLayout() == HeadLayout::Bshd ? 2 : 1;
  Value k = matchRepeatedHeads(op.getK(), heads),
        v = matchRepeatedHeads(op.getV(), heads);
  if (!k || !v ||
      getTensorType(k).getDimSize(heads) != getTensorType(v).getDimSize(heads))
    return rewriter.notifyMatchFailure(op, "no heads are repeated alike");
  Formula f(rewriter, op);
  k = f.term(k).at(heads + 1, 0);
  v = f.term(v).at(heads + 1, 0);
  rewriter.modifyOpInPlace(op, [&] {
    op.getKMutable().set(k);
    op.getVMutable().set(v);
  });
  return success();
}

void rlx::populateAttentionRaisingPatterns(RewritePatternSet &patterns) {
  patterns.add(raiseAttention<DotGeneralOp>);
  patterns.add(raiseAttention<MatmulOp>);
  patterns.add(shareKeyHeads);
}
