#ifndef RLX_RUNTIME_CORE_SESSION_H
#define RLX_RUNTIME_CORE_SESSION_H

#include "rlx/Runtime/Core/Profile.h"
#include "rlx/Runtime/Core/Program.h"

namespace rlxrt {

class CallContext;
class DeviceSession;

/// The memory for running a program, one call at a time. It is kept between
/// calls, so a call with sizes that have been seen before allocates nothing.
class Session {
public:
  /// `program` and `pool` must outlive the session.
  Session(const Program &program, ThreadPool &pool);
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;
  ~Session();

  /// The results are valid until the next call, and so cannot be its inputs. An
  /// input that the program has as donated may be overwritten, and so must not
  /// overlap another. A result that is left in it is valid as long as it is. If
  /// an input is on the program's GPU, so are the other results. A result is
  /// computed in its tensor of `offered`, if that has its size.
  std::span<const TensorView> run(std::span<const TensorView> inputs,
                                  Profile *profile = nullptr,
                                  std::span<const SharedTensor> offered = {});

  /// Gives up the memory of a result of the last call, which then stays valid
  /// as long as what is returned. A later call may use it after that.
  SharedTensor shareResult(size_t index);

private:
  void copyDonatedParameters();
  void callOnDevice(std::span<const TensorView> inputs, Profile *profile);
  void *allocateResult(size_t index, int64_t size);
  void setResultExtents(size_t index, const int64_t *extents);

  const Program &program;
  std::unique_ptr<CallContext> context;
  /// Null unless the program is for a GPU.
  std::unique_ptr<DeviceSession> device;
  std::vector<RlxBuffer> buffers;
  std::vector<std::vector<int64_t>> inputExtents;
  struct ResultMemory {
    std::shared_ptr<Buffer> current;
    std::shared_ptr<BufferRecycler> recycler =
        std::make_shared<BufferRecycler>();
  };
  std::vector<ResultMemory> resultMemory;
  /// Those of the running call.
  std::span<const SharedTensor> offers;
  /// For each argument; used by the donated ones that are in a parameter file.
  std::vector<Buffer> copies;
  std::vector<TensorView> results;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_SESSION_H
