#include "Balance.h"

#include "rlx/Dialect/RLX/IR/RLX.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rlx;

constexpr int64_t kTypicalExtent = 128, kTypicalTrips = 16;
/// What a core computes while a byte comes from memory, and from its cache.
constexpr double kFlopsPerWeightByte = 8, kFlopsPerActivationByte = 1;

static double getExtent(Value tensor, int64_t axis) {
  Index extent =
      getTensorType(tensor).getDimSize(normalizeAxis(axis, getRank(tensor)));
  return static_cast<double>(extent.getStaticOr(kTypicalExtent));
}

static double countElements(Type type) {
  double count = 1;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    for (Index extent : tensor.getShape())
      count *= static_cast<double>(extent.getStaticOr(kTypicalExtent));
  return count;
}

double rlx::estimateBytes(Type type) {
  Type element = getElementTypeOrSelf(type);
  return countElements(type) *
         (element.isIntOrFloat()
              ? llvm::divideCeil(element.getIntOrFloatBitWidth(), 8)
              : 8);
}

/// How many products go into each element of the first result.
static double getDepth(Operation *op) {
  return llvm::TypeSwitch<Operation *, double>(op)
      .Case<FusedMatmulBiasActOp, GroupedMatmulOp, LoraMatmulOp, MatmulOp,
            ScaledGroupedMatmulOp, SynthMatmulOp>(
          [&](auto) { return getExtent(op->getOperand(0), -1); })
      .Case([](DotGeneralOp dot) {
        double depth = 1;
        for (int64_t axis : dot.getLhsContracting())
          depth *= getExtent(dot.getLhs(), axis);
        return depth;
      })
      .Case([](ConvOp conv) {
        return countElements(conv.getWeights().getType()) /
               std::max(getExtent(conv.getWeights(), 0), 1.0);
      })
      .Case([](AttentionOp attention) {
        return 2 * getExtent(attention.getK(),
                             attention.getLayout() == HeadLayout::Bshd ? 1 : 2);
      })
      .Case<CholeskyOp, EighOp, LUOp, QROp, SVDOp, TriangularSolveOp>(
          [&](auto) { return 8 * getExtent(op->getOperand(0), -1); })
      .Default(0.0);
}

static double countTrips(Operation *op) {
  if (auto scan = dyn_cast<ScanOp>(op))
    return static_cast<double>(
        Index(scan.getStaticLength().front()).getStaticOr(kTypicalExtent));
  return isa<WhileOp>(op) ? kTypicalTrips : 1;
}

double rlx::estimateCost(Operation *op, function_ref<bool(Value)> isWeight) {
  if (op->getNumResults() == 0 ||
      !isa<TensorType>(op->getResult(0).getType()) ||
      isa<ConstantOp, ExpandOp, ParamOp, ReshapeOp>(op))
    return 0;
  double inner = 0, bytes = 0, weightBytes = 0;
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      inner += estimateCost(&nested, isWeight);
  for (Type type : op->getResultTypes())
    bytes += estimateBytes(type);
  // These read only as much as they write.
  if (isa<GatherOp, NarrowOp, SliceOp>(op))
    return 2 * bytes * kFlopsPerActivationByte;
  for (Value operand : op->getOperands())
    (isWeight(operand) && !operand.getDefiningOp<ExpandOp>() ? weightBytes
                                                             : bytes) +=
        estimateBytes(operand.getType());
  double flops = 2 * getDepth(op) * countElements(op->getResult(0).getType());
  return inner * countTrips(op) + bytes * kFlopsPerActivationByte +
         std::max(flops, weightBytes * kFlopsPerWeightByte);
}

namespace {
struct Cut {
  size_t position;
  double costBefore, bytes;
};
} // namespace

/// Both ends, and the cheapest cut in each small span of cost, so that the
/// search does not grow with the number of ops.
static SmallVector<Cut> findCandidates(ArrayRef<Partition::OpInfo> ops) {
  constexpr double numSpans = 1024;
  double total = 0, cost = 0;
  for (const Partition::OpInfo &op : ops)
    total += op.cost;
  SmallVector<Cut> cuts{{0, 0, 0}};
  auto getSpan = [&](double before) {
    return std::floor(before / total * numSpans);
  };
  for (auto [position, op] : llvm::enumerate(ops)) {
    Cut cut{position, cost, op.bytesBefore};
    cost += op.cost;
    if (cut.costBefore == 0 || cut.costBefore >= total)
      continue;
    if (cuts.size() == 1 ||
        getSpan(cut.costBefore) != getSpan(cuts.back().costBefore))
      cuts.push_back(cut);
    else if (cut.bytes <= cuts.back().bytes)
      cuts.back() = cut;
  }
  cuts.push_back({ops.size(), total, 0});
  return cuts;
}

/// The least cost that no stage has to exceed.
static double findBottleneck(ArrayRef<Cut> cuts, int64_t numStages) {
  double low = 0, high = cuts.back().costBefore;
  for (int step = 0; step < 40; ++step) {
    double limit = (low + high) / 2;
    size_t at = 0;
    for (int64_t stage = 0; stage < numStages; ++stage)
      for (double start = cuts[at].costBefore;
           at + 1 < cuts.size() && cuts[at + 1].costBefore - start <= limit;)
        ++at;
    (at + 1 == cuts.size() ? high : low) = limit;
  }
  return high;
}

SmallVector<size_t> rlx::balance(ArrayRef<Partition::OpInfo> ops,
                                 int64_t numStages) {
  constexpr double slack = 1.05;
  SmallVector<Cut> cuts = findCandidates(ops);
  numStages = std::min(numStages, std::ssize(cuts) - 1);
  double limit = findBottleneck(cuts, numStages) * slack;

  // The best way to each cut with so many stages: its bytes, and then the sum
  // of its squared costs, which is least when they are even.
  struct Way {
    std::pair<double, double> price{HUGE_VAL, HUGE_VAL};
    size_t from = 0;
  };
  std::vector ways(numStages + 1, std::vector<Way>(cuts.size()));
  ways[0][0].price = {0, 0};
  int64_t best = 1;
  for (int64_t stage = 1; stage <= numStages; ++stage) {
    for (size_t to = 1; to < cuts.size(); ++to)
      for (size_t from = to; from-- > 0;) {
        double cost = cuts[to].costBefore - cuts[from].costBefore;
        if (cost > limit)
          break;
        auto [bytes, squares] = ways[stage - 1][from].price;
        std::pair price{bytes + cuts[to].bytes, squares + cost * cost};
        if (price < ways[stage][to].price)
          ways[stage][to] = {price, from};
      }
    if (ways[stage].back().price < ways[best].back().price)
      best = stage;
  }
  SmallVector<size_t> chosen;
  for (size_t at = ways[best].back().from; at != 0; at = ways[--best][at].from)
    chosen.insert(chosen.begin(), cuts[at].position);
  return chosen;
}
