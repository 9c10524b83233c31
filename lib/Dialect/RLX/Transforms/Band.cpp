#include "Band.h"

using namespace mlir;
using namespace mlir::rlx;

// Within these limits no sum can overflow 32 bits.
static constexpr int kMaxDepth = 8;
static constexpr int64_t kMaxTerm = int64_t{1} << 22;

namespace {
/// `perRow * row + perColumn * column + constant + perOrigin * origin`.
struct Linear {
  Linear plus(const Linear &other, int64_t sign) const {
    return {perRow + sign * other.perRow, perColumn + sign * other.perColumn,
            constant + sign * other.constant,
            perOrigin + sign * other.perOrigin};
  }

  int64_t perRow = 0, perColumn = 0, constant = 0, perOrigin = 0;
};

/// A tensor, with its axes for the rows and the columns.
struct Plane {
  /// Looks through the ops that only move and repeat elements.
  Plane(Value tensor, ArrayRef<int64_t> given, Value origin)
      : value(tensor), origin(origin), axes(given) {
    while (value != origin) {
      if (auto expand = value.getDefiningOp<ExpandOp>()) {
        axes = getOperandAxes(value, expand.getInput(), axes);
        value = expand.getInput();
      } else if (Value source = matchMove(value, axes)) {
        value = source;
      } else {
        return;
      }
    }
  }

  Plane getOperand(unsigned position) const {
    Value operand = value.getDefiningOp()->getOperand(position);
    return {operand, getOperandAxes(value, operand, axes), origin};
  }

  Value value, origin;
  SmallVector<int64_t> axes;
};
} // namespace

static std::optional<Linear> matchLinear(const Plane &plane, int depth) {
  Type type = getElementTypeOrSelf(plane.value);
  if (depth == kMaxDepth ||
      !(type.isSignlessInteger(32) || type.isSignlessInteger(64)))
    return std::nullopt;
  if (std::optional<int64_t> constant = getConstantIndex(plane.value))
    return std::abs(*constant) <= kMaxTerm
               ? std::optional(Linear{0, 0, *constant})
               : std::nullopt;
  if (plane.value == plane.origin)
    return Linear{.perOrigin = 1};
  if (auto iota = plane.value.getDefiningOp<IotaOp>()) {
    int64_t axis = normalizeAxis(iota.getAxis(), getRank(iota));
    bool isBounded = plane.origin && axis == plane.axes[0];
    int64_t extent = Index(iota.getType().getDimSize(axis))
                         .getStaticOr(isBounded ? kMaxTerm : kMaxElements);
    if (extent > kMaxTerm ||
        (extent != 1 && !llvm::is_contained(plane.axes, axis)))
      return std::nullopt;
    return Linear{axis == plane.axes[0], axis == plane.axes[1], 0};
  }
  if (plane.value.getDefiningOp<CastOp>())
    return matchLinear(plane.getOperand(0), depth + 1);
  bool adds = matchBinary(plane.value, BinaryKind::Add) != nullptr;
  if (!adds && !matchBinary(plane.value, BinaryKind::Sub))
    return std::nullopt;
  std::optional<Linear> a = matchLinear(plane.getOperand(0), depth + 1);
  std::optional<Linear> b = matchLinear(plane.getOperand(1), depth + 1);
  return a && b ? std::optional(a->plus(*b, adds ? 1 : -1)) : std::nullopt;
}

static std::optional<Band> matchComparison(const Plane &plane, CompareKind kind,
                                           bool hasRows) {
  using enum CompareKind;
  std::optional<Linear> a = matchLinear(plane.getOperand(0), 0);
  std::optional<Linear> b = matchLinear(plane.getOperand(1), 0);
  if (!a || !b || kind == Eq || kind == Ne)
    return std::nullopt;
  // It holds where this is at most 0.
  Linear excess = kind == Le || kind == Lt ? a->plus(*b, -1) : b->plus(*a, -1);
  excess.constant += kind == Lt || kind == Gt;
  if (std::abs(excess.perColumn) != 1 ||
      (hasRows && excess.perRow != -excess.perColumn) ||
      (plane.origin && excess.perOrigin != -excess.perColumn))
    return std::nullopt;
  return excess.perColumn == 1 ? Band{.highest = -excess.constant}
                               : Band{.lowest = excess.constant};
}

static std::optional<Band> matchBand(const Plane &plane, bool hasRows,
                                     int depth) {
  if (depth == kMaxDepth)
    return std::nullopt;
  if (getConstantIndex(plane.value) == 1)
    return Band();
  if (auto compare = plane.value.getDefiningOp<CompareOp>())
    return matchComparison(plane, compare.getKind(), hasRows);
  if (auto where = plane.value.getDefiningOp<WhereOp>();
      where && getConstantIndex(where.getOnTrue()) == 1 &&
      getConstantIndex(where.getOnFalse()) == 0)
    return matchBand(plane.getOperand(0), hasRows, depth + 1);
  if (!matchBinary(plane.value, BinaryKind::And))
    return std::nullopt;
  std::optional<Band> a = matchBand(plane.getOperand(0), hasRows, depth + 1);
  std::optional<Band> b = matchBand(plane.getOperand(1), hasRows, depth + 1);
  if (!a || !b)
    return std::nullopt;
  return Band{std::max(a->lowest, b->lowest), std::min(a->highest, b->highest)};
}

std::optional<Band> Band::match(Value mask, ArrayRef<int64_t> axes,
                                Value origin) {
  return matchBand({mask, axes, origin}, axes[0] != kNoAxis, 0);
}

std::optional<Band> Band::matchBias(Value bias, ArrayRef<int64_t> axes,
                                    Value origin) {
  Plane plane(bias, axes, origin);
  auto where = plane.value.getDefiningOp<WhereOp>();
  if (!where || matchScalar(where.getOnTrue()) != 0 ||
      !(matchScalar(where.getOnFalse()).value_or(0) <= kDropped))
    return std::nullopt;
  return matchBand(plane.getOperand(0), axes[0] != kNoAxis, 0);
}
