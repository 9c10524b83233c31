#include "Builder.h"

#include "Compiler.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace rlxc;
using rlxrt::Error;

namespace {

/// One call of a builder. It may call others, for regions or for other graphs.
struct Frame {
  static constexpr int kMaxDepth = 64;

  explicit Frame(Tracer &tracer) : tracer(tracer) {
    if (depth > kMaxDepth)
      throw Error("builders are nested more than {} deep", kMaxDepth);
    innermost = this;
  }
  Frame(const Frame &) = delete;
  Frame &operator=(const Frame &) = delete;
  ~Frame() { innermost = outer; }

  static inline thread_local Frame *innermost = nullptr;
  Tracer &tracer;
  Frame *outer = innermost;
  int depth = outer ? outer->depth + 1 : 1;
  /// What the builder has said of its failure.
  std::string reason;
};

} // namespace

Tracer &Tracer::getCurrent() {
  if (!Frame::innermost)
    throw Error(
        "ops and placeholders can be used only inside a graph's builder");
  return Frame::innermost->tracer;
}

Tracer::Tracer(bool isShapeless) : trace(isShapeless) {
  static std::atomic<int64_t> count = 0;
  number = ++count;
}

Tracer::Values Tracer::call(const RlxClosure &closure,
                            const Values &arguments) {
  Frame frame(*this);
  std::string fault;
  RlxVector inputs = makePlaceholders(arguments);
  inputs.fault = &fault;
  struct Outputs {
    ~Outputs() { rlxVectorDestroy(vector); }
    RlxVector *vector = nullptr;
  } outputs;
  int status = closure.builder(&outputs.vector, &inputs, closure.payload);
  if (!fault.empty())
    throw Error("the builder failed: {}", fault);
  if (status != 0 && !frame.reason.empty())
    throw Error("{}", frame.reason);
  if (status != 0)
    throw Error("the builder failed with status {}", status);
  if (rlxVectorGetSize(outputs.vector) == 0)
    throw Error("the builder returned no outputs{}{}",
                frame.reason.empty() ? "" : ": ", frame.reason);
  return read(outputs.vector);
}

int64_t Tracer::read(const RlxArray &array) {
  if (!array.isPlaceholder())
    return unwrap(trace.addConstant(array.tensor.view));
  if (array.trace != number)
    throw Error("a placeholder of another trace is used");
  return array.value;
}

Tracer::Values Tracer::read(const RlxVector *vector) {
  Values values;
  if (vector)
    for (const RlxArray &array : vector->arrays)
      values.push_back(read(array));
  return values;
}

RlxVector Tracer::makePlaceholders(const Values &values) const {
  RlxVector vector;
  for (int64_t value : values)
    vector.arrays.push_back({{{trace.getType(value)}}, number, value});
  return vector;
}

RlxError *rlxClosureCreate(RlxBuilder builder, void *payload,
                           RlxDestructor destructor, RlxClosure **out) {
  return captureErrors(__func__, [&] {
    if (out)
      *out = nullptr;
    std::shared_ptr<void> owner = own(payload, destructor);
    require(out, "`out`");
    *out = new RlxClosure{&require(builder, "the builder"), payload, owner};
  });
}

void rlxClosureDestroy(RlxClosure *closure) { delete closure; }

/// The `count` handles at `list`, none of which may be empty.
template <typename Handle>
static std::vector<const Handle *> readList(Handle *const *list, size_t count,
                                            std::string_view name) {
  std::vector<const Handle *> handles;
  handles.reserve(count);
  for (size_t i = 0; i < count; ++i)
    handles.push_back(
        &require(list ? list[i] : nullptr, fmt::format("{} {}", name, i)));
  return handles;
}

static RlxVector addOp(const char *op,
                       const std::vector<const RlxArray *> &operands,
                       const std::vector<const RlxClosure *> &regions) {
  Tracer &tracer = Tracer::getCurrent();
  Tracer::Values values;
  for (const RlxArray *operand : operands)
    values.push_back(tracer.read(*operand));
  auto builders = llvm::map_to_vector(
      regions,
      [&](const RlxClosure *closure) -> mlir::rlx::Trace::RegionBuilder {
        return [&tracer, closure](const Tracer::Values &arguments)
                   -> llvm::Expected<Tracer::Values> {
          Tracer::Values outputs;
          RlxError *error = captureErrors(
              "", [&] { outputs = tracer.call(*closure, arguments); });
          if (!error)
            return outputs;
          llvm::Error reason = llvm::createStringError(error->description);
          rlxErrorDestroy(error);
          return reason;
        };
      });
  return tracer.makePlaceholders(
      unwrap(tracer.trace.addOp(&require(op, "the op"), values, builders)));
}

RlxError *rlxOp(const char *op, RlxArray *const *operands, size_t numOperands,
                RlxArray **out) {
  return createHandle(__func__, out, [&] {
    RlxVector results =
        addOp(op, readList(operands, numOperands, "operand"), {});
    if (results.arrays.size() != 1)
      throw Error("'{}' has {} results; use rlxOpMulti", op,
                  results.arrays.size());
    return results.arrays.front();
  });
}

RlxError *rlxOpMulti(const char *op, RlxArray *const *operands,
                     size_t numOperands, RlxClosure *const *regions,
                     size_t numRegions, RlxVector **out) {
  return createHandle(__func__, out, [&] {
    return addOp(op, readList(operands, numOperands, "operand"),
                 readList(regions, numRegions, "region"));
  });
}

RlxError *rlxValueAndGrad(const RlxClosure *loss, const RlxVector *inputs,
                          const size_t *wrt, size_t numWrt, RlxVector **out) {
  return createHandle(__func__, out, [&] {
    Tracer &tracer = Tracer::getCurrent();
    Tracer::Values arguments = tracer.read(inputs), chosen;
    std::map<size_t, int64_t> aliases;
    for (size_t position : requireList(wrt, numWrt, "`wrt`")) {
      if (position >= arguments.size())
        throw Error("`wrt` has {}, but there are {} inputs", position,
                    arguments.size());
      if (!aliases.contains(position))
        aliases[position] = arguments[position] =
            unwrap(tracer.trace.addAlias(arguments[position]));
      chosen.push_back(aliases[position]);
    }
    Tracer::Values outputs =
        tracer.call(require(loss, "the closure"), arguments);
    if (outputs.size() != 1)
      throw Error("only one scalar has a gradient, but there are {} outputs",
                  outputs.size());
    llvm::append_range(
        outputs, unwrap(tracer.trace.addGradients(outputs.front(), chosen)));
    return tracer.makePlaceholders(outputs);
  });
}

int rlxFail(const char *description) {
  Frame *frame = Frame::innermost;
  if (frame && frame->reason.empty() && description)
    rlxErrorDestroy(captureErrors("", [&] { frame->reason = description; }));
  return 1;
}

int rlxCheck(RlxError *error) {
  if (!error)
    return 0;
  rlxFail(rlxErrorGetDescription(error));
  rlxErrorDestroy(error);
  return 1;
}
