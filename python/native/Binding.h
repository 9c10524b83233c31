#ifndef RLX_PYTHON_NATIVE_BINDING_H
#define RLX_PYTHON_NATIVE_BINDING_H

// What the extension modules share. They use only the C API.

#include "Interrupts.h"

#include "rlx-c/Compiler.h"

#include <nanobind/nanobind.h>

#include <utility>
#include <vector>

namespace rlxpy {

namespace nb = nanobind;

/// Owns a handle of the C API.
template <typename Handle, void (*destroy)(Handle *)>
class Owned {
public:
  explicit Owned(Handle *handle = nullptr) : handle(handle) {}
  Owned(Owned &&other) noexcept
      : handle(std::exchange(other.handle, nullptr)) {}
  Owned &operator=(Owned &&) = delete;
  ~Owned() { destroy(handle); }

  Handle *get() const { return handle; }
  /// For the call that creates it.
  Handle **out() { return &handle; }

private:
  Handle *handle;
};

using Array = Owned<RlxArray, rlxArrayDestroy>;
using Vector = Owned<RlxVector, rlxVectorDestroy>;
using Loader = Owned<RlxLoader, rlxLoaderDestroy>;

/// A function of `rlx._arrays`.
nb::object getHelper(const char *name);

/// An `RlxDestructor` for what holds Python objects.
template <typename Payload>
void deleteWithGil(void *payload) {
  if (!nb::is_alive())
    return;
  nb::gil_scoped_acquire acquire;
  delete static_cast<Payload *>(payload);
}

[[noreturn]] void raiseError(const char *operation, nb::handle description);
/// Raises `rlx.Error` unless `error` is null. `operation` replaces its own.
void check(RlxError *error, const char *operation = nullptr);

/// Likewise for what `call` returns, which runs without the GIL. Ctrl-C stops
/// it.
template <typename Call>
void checkReleased(Call call, const char *operation = nullptr) {
  RlxError *error = nullptr;
  {
    InterruptScope interrupts;
    nb::gil_scoped_release release;
    error = call();
  }
  check(error, operation);
}

/// Runs `action` with the GIL. Returns null, or what it has raised.
template <typename Action>
const char *callPython(Action action) {
  thread_local std::string reason;
  nb::gil_scoped_acquire acquire;
  try {
    action();
    return nullptr;
  } catch (const nb::python_error &error) {
    reason = nb::str("{}: {}")
                 .format(error.type().attr("__name__"), error.value())
                 .c_str();
  } catch (const std::exception &error) {
    reason = error.what();
  }
  return reason.c_str();
}

/// Shares the memory of any kind of array, unless that is not row-major.
Array borrowArray(nb::handle object);
/// Its producer has put the default stream after its own work.
Array borrowGpuArray(nb::handle capsule);
/// An item may also be an `Array`.
Vector borrowArrays(nb::handle objects);

/// An object that has `__dlpack__`, for a consumer on `stream`, which may be
/// `None`.
nb::object exportGpuArray(nb::handle result, nb::handle stream);
/// A NumPy array that shares the memory, if that is the host's; else a
/// `GpuArray`, or for a placeholder an `Array`.
nb::object toPython(Array array, bool isPlaceholder = false);
nb::list toPython(const RlxVector *vector, bool arePlaceholders = false);
/// The element type's name, and the shape, with `None` for a dynamic extent.
nb::tuple toPython(RlxType type);

// These point into the Python objects, which are tuples of the struct's fields.

/// Null for `None`.
inline const char *borrowText(nb::handle text) {
  return text.is_none() ? nullptr : nb::cast<const char *>(text);
}

inline RlxBoardDescriptor borrowDescriptor(nb::handle fields) {
  return {borrowText(fields[0]), nb::cast<size_t>(fields[1]),
          nb::cast<size_t>(fields[2]), borrowText(fields[3]),
          borrowText(fields[4])};
}

struct BorrowedPartition {
  explicit BorrowedPartition(nb::handle fields);
  BorrowedPartition(const BorrowedPartition &) = delete;
  BorrowedPartition &operator=(const BorrowedPartition &) = delete;

  std::vector<int64_t> cuts, stageOfOp;
  RlxPartition partition{};
};

} // namespace rlxpy

#endif // RLX_PYTHON_NATIVE_BINDING_H
