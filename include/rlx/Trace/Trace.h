#ifndef RLX_TRACE_TRACE_H
#define RLX_TRACE_TRACE_H

// Builds a function of rlx ops from the requests of a graph's builder.

#include "rlx/Runtime/Core/TensorType.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <functional>
#include <memory>

namespace mlir::rlx {

class Trace {
public:
  /// Values are numbered from 0, and the inputs come first.
  using Values = std::vector<int64_t>;
  /// Builds a region from its arguments. Must not throw.
  using RegionBuilder = std::function<llvm::Expected<Values>(const Values &)>;

  /// A shapeless trace refuses literal sizes on dynamic axes, and broadcasts
  /// dynamic extents.
  explicit Trace(bool isShapeless);
  Trace(const Trace &) = delete;
  Trace &operator=(const Trace &) = delete;
  ~Trace();

  /// The output at `donatedTo`, if any, may overwrite it.
  llvm::Expected<int64_t> addInput(const rlxrt::TensorType &type,
                                   std::optional<int64_t> donatedTo);
  llvm::Expected<int64_t> addConstant(const rlxrt::TensorView &tensor);
  /// docs/graphs.md has the syntax of `text`. An op that fails is not added.
  llvm::Expected<Values> addOp(llvm::StringRef text, const Values &operands,
                               llvm::ArrayRef<RegionBuilder> regions);

  /// An equal value, whose gradient counts only the uses of it.
  llvm::Expected<int64_t> addAlias(int64_t value);
  llvm::Expected<Values> addGradients(int64_t loss, const Values &aliases);

  rlxrt::TensorType getType(int64_t value) const;

  /// The module, as bytecode.
  llvm::Expected<std::string> finish(const Values &outputs);

private:
  class Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace mlir::rlx

#endif // RLX_TRACE_TRACE_H
