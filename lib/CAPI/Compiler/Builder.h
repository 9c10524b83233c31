#ifndef RLX_LIB_CAPI_COMPILER_BUILDER_H
#define RLX_LIB_CAPI_COMPILER_BUILDER_H

// Runs the builders of graphs, and serves the calls that they make.

#include "rlx-c/Graph.h"
#include "rlx/CAPI/Handles.h"
#include "rlx/Trace/Trace.h"

struct RlxClosure {
  RlxBuilder builder;
  void *payload;
  std::shared_ptr<void> owner;
};

namespace rlxc {

/// A trace that builders add to, on one thread.
class Tracer {
public:
  using Values = mlir::rlx::Trace::Values;

  /// That of the builder which this thread is in. Throws if there is none.
  static Tracer &getCurrent();

  explicit Tracer(bool isShapeless);

  /// Returns the builder's outputs, or throws why it failed.
  Values call(const RlxClosure &closure, const Values &arguments);

  /// A placeholder's value, or a new constant.
  int64_t read(const RlxArray &array);
  Values read(const RlxVector *vector);
  RlxVector makePlaceholders(const Values &values) const;

  mlir::rlx::Trace trace;

private:
  int64_t number;
};

} // namespace rlxc

#endif // RLX_LIB_CAPI_COMPILER_BUILDER_H
