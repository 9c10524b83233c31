#include "CallContext.h"

#include "rlx/Runtime/Core/Error.h"

#include <cstring>
#include <utility>

namespace rlxrt {

static std::string substitute(std::string message,
                              std::span<const int64_t> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    std::string placeholder = fmt::format("{{{}}}", i);
    for (size_t at; (at = message.find(placeholder)) != std::string::npos;)
      message.replace(at, placeholder.size(), std::to_string(values[i]));
  }
  return message;
}

CallContext::CallContext(EntryPoint entryPoint, int64_t arenaSize,
                         ThreadPool &pool,
                         std::vector<BoundKernelCall> kernelCalls)
    : RlxContext(), entryPoint(std::move(entryPoint)), pool(pool),
      kernelCalls(std::move(kernelCalls)), arenaMemory(arenaSize) {
  arena = arenaMemory.data();
  parallel = [](RlxContext *context, RlxTask task, const void *closure,
                int64_t count, int64_t scratchBytes) {
    serve(context, [&](CallContext &self) {
      if (!self.betweenSlices)
        return self.pool.run(task, closure, count, scratchBytes);
      constexpr int64_t numSlices = 16;
      struct Slice {
        RlxTask task;
        const void *closure;
        int64_t first;
      } slice{task, closure, 0};
      RlxTask shifted = [](const void *own, int64_t index, void *scratch) {
        const auto &part = *static_cast<const Slice *>(own);
        part.task(part.closure, part.first + index, scratch);
      };
      for (int64_t size = std::max<int64_t>(count / numSlices,
                                            int64_t{4} * self.pool.size());
           slice.first < count; slice.first += size) {
        self.pool.run(shifted, &slice, std::min(size, count - slice.first),
                      scratchBytes);
        self.betweenSlices();
      }
    });
  };
  result = [](RlxContext *context, int64_t index, const int64_t *factors,
              int64_t count) {
    return serve(context, [&](CallContext &self) {
      return self.onResult(index, multiplySizes(1, {factors, factors + count}));
    });
  };
  resultExtents = [](RlxContext *context, int64_t index,
                     const int64_t *extents) {
    serve(context,
          [&](CallContext &self) { self.onResultExtents(index, extents); });
  };
  temporary = [](RlxContext *context, int64_t slot, const int64_t *factors,
                 int64_t count) {
    return serve(context, [&](CallContext &self) {
      return self.reserveTemporary(
          slot, multiplySizes(1, {factors, factors + count}));
    });
  };
  fail = [](RlxContext *context, const char *message, const int64_t *values,
            int64_t count) {
    serve(context, [&](CallContext &) {
      std::string_view location = message + std::strlen(message) + 1;
      throw Error("{}{}{}", location, location.empty() ? "" : ": ",
                  substitute(message, {values, values + count}));
    });
  };
  kernel = [](RlxContext *context, int64_t call, const RlxBuffer *buffers) {
    serve(context, [&](CallContext &self) {
      self.runKernel(self.kernelCalls.at(call), buffers);
    });
  };
  release = [](RlxContext *context, int64_t index) {
    serve(context, [&](CallContext &self) { self.onRelease(index); });
  };
}

void *CallContext::reserveTemporary(size_t slot, int64_t size) {
  temporaries.resize(std::max(temporaries.size(), slot + 1));
  return temporaries[slot].reserve(size);
}

void CallContext::call(const RlxBuffer *buffers, Profile *newProfile) {
  failed = 0;
  trace = nullptr;
  profile = newProfile;
  if (profile) {
    trace = [](RlxContext *context, const char *site, int64_t flops,
               int64_t bytes) {
      serve(context, [&](CallContext &self) {
        self.wait();
        self.profile->record(site, flops, bytes);
      });
    };
    profile->beginCall();
  }
  {
    Interruption::Scope scope(*this);
    entryPoint(this, buffers);
  }
  if (error)
    std::rethrow_exception(std::exchange(error, nullptr));
  if (failed)
    throw Error("the call was interrupted");
}

void appendDynamicExtents(const TensorType &declared, const TensorType &given,
                          std::vector<int64_t> &extents) {
  for (size_t axis = 0; axis < declared.shape.size(); ++axis)
    if (declared.shape[axis] == TensorType::kDynamic)
      extents.push_back(given.shape[axis]);
}

} // namespace rlxrt
