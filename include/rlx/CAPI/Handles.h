#ifndef RLX_CAPI_HANDLES_H
#define RLX_CAPI_HANDLES_H

// What the handles of rlx-c/Runtime.h are, and how errors cross the C API.

#include "rlx-c/Compiler.h"
#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/Executor.h"
#include "rlx/Runtime/Core/HostCpu.h"
#include "rlx/Runtime/Core/Loader.h"
#include "rlx/Runtime/Core/Stage.h"
#include "rlx/Runtime/Devices/Devices.h"

struct RlxError {
  std::string operation, description;
};

struct RlxArray {
  bool isPlaceholder() const { return trace != 0; }
  /// Throws for a placeholder.
  const rlxrt::SharedTensor &getTensor(bool mayBeOnGpu = false) const;

  /// Of a placeholder, only the type.
  rlxrt::SharedTensor tensor;
  /// Which trace a placeholder is of, and which of its values.
  int64_t trace = 0, value = 0;
};

struct RlxVector {
  std::vector<RlxArray> arrays;
  /// For a builder's inputs: where an index out of range is noted.
  std::string *fault = nullptr;
};

struct RlxLoader : rlxrt::Loader {
  RlxLoader() { openDevice = rlxrt::openDevice; }

  std::unique_ptr<rlxrt::Executor>
  load(const std::shared_ptr<rlxrt::FileContents> &file) const;

  int threads = rlxrt::getAvailableCores();
  std::shared_ptr<const rlxrt::StageCompiler> compiler;
};

namespace rlxc {

/// The exception that is being handled.
RlxError *makeError(const char *operation) noexcept;

template <typename Action>
RlxError *captureErrors(const char *operation, Action action) noexcept {
  try {
    action();
    return nullptr;
  } catch (...) {
    return makeError(operation);
  }
}

/// Throws if `pointer`, which the message calls `name`, is null.
template <typename T>
T &require(T *pointer, std::string_view name) {
  if (!pointer)
    throw rlxrt::Error("{} is empty", name);
  return *pointer;
}

/// Throws if there are elements, but `first` is null.
template <typename T>
std::span<const T> requireList(const T *first, size_t count,
                               std::string_view name) {
  return {count == 0 ? nullptr : &require(first, name), count};
}

/// Sets `*out` to a new handle of what `make` returns, or to null if it throws.
template <typename Handle, typename Make>
RlxError *createHandle(const char *operation, Handle **out,
                       Make make) noexcept {
  return captureErrors(operation, [&] {
    require(out, "`out`") = nullptr;
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): the caller catches.
    *out = new Handle(make());
  });
}

/// Calls `destructor`, if there is one, when the last copy goes or this throws.
std::shared_ptr<void> own(void *payload, RlxDestructor destructor);

/// The request borrows the source.
rlxrt::PartitionRequest readPartition(const RlxPartition &partition);

RlxType wrap(const rlxrt::TensorType &type);
rlxrt::TensorType unwrap(RlxType given);
/// A null vector has none. Throws for a placeholder.
std::vector<rlxrt::SharedTensor> getTensors(const RlxVector *vector,
                                            bool mayBeOnGpu = false);
RlxVector makeVector(std::vector<rlxrt::SharedTensor> tensors);

} // namespace rlxc

#endif // RLX_CAPI_HANDLES_H
