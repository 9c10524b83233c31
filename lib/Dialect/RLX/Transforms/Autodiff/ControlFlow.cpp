#include "Rules.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::rlx;

/// What the regions of `op` use from outside, and `more`, if they want
/// gradients.
static Terms findWanted(Pullback &p, Operation *op, ValueRange more = {}) {
  SetVector<Value> used(more.begin(), more.end());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  used.remove_if([&](Value value) { return !p.wants(value); });
  return p.terms(used.getArrayRef());
}

static Term gradientOrNull(Pullback &p, Value result) {
  return p.has(result) ? p.of(result) : Term();
}

static Term zerosLike(Pullback &p, Term x) {
  return p.zeros(x.shape(), x.getElementType());
}

/// A branch computes its values again, so that none has to leave it.
static LogicalResult pullBackIf(IfOp op, Pullback &p) {
  Terms inputs = findWanted(p, op);
  Terms gradients = llvm::map_to_vector(
      op.getResults(), [&](Value y) { return gradientOrNull(p, y); });
  auto backward = IfOp::create(p, TypeRange(llvm::to_vector_of<Value>(inputs)),
                               op.getCondition());
  for (auto [from, to] :
       llvm::zip_equal(op->getRegions(), backward->getRegions())) {
    OpBuilder::InsertionGuard guard(p);
    p.createBlock(&to);
    FailureOr<Terms> results =
        p.nested(inputs, Terms(inputs.size()), gradients,
                 [&, &from = from] { return p.inlineRegion(from, {}); });
    if (failed(results))
      return failure();
    YieldOp::create(p, llvm::to_vector_of<Value>(*results));
  }
  for (auto [input, gradient] : llvm::zip_equal(inputs, backward.getResults()))
    p.add(input, Value(gradient));
  return success();
}

namespace {

/// Runs a loop's steps backwards. Each computes its values again, from the
/// carries that it started with. Of those, only the ones that it reads are
/// saved.
struct LoopPullback {
  LogicalResult run();
  FailureOr<Terms> stepBack(ArrayRef<Term> state, Term trip);
  void saveStates();

  Pullback &p;
  Operation *op;
  Terms inits, xs, captured;
  Index length;
  /// The carries whose trajectories are results.
  SmallVector<unsigned> saved;
  std::function<Terms(ArrayRef<Term> carries, ArrayRef<Term> slices)> step;

  /// Which of the carries and of `xs` want gradients.
  SmallVector<unsigned> wantedCarries{}, wantedXs{};
  /// Stand-ins for each carry's states before every step.
  Terms stacks{}, trajectoryGradients{};
};

} // namespace

/// `state` has the gradients of the carries, of what is captured, and of `xs`.
FailureOr<Terms> LoopPullback::stepBack(ArrayRef<Term> state, Term trip) {
  Index position = getScalarAsIndex(p, trip);
  auto slice = [&](Term stack) { return stack.at(0, position); };
  Terms carries = llvm::map_to_vector(stacks, slice),
        slices = llvm::map_to_vector(xs, slice);
  Terms inputs, starts, gradients(inits.size());
  for (auto [carry, gradient] : llvm::zip(wantedCarries, state)) {
    inputs.push_back(carries[carry]);
    gradients[carry] = gradient;
  }
  for (auto [carry, stack] : llvm::zip_equal(saved, trajectoryGradients))
    if (stack)
      gradients[carry] = gradients[carry] + slice(stack);
  starts.resize(inputs.size());
  inputs.append(captured);
  llvm::append_range(starts,
                     state.slice(wantedCarries.size(), captured.size()));
  for (unsigned x : wantedXs)
    inputs.push_back(slices[x]);
  starts.resize(inputs.size());
  return p.nested(inputs, starts, gradients,
                  [&] { return step(carries, slices); });
}

/// Builds the forward loop again, with one more carry for each stack that is
/// read.
void LoopPullback::saveStates() {
  auto needed =
      llvm::filter_to_vector(llvm::seq(stacks.size()), [&](size_t carry) {
        return !Value(stacks[carry]).use_empty();
      });
  if (needed.empty())
    return;
  OpBuilder::InsertionGuard guard(p);
  p.setInsertionPoint(op);
  Terms all = inits;
  SmallVector<bool> saves(inits.size() + needed.size(), true);
  for (size_t carry : llvm::seq(inits.size()))
    saves[carry] = llvm::is_contained(saved, carry);
  for (size_t carry : needed)
    all.push_back(inits[carry]);
  Terms results = p.scan(
      all, xs, length, saves, [&](ArrayRef<Term> state, ArrayRef<Term> slices) {
        Terms next = step(state.take_front(inits.size()), slices);
        for (size_t carry : needed)
          next.push_back(state[carry]);
        return next;
      });
  for (auto [carry, stack] :
       llvm::zip_equal(needed, ArrayRef(results).take_back(needed.size())))
    Value(stacks[carry]).replaceAllUsesWith(stack);
  results.erase(&results[inits.size()], &results[all.size()]);
  results.pop_back_n(needed.size());
  for (auto [result, type] : llvm::zip_equal(results, op->getResultTypes()))
    result = p.term(p.conform(result, type));
  p.supersede(results);
}

LogicalResult LoopPullback::run() {
  if (length.is(0)) {
    for (auto [init, result] : llvm::zip(inits, op->getResults()))
      p.add(init, p.of(result));
    return success();
  }
  Terms state;
  for (auto [carry, init] : llvm::enumerate(inits)) {
    if (p.wants(op->getResult(carry))) {
      wantedCarries.push_back(carry);
      state.push_back(p.of(op->getResult(carry)));
    }
    SmallVector<int64_t> shape{length.getStatic()};
    llvm::append_range(shape, getTensorType(init).getShape());
    stacks.push_back(
        p.term(UnrealizedConversionCastOp::create(
                   p, getTensorType(init).clone(shape), ValueRange())
                   .getResult(0)));
  }
  for (Value trajectory : op->getResults().drop_front(inits.size()))
    trajectoryGradients.push_back(gradientOrNull(p, trajectory));
  for (Term x : captured)
    state.push_back(zerosLike(p, x));
  SmallVector<bool> saves(state.size());
  for (auto [index, x] : llvm::enumerate(xs))
    if (p.wants(x)) {
      wantedXs.push_back(index);
      state.push_back(
          p.zeros(ArrayRef<Index>(x.shape()).drop_front(), x.getElementType()));
      saves.push_back(true);
    }

  bool hasFailed = false;
  Terms results = p.scan(state, p.range(length).reverse(0), length, saves,
                         [&](ArrayRef<Term> own, ArrayRef<Term> trip) {
                           FailureOr<Terms> next = stepBack(own, trip.front());
                           hasFailed = failed(next);
                           return next.value_or(Terms(own));
                         });
  if (hasFailed)
    return failure();
  p.eraseDeadOps(Value(results.front()).getDefiningOp()->getRegion(0).front());
  Term *next = results.begin();
  for (unsigned carry : wantedCarries)
    p.add(inits[carry], *next++);
  for (Term x : captured)
    p.add(x, *next++);
  next += wantedXs.size();
  for (unsigned x : wantedXs)
    p.add(xs[x], next++->reverse(0));
  saveStates();
  for (Value stack : stacks)
    stack.getDefiningOp()->erase();
  return success();
}

/// A scan of one carry, whose trajectory is kept anyway and which sums no
/// gradient over its steps, has ops of its own.
static LogicalResult useScanBackward(ScanOp op, Pullback &p) {
  Value last = op.getResult(0), trajectory = op.getResult(1);
  SmallVector<Value> operands{op.getInits().front(), trajectory,
                              p.of(p.has(last) ? last : trajectory)};
  auto build = [&](auto backward) -> LogicalResult {
    OpBuilder::InsertionGuard guard(p);
    SmallVector<Type> types(op.getRegion().getArgumentTypes());
    types.push_back(types.front());
    Terms arguments =
        p.terms(p.createBlock(&backward.getRegion(), {}, types,
                              SmallVector(types.size(), p.getLoc()))
                    ->getArguments());
    Term gradient = arguments.pop_back_val();
    Terms inputs{arguments.front()};
    llvm::append_range(inputs,
                       ArrayRef(arguments).take_back(op.getXs().size()));
    FailureOr<Terms> results =
        p.nested(inputs, Terms(inputs.size()), gradient,
                 [&] { return p.inlineRegion(op.getRegion(), arguments); });
    if (succeeded(results))
      YieldOp::create(p, llvm::to_vector_of<Value>(*results));
    return results;
  };
  auto first =
      ScanBackwardOp::create(p, last.getType(), operands[0], operands[1],
                             operands[2], op.getBcast(), op.getXs());
  if (failed(build(first)))
    return failure();
  p.add(operands[0], first.getResult());
  for (auto [index, x] : llvm::enumerate(op.getXs())) {
    auto own =
        ScanBackwardXsOp::create(p, x.getType(), operands[0], operands[1],
                                 operands[2], op.getBcast(), op.getXs(), index);
    if (failed(build(own)))
      return failure();
    p.add(x, own.getResult());
  }
  return success();
}

static LogicalResult pullBackScan(ScanOp op, Pullback &p) {
  Terms captured = findWanted(p, op, op.getBcast());
  if (op.getInits().size() == 1 && op.getNumResults() == 2 &&
      captured.empty() && p.has(op.getResult(0)) != p.has(op.getResult(1)) &&
      op.getXs().size() <= 1 &&
      llvm::all_of(op.getXs(), [&](Value x) { return p.wants(x); }))
    return useScanBackward(op, p);
  auto step = [&](ArrayRef<Term> carries, ArrayRef<Term> slices) {
    Terms arguments(carries);
    arguments.append(p.terms(op.getBcast()));
    llvm::append_range(arguments, slices);
    return p.inlineRegion(op.getRegion(), arguments);
  };
  return LoopPullback{
      p,
      op,
      p.terms(op.getInits()),
      p.terms(op.getXs()),
      captured,
      getMixedIndices(p, op.getStaticLength(), op.getLength()).front(),
      op.getSavedCarries(),
      step}
      .run();
}

/// The trips of a loop that counts up by 1, to a limit from outside it.
static std::optional<Index> countTrips(WhileOp op, Pullback &p) {
  auto test = getYielded(op.getCond()).front().getDefiningOp<CompareOp>();
  auto counter = test ? dyn_cast<BlockArgument>(test.getLhs()) : nullptr;
  if (!counter || counter.getParentRegion() != &op.getCond() ||
      test.getKind() != CompareKind::Lt ||
      !getElementTypeOrSelf(counter).isSignlessInteger())
    return std::nullopt;
  unsigned carry = counter.getArgNumber();
  auto next = getYielded(op.getBodyRegion())[carry].getDefiningOp<BinaryOp>();
  if (!next || next.getKind() != BinaryKind::Add ||
      next.getLhs() != op.getBodyRegion().getArgument(carry) ||
      getConstantIndex(next.getRhs()) != 1 ||
      (op.getCond().isAncestor(test.getRhs().getParentRegion()) &&
       !getConstantIndex(test.getRhs())))
    return std::nullopt;
  OpBuilder::InsertionGuard guard(p);
  p.setInsertionPoint(op);
  Index trips = max(getScalarAsIndex(p, test.getRhs()) -
                        getScalarAsIndex(p, op.getInits()[carry]),
                    Index(0));
  if (std::optional<int64_t> cap = op.getMaxIterations())
    trips = min(trips, Index(*cap));
  return trips;
}

static LogicalResult pullBackWhile(WhileOp op, Pullback &p) {
  std::optional<Index> trips = countTrips(op, p);
  if (!trips && !op.getMaxIterations())
    return p.refuse("it neither counts up to a limit nor has `max_iterations`");
  auto step = [&](ArrayRef<Term> carries, ArrayRef<Term>) {
    auto body = [&] { return p.inlineRegion(op.getBodyRegion(), carries); };
    return trips ? body()
                 : p.updateIf(p.inlineRegion(op.getCond(), carries).front(),
                              carries, body);
  };
  return LoopPullback{p,
                      op,
                      p.terms(op.getInits()),
                      {},
                      findWanted(p, op),
                      trips.value_or(op.getMaxIterations().value_or(0)),
                      {},
                      step}
      .run();
}

void rlx::addControlFlowGradients(MLIRContext &context) {
  addGradients<pullBackIf, pullBackScan, pullBackWhile>(context);
}
