#ifndef RLX_RUNTIME_MESH_DIRECT_WINDOW_H
#define RLX_RUNTIME_MESH_DIRECT_WINDOW_H

#include "rlx/Runtime/Mesh/Job.h"

namespace rlxrt::direct {

/// Is told the name of each collective step as it begins. If it throws, that is
/// this rank's failure in the step.
using StepObserver = std::function<void(std::string_view step)>;

/// `Job::agree`, with the observer.
void agree(Job &job, const StepObserver &observer, std::string_view step,
           const std::function<void()> &action = nullptr);

/// Thrown on all ranks if MPI cannot give all of them a window.
struct WindowsUnavailable : Error {
  using Error::Error;
};

/// The windows and communicators that this process holds.
int countLiveHandles();

/// A communicator for windows alone. Making and destroying it is collective.
class WindowGroup {
public:
  WindowGroup(Job &job, const StepObserver &observer);

  MPI_Comm get() const { return *communicator; }
  bool isOneHost() const { return isShared; }

private:
  std::shared_ptr<MPI_Comm> communicator;
  bool isShared = false;
};

/// An MPI window in a passive-target epoch. Making
/// and destroying it is collective.
class Window {
public:
  Window(Job &job, const WindowGroup &group, const StepObserver &observer,
         int64_t size, bool isZeroed);

  MPI_Win get() const { return handle->window; }
  std::span<std::byte> getMemory() const {
    return {handle->memory, static_cast<size_t>(handle->size)};
  }
  /// That of any rank, if all are on one host.
  std::span<std::byte> getMemoryOf(int rank) const;
  /// Whether a load sees what other ranks have put, without a call of MPI.
  bool isUnified() const { return handle->isUnified; }

private:
  struct Handle {
    explicit Handle(Job &job) : job(job) {}
    Handle(const Handle &) = delete;
    Handle &operator=(const Handle &) = delete;
    ~Handle();

    Job &job;
    MPI_Win window = MPI_WIN_NULL;
    std::byte *memory = nullptr;
    int64_t size = 0;
    bool isLocked = false, isUnified = false;
  };

  std::unique_ptr<Handle> handle;
};

} // namespace rlxrt::direct

#endif // RLX_RUNTIME_MESH_DIRECT_WINDOW_H
