#include "rlx/Runtime/Mesh/Direct/Window.h"

#include <algorithm>

namespace rlxrt::direct {

static std::atomic<int> numLiveHandles = 0;

int countLiveHandles() { return numLiveHandles; }

void agree(Job &job, const StepObserver &observer, std::string_view step,
           const std::function<void()> &action) {
  job.agree(step, [&] {
    if (observer)
      observer(step);
    if (action)
      action();
  });
}

WindowGroup::WindowGroup(Job &job, const StepObserver &observer)
    : communicator(new MPI_Comm(MPI_COMM_NULL), [](MPI_Comm *handle) {
        if (*handle != MPI_COMM_NULL && isMPIUsable() &&
            MPI_Comm_free(handle) == MPI_SUCCESS)
          --numLiveHandles;
        delete handle;
      }) {
  // Each blocking call follows an agreement, which names a rank that is absent.
  agree(job, observer, "opening channels");
  auto hostSize = std::make_shared<int>();
  job.callCollective("MPI_Comm_dup", [made = communicator, hostSize,
                                      parent = job.getCommunicator()] {
    MPI_Comm host = MPI_COMM_NULL;
    checkMPI(MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                                 &host),
             "MPI_Comm_split_type");
    MPI_Comm_size(host, hostSize.get());
    MPI_Comm_free(&host);
    return MPI_Comm_dup(parent, made.get());
  });
  ++numLiveHandles;
  isShared = *hostSize == job.getSize();
  agree(job, observer, "making a communicator");
}

Window::Window(Job &job, const WindowGroup &group, const StepObserver &observer,
               int64_t size, bool isZeroed)
    : handle(std::make_unique<Handle>(job)) {
  agree(job, observer, "preparing a window", [&] {
    if (size < 0)
      throw Error("a window cannot have {} bytes", size);
  });
  struct Made {
    MPI_Win window = MPI_WIN_NULL;
    std::byte *memory = nullptr;
  };
  auto made = std::make_shared<Made>();
  try {
    job.agree("making a window", [&] {
      // On one host a transfer is then a plain copy, which needs no help from
      // the other rank.
      auto *allocate =
          group.isOneHost() ? MPI_Win_allocate_shared : MPI_Win_allocate;
      job.callCollective("MPI_Win_allocate", [=, communicator = group.get()] {
        return allocate(alignUp(size, Buffer::kAlignment), 1, MPI_INFO_NULL,
                        communicator, static_cast<void *>(&made->memory),
                        &made->window);
      });
    });
  } catch (const Error &error) {
    // If only some ranks have the window, they cannot free it.
    if (!job.isOpen())
      throw;
    throw WindowsUnavailable("{}", error.what());
  }
  ++numLiveHandles;
  handle->window = made->window;
  handle->memory = made->memory;
  handle->size = size;
  agree(job, observer, "starting an epoch", [&] {
    MPI_Win_set_errhandler(get(), MPI_ERRORS_RETURN);
    int *model = nullptr, isKnown = 0;
    MPI_Win_get_attr(get(), MPI_WIN_MODEL, static_cast<void *>(&model),
                     &isKnown);
    handle->isUnified = isKnown && *model == MPI_WIN_UNIFIED;
    checkMPI(MPI_Win_lock_all(MPI_MODE_NOCHECK, get()), "MPI_Win_lock_all");
    handle->isLocked = true;
    if (isZeroed)
      std::ranges::fill(getMemory(), std::byte{0});
    checkMPI(MPI_Win_sync(get()), "MPI_Win_sync");
  });
}

std::span<std::byte> Window::getMemoryOf(int rank) const {
  MPI_Aint size = 0;
  int unit = 0;
  std::byte *memory = nullptr;
  checkMPI(MPI_Win_shared_query(get(), rank, &size, &unit,
                                static_cast<void *>(&memory)),
           "MPI_Win_shared_query");
  return {memory, static_cast<size_t>(size)};
}

Window::Handle::~Handle() {
  if (window == MPI_WIN_NULL || !isMPIUsable())
    return;
  try {
    if (job.isOpen())
      job.allGather("releasing a window", {});
    job.callCollective("MPI_Win_free",
                       [window = window, isLocked = isLocked]() mutable {
                         if (isLocked)
                           MPI_Win_unlock_all(window);
                         return MPI_Win_free(&window);
                       });
    --numLiveHandles;
  } catch (...) {
    // MPI would wait at its end for the rank that has not come.
    abandonMPI();
  }
}

} // namespace rlxrt::direct
