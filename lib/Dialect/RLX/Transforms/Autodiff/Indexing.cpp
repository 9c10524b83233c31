#include "Rules.h"

using namespace mlir;
using namespace mlir::rlx;

static LogicalResult pullBackGather(GatherOp op, Pullback &p) {
  Term x = p.term(op.getInput());
  if (p.hasHiddenFloats(op.getIndices()))
    return p.refuse("the loss depends on the bits of floats");
  Index size = x.extent(op.getAxis());
  p.add(x, GatherBackwardOp::create(p, Value(p.of(op)), op.getIndices(),
                                    normalizeAxis(op.getAxis(), x.rank()),
                                    getDynamics(size), getStatics(size)));
  return success();
}

/// The slices of `x` at `indices`, or zeros for those that are outside.
static Term takeInside(Pullback &p, Term x, Term indices, int64_t axis) {
  indices = indices.cast(p.getI64Type());
  Term isInside = (indices >= 0) & (indices < p.number(x.extent(axis)));
  Term taken =
      x.padTo(axis, max(x.extent(axis), Index(1))).gather(indices, axis);
  return where(isInside.along(axis, x), taken, 0);
}

static void pullBackScatterAdd(ScatterAddOp op, Pullback &p) {
  p.add(op.getUpdates(),
        takeInside(p, p.of(op), p.term(op.getIndices()), op.getAxis()));
}

static void pullBackScatter(ScatterOp op, Pullback &p) {
  Term x = p.term(op.getInput()), indices = p.term(op.getIndices()),
       updates = p.term(op.getUpdates()), g = p.of(op);
  int64_t axis = normalizeAxis(op.getAxis(), x.rank());
  auto take = [&](Term from) { return takeInside(p, from, indices, axis); };
  auto scatter = [&](ScatterKind kind, Term into, Term what, int64_t along) {
    return p.term(ScatterOp::create(p, Value(into), Value(indices), Value(what),
                                    kind, along));
  };
  auto count = [&](Term isOwn, Term isUpdate) {
    Type type = g.getElementType();
    return scatter(ScatterKind::Add, isOwn.cast(type), isUpdate.cast(type),
                   axis);
  };
  Term dx = g, dupdates = take(g);
  if (op.getKind() == ScatterKind::Set) {
    // Of the updates of one slice, counted from 1, the last stays.
    Term numbers = p.range(indices.extent(0)) + 1;
    Term last = scatter(ScatterKind::Max,
                        p.zeros(x.extent(axis), p.getI64Type()), numbers, 0);
    dx = where(equal(last, 0).along(axis, x), g, 0);
    dupdates =
        where(equal(takeInside(p, last, indices, 0), numbers).along(axis, x),
              dupdates, 0);
  } else if (op.getKind() == ScatterKind::Mul) {
    // A factor's gradient has the product of the others, with no division by 0.
    auto dropZeros = [](Term factor) {
      return where(equal(factor, 0), 1, factor);
    };
    Term product =
        g * scatter(ScatterKind::Mul, dropZeros(x), dropZeros(updates), axis);
    Term zeros = count(equal(x, 0), equal(updates, 0));
    auto leaveOut = [&](Term factor, Term whole, Term numZeros) {
      return where(equal(numZeros, equal(factor, 0).cast(g.getElementType())),
                   whole / dropZeros(factor), 0);
    };
    dx = leaveOut(x, product, zeros);
    dupdates = leaveOut(updates, take(product), take(zeros));
  } else if (op.getKind() != ScatterKind::Add) {
    Term y = p.term(op), isOwn = equal(x, y),
         isUpdate = equal(updates, take(y));
    Term share = g / count(isOwn, isUpdate);
    dx = where(isOwn, share, 0);
    dupdates = where(isUpdate, take(share), 0);
  }
  p.add(x, dx);
  p.add(updates, dupdates);
}

/// Sorting by where the elements came from puts them back.
static void pullBackSort(SortOp op, Pullback &p) {
  Value key = op.getInputs().front();
  int64_t axis = normalizeAxis(op.getAxis(), getRank(key));
  auto sortBy = [&](Value order, Value values) {
    return SortOp::create(p, ValueRange{order, values}, axis).getResult(1);
  };
  Value origins = sortBy(key, p.iota(p.shapeOf(key), axis, p.getI64Type()));
  for (auto [input, result] : llvm::zip_equal(op.getInputs(), op.getResults()))
    if (p.has(result))
      p.add(input, sortBy(origins, p.of(result)));
}

void rlx::addIndexingGradients(MLIRContext &context) {
  addGradients<pullBackGather, pullBackScatter, pullBackScatterAdd,
               pullBackSort>(context);
}
